"""Statistical model selection (Moussa, "Model selection in atomistic simulation"): which method will succeed?

Equation, figure and section numbers in this package are that paper's. `__init__.pyi` lists the names.
"""

import lazy_loader

# Commands need the options' models without the time that SciPy takes to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
