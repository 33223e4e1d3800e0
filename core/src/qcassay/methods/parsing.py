"""From a name as people type it to a `Method`."""

import math
from contextlib import suppress
from functools import lru_cache, partial
from typing import NoReturn

from qcassay.core.calculation import Properties
from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.structure import Structure
from qcassay.core.validation import suggestion
from qcassay.methods.engine import Cost, Model, quadratic_cost
from qcassay.methods.extrapolation import extrapolated
from qcassay.methods.method import Method, Term
from qcassay.methods.names import COUNTERPOISE, PAIR_POTENTIAL, SHIFT, MethodName, with_shift
from qcassay.methods.registry import Registry, installed

_EXAMPLE_BASIS = "def2-svp"


def parse_method(name: str, registry: Registry | None = None) -> Method:
    """Any letter case and the common spellings of a name give one canonical, lower-case method."""
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"a method's name has at most {MAX_NAME_LENGTH} characters, not {len(name)}")
    return _parse("".join(name.lower().split()), registry or installed())


def stored_method(name: str, key: str, properties: Properties, registry: Registry | None = None) -> Method:
    """The method of a stored study, in its engines' previous revisions if that is what its key says."""
    registry = registry or installed()
    method = parse_method(name, registry)
    if method.key(properties) != key and (earlier := parse_method(name, registry.previous)).key(properties) == key:
        return earlier
    return method


def energy_zero(name: str, symbol: str) -> str | None:
    """As `Engine.energy_zero`, for a method in a study."""
    try:
        method = parse_method(name)
    except InputError:
        return None
    return method.engines[method.engine].energy_zero(method.models[0], symbol)


def rough_cost(name: str, structure: Structure) -> Cost:
    """Of a method in a study, which may be of a plug-in that only the workers have."""
    try:
        return parse_method(name).cost(structure)
    except InputError:
        return quadratic_cost(structure)


@lru_cache(maxsize=1024)
def _parse(text: str, registry: Registry) -> Method:
    typed = MethodName.split(text)
    name, terms = _uncorrected(typed.without(COUNTERPOISE, PAIR_POTENTIAL, SHIFT), registry)
    # A correction's own name says all about it, so it adds no settings.
    settings = terms[0].model.settings if len(terms) == 1 else {term.model.name: term.model.settings for term in terms}
    if COUNTERPOISE in typed.modifiers:
        if typed.modifiers[COUNTERPOISE] or not registry.engines[terms[0].model.engine].has_basis:
            raise InputError(f"+{COUNTERPOISE} takes no value, and is for methods with a basis set, unlike {name}")
        name, terms = name.plus(COUNTERPOISE), [term._replace(is_counterpoised=True) for term in terms]
    if (file_id := typed.modifiers.get(PAIR_POTENTIAL)) is not None:
        terms.append(Term(1, _model(MethodName(f"{PAIR_POTENTIAL}:{file_id}", {"corrects": str(name)}), registry)))
        name = name.plus(PAIR_POTENTIAL, file_id)
    if SHIFT in typed.modifiers:
        name = MethodName.split(with_shift(str(name), _shift(typed.modifiers[SHIFT])))
    engines = {term.model.engine: registry.engines[term.model.engine] for term in terms}
    return Method(str(name), tuple(terms), settings, engines, name.shift_kcal_mol)


def _uncorrected(name: MethodName, registry: Registry) -> tuple[MethodName, list[Term]]:
    if found := extrapolated(name, partial(_model, registry=registry)):
        return found
    model = _model(name, registry)
    return model.parts_of_name, [Term(1, model)]


def _shift(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise InputError(f"+{SHIFT} needs a number in kcal/mol, as in gfn2+{SHIFT}:-0.5, not {text!r}")


def _model(name: MethodName, registry: Registry) -> Model:
    try:
        model = registry.model(name)
    except InputError:
        _refuse_needless_basis(name, registry)
        raise
    return model or _refuse(name, registry)


def _refuse_needless_basis(name: MethodName, registry: Registry) -> None:
    if name.basis is not None and (model := _if_known(name.stem.partition("/")[0], registry)):
        raise InputError(f"{model.stem} has its own basis; write {model.stem!r}, not {name.stem!r}")


def _refuse(name: MethodName, registry: Registry) -> NoReturn:
    _refuse_needless_basis(name, registry)
    if not name.basis and (model := _if_known(f"{name.stem.rstrip('/')}/{_EXAMPLE_BASIS}", registry)):
        raise InputError(f"the method {model.parts_of_name.level!r} needs a basis, as in {model.stem}")
    examples = [example for engine in registry.engines.values() for example in engine.examples]
    hint = suggestion(name.stem, examples, closeness=0.75) or "; `qcassay methods` lists what there is"
    raise InputError(f"unknown method {name.stem!r}{hint}")


def _if_known(stem: str, registry: Registry) -> Model | None:
    with suppress(InputError):
        return registry.model(MethodName(stem))
    return None
