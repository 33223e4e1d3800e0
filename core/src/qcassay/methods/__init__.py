"""Methods: their names and modifiers, the engine protocol, and the registry of engines."""

from qcassay.methods.method import Method, parse_method

__all__ = ["Method", "parse_method"]
