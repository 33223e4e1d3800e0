"""Which terms a polynomial has: orbits of monomials, as the paper's full basis or as a local one."""
