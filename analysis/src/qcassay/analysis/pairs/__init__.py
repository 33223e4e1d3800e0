"""Pair potentials that correct a method (Moussa, "Model selection in atomistic simulation", Section III.3)."""
