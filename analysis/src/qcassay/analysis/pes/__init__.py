"""What a surface is for: stationary points, spectra, paths, scans, and the search for its holes.

The names are listed in `__init__.pyi`, and each is imported at its first use, so that a server starts without Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
