"""What a surface computes, in `definition`, and the compiled code that computes it."""
