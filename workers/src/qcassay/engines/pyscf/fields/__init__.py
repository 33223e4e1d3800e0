"""The energy and the Fock matrices of a density: integrals, their fit, the grids and the solvent."""
