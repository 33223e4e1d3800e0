from .calculating import calculate as calculate
from .fitting import fit as fit
from .ranking import rank as rank
from .results import Calculations as Calculations
from .studies import StudyRun as StudyRun
from .studies import run_study as run_study
