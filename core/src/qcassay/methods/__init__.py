"""Methods: their names and modifiers, the engine protocol, and the registry of engines."""

from qcassay.methods.calculations import calculate
from qcassay.methods.engine import Cost, Engine, Model
from qcassay.methods.method import Method
from qcassay.methods.names import MethodName
from qcassay.methods.parsing import parse_method
from qcassay.methods.solution import Solution

__all__ = ["Cost", "Engine", "Method", "MethodName", "Model", "Solution", "calculate", "parse_method"]
