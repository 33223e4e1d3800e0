import numpy as np
import pytest

from qcassay.analysis.selection.options import RankingOptions
from qcassay.analysis.selection.reference import reference_doubts
from qcassay.core.errors import InputError
from qcassay.core.readers.study_file import read_study
from qcassay.core.submission import build_study
from qcassay.methods.ladder import DEFAULT_BUDGET_CPU_SECONDS

ENGINES = ["pyscf", "tblite", "mopac", "gfn-ff"]


def chosen(smiles="OCCO", found=ENGINES, **given):
    study = build_study(read_study(None, given={"smiles": smiles, "optimise": "none"} | given), found=found)
    return study, [method.name for method in study.methods if method.name != study.reference]


def test_the_ladder_fits_its_budget_and_a_larger_one_buys_more():
    study, methods = chosen()
    seconds = sum(method.cost(each).cpu_seconds for method in study.methods for each in study.structures.values())
    assert seconds <= DEFAULT_BUDGET_CPU_SECONDS
    assert {"gfn-ff", "pm7", "gfn2", "b3lyp-d3bj/def2-svp"} <= set(methods)
    poor, fewer = chosen(budget_cpu_seconds=5)
    assert poor.reference != study.reference
    assert set(fewer) < set(methods)
    assert chosen("[H][H].FF>>F.F")[0].reference == "ccsd(t)/cbs"


def test_a_chosen_reference_is_of_a_higher_level_than_every_candidate():
    references = set()
    for budget in np.geomspace(10, 1e6, 40):
        study, methods = chosen(budget_cpu_seconds=float(budget))
        assert reference_doubts(study.reference, methods, RankingOptions(epsilon=5), ours=True) == ()
        references.add(study.reference)
    assert references >= {"r2scan-3c", "wb97m-v/def2-tzvp", "ccsd(t)/cbs-dz", "ccsd(t)/cbs"}


def test_it_keeps_what_is_installed_and_covers_the_structures():
    assert "pm7" not in chosen(found=["pyscf", "tblite"])[1]
    assert chosen("OCC[O-]", budget_cpu_seconds=1)[0].reference in ("b3lyp-d3bj/def2-svpd", "r2scan-3c")
    assert chosen(found=[*ENGINES, "aimnet2", "ani-2x", "mace-off"]) == chosen()
    with pytest.raises(InputError, match="none of the usual references"):
        chosen(found=["tblite"])


def test_what_is_named_stays():
    study, methods = chosen(methods=["am1"])
    assert methods == ["am1"]
    assert study.reference
    study, methods = chosen(reference="gfn2")
    assert (study.reference, methods[0], methods[-1]) == ("gfn2", "gfn-ff", "gfn1")


def test_a_solvent_goes_to_every_method():
    study, methods = chosen(solvent="Water")
    assert all(name.endswith("+solvent:water") for name in [*methods, study.reference])
    assert {"gfn2+solvent:water", "b3lyp-d3bj/def2-svp+solvent:water"} <= set(methods)
    with pytest.raises(InputError, match="watr"):
        chosen(solvent="watr")
