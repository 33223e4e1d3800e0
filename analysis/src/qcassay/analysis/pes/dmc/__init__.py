"""The ground state and its tunnelling splitting, by diffusion Monte Carlo."""
