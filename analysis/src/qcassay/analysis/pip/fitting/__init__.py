"""From training data to a surface. `steps` is the outline."""
