"""The catalogue of flags: what each measures, when it is raised, and what to do about it."""

from typing import NamedTuple

from qcassay.core.calculation import Flag


class Rule(NamedTuple):
    """A flag is raised when its value is above the threshold, or below it where `below` is set."""

    measures: str
    threshold: float
    advice: str
    below: bool = False


RULES = {
    "not_converged": Rule(
        "number of competing states that no rescue could converge",
        0,
        "Check the geometry, or state the multiplicity: a state that was lost may be the lowest.",
    ),
    "large_basis_higher": Rule(
        "energy above that in def2-SVP, kcal/mol",
        10,
        "Choose another basis: this one describes the structure worse than def2-SVP does.",
    ),
    "spin_mismatch": Rule(
        "difference between the DFT and HF multiplicities",
        0,
        "State the multiplicity if the methods should describe the same state.",
    ),
    "spin_contamination": Rule(
        "⟨S²⟩ − S(S + 1); a singlet counts only above 0.55",
        0.2,
        "The determinant mixes spin states: distrust HF and MP2 here, and compare with CCSD(T).",
    ),
    "broken_symmetry": Rule(
        "⟨S²⟩ of a singlet",
        0.01,
        "The singlet is unrestricted, as for a broken bond or a diradical; prefix the method with r to restrict it.",
    ),
    "close_spin_state": Rule(
        "distance to the next spin state by spin-polarised GFN2, kcal/mol",
        10,
        "The spin was chosen by a method that errs by this much: state the multiplicity.",
        below=True,
    ),
    "unstable": Rule(
        "lowest eigenvalue of the orbital Hessian, hartree",
        -0.05,
        "A broken-symmetry determinant lies below the one used: check with a multireference method.",
        below=True,
    ),
    "mp2_density_deviation": Rule(
        "largest distance of an MP2 natural spin-orbital occupation from 0 or 1",
        0.06,
        "One determinant is a poor start: check with a multireference method.",
    ),
    "large_triples": Rule(
        "share of the (T) correction in the correlation energy, where it exceeds 1 kcal/mol",
        0.06,
        "CCSD(T) may miss chemical accuracy: check with higher excitations or a multireference method.",
    ),
    "short_distance": Rule(
        "shortest distance between two atoms, Å",
        0.74,
        "Check the geometry and its unit; semiempirical methods are not fitted this close.",
        below=True,
    ),
    "unbound_anion": Rule(
        "energy above the same structure with one electron fewer, kcal/mol",
        0,
        "Only the basis holds the electron: add diffuse functions, or bound the task at zero.",
    ),
    "correlation_bound_anion": Rule(
        "HF energy above the structure with one electron fewer, where correlation binds it, kcal/mol",
        0,
        "The HF reference has no basis-set limit: check that the energy settles with more diffuse functions.",
    ),
    "extrapolation": Rule(
        "largest distance by which a pair of atoms lies outside the training range of a surface or a pair potential, Å",
        0.05,
        "The fit has no data here: add geometries like this one and fit again, or use the method behind it.",
    ),
    "outlier": Rule(
        "distance of a task's error from the median of its group, in robust standard deviations",
        6,
        "Inspect this structure and its reference: the error is unlike the method's others.",
    ),
}


def flag(name: str, value: float | None) -> Flag:
    rule = RULES[name]
    return Flag(name, value, rule.threshold, rule.advice)


def raised(measured: dict[str, float]) -> tuple[Flag, ...]:
    """The flags whose measured values pass their thresholds."""
    flags = []
    for name, value in measured.items():
        rule = RULES[name]
        if value < rule.threshold if rule.below else value > rule.threshold:
            flags.append(flag(name, float(value)))
    return tuple(flags)
