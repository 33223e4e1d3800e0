"""The search for the lowest self-consistent determinant (Appendix B of the model-selection paper)."""
