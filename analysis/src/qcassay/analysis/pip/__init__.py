"""Potential energy surfaces from permutationally invariant polynomials (PIPs). `__init__.pyi` lists the names."""

import lazy_loader

# The server needs the options' model without the time that Numba takes to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
