from .calculating import calculate as calculate
from .fitting import fit as fit
from .results import Calculations as Calculations
