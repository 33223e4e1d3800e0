"""Stored calculations are found by these hashes. Each literal is what the release, commit 01101b7, gave."""

import pytest

from qcassay.core.structure import Structure
from qcassay.methods import parse_method
from qcassay.methods.registry import installed

WATER = [[0, 0, 0.1173], [0, 0.7572, -0.4692], [0, -0.7572, -0.4692]]

STRUCTURES = [
    (["H"], [[0, 0, 0]], 0, None, "9c7c329b92e9232e9cccacf69ebf5b30"),
    (["H"], [[-0.0, 0, 0]], 0, None, "9c7c329b92e9232e9cccacf69ebf5b30"),
    (["H"], [[0, 0, 0]], 1, 1, "126ecaca63d208b5017975c53480e07a"),
    (["O", "H", "H"], WATER, 0, None, "42b9cf1532ce4dab712f4e2f0c26e4fc"),
    (["O", "H", "H"], WATER, 0, 1, "c1fe3bbbdee503a1a612ad15ad32d4fb"),
    (["O", "H", "H"], WATER, 1, 2, "4afd5d8a6559d6ba7c28b042201b3b5b"),
    (["H", "O", "H"], WATER, 0, None, "1f5b8a093da1c6e4c2294f9a10249bfd"),
    (["cl"], [[1e-09, 2.5, -300]], -1, None, "9671363c91572f914b64e5da9af78aa8"),
]

# As typed, its canonical name, and its keys without and with gradients.
METHODS = [
    ("am1", "am1", "935681b0d14b", "cb56328eb276"),
    ("pm7", "pm7", "8484ca139b69", "9ebc31ca8348"),
    ("gfn1", "gfn1", "99da8cada094", "ae73a6ff260a"),
    ("gfn2", "gfn2", "0c669a7db67e", "9ff7d600e05a"),
    ("gfn1-0k", "gfn1-0k", "0a9370db17c9", "13434df24102"),
    ("gfn2-0k", "gfn2-0k", "f0b66fe6a05e", "5379ac462b3c"),
    ("GFN2-xTB", "gfn2", "0c669a7db67e", "9ff7d600e05a"),
    ("hf/def2-svp", "hf/def2-svp", "0969dffc6e6a", "8b6381b37489"),
    ("mp2/def2-svp", "mp2/def2-svp", "c100fc57cd7e", "a706d168d780"),
    ("ccsd/cc-pvdz", "ccsd/cc-pvdz", "f9f099a8af7c", "8a3b9c5fcc84"),
    ("ccsd(t)/def2-qzvpp", "ccsd(t)/def2-qzvpp", "4ccc50be723f", "259e667985ba"),
    ("CCSD(T)/aug-cc-pVTZ", "ccsd(t)/aug-cc-pvtz", "521166791bac", "c6d9dfdb6aaa"),
    ("hf/sto-3g", "hf/sto-3g", "bd30f79d339d", "b054b4c3ef8a"),
    ("svwn/def2-svp", "svwn/def2-svp", "c73347a41d3a", "8537a2ee1a5b"),
    ("pbe/def2-svp", "pbe/def2-svp", "007808752a8c", "3cfbbdcfc94b"),
    ("blyp/def2tzvp", "blyp/def2-tzvp", "ce50bc8cdc55", "e28b03f8c2bf"),
    ("b3lyp/def2-svp", "b3lyp/def2-svp", "eebdbc2ad3a7", "d2b754dc7bcb"),
    ("b3lyp5/def2-svp", "b3lyp5/def2-svp", "a45a9457c9e5", "76b166ea0f2f"),
    ("pbe0/def2-tzvp", "pbe0/def2-tzvp", "6c618e98c779", "51411a21bb69"),
    ("r2scan/def2-svp", "r2scan/def2-svp", "3be629f1d1cf", "c9919083f9ed"),
    ("tpss/def2-svp", "tpss/def2-svp", "54a22c6b820a", "1d99061e5df0"),
    ("m06-2x/def2-svp", "m06-2x/def2-svp", "6c49815bf2d4", "78c5a2aa04bb"),
    ("cam-b3lyp/def2-svp", "cam-b3lyp/def2-svp", "4ba7fa32c4a8", "a30498608974"),
    ("wb97x/def2-svp", "wb97x/def2-svp", "56c0850b5378", "db0037af9b8e"),
    ("hse06/def2-svp", "hse06/def2-svp", "65ffea8920bb", "3621d9efc204"),
    ("wb97x-v/def2-svp", "wb97x-v/def2-svp", "79a05e1c6dd9", "e1bc75880fae"),
    ("wb97m-v/def2-qzvpp", "wb97m-v/def2-qzvpp", "8f8d4fc3f1a4", "6a7a0582b4b3"),
    ("b97m-v/def2-svp", "b97m-v/def2-svp", "37a4baa94a4c", "3b894c24c292"),
    ("b3lyp-d3bj/def2-svp", "b3lyp-d3bj/def2-svp", "884dcc2e3ecd", "398b8969cebc"),
    ("b3lyp-d3(bj)/def2-svp", "b3lyp-d3bj/def2-svp", "884dcc2e3ecd", "398b8969cebc"),
    ("pbe-d3/def2-svp", "pbe-d3zero/def2-svp", "50cc88f79bbe", "39d83fafe3a8"),
    ("pbe0-d4/def2-svp", "pbe0-d4/def2-svp", "87c46b0635f5", "788a89001b25"),
    ("wb97x-d3bj/def2-svp", "wb97x-d3bj/def2-svp", "de3d134c73eb", "62ee89f5cd73"),
    ("wb97x-d4/def2-svp", "wb97x-d4/def2-svp", "414035014e96", "2c62adef2484"),
    ("hf/6-31g(d,p)", "hf/6-31g(d,p)", "f8fe75c47c72", "1ce78673f5eb"),
    ("hf/6-31g*", "hf/6-31g*", "801d435a0897", "fd166ca338e5"),
    ("b3lyp/6-31+g*", "b3lyp/6-31+g*", "d28132eda557", "606fcb80537c"),
    ("mp2/6-311++g(d,p)", "mp2/6-311++g(d,p)", "643b454c8542", "52013c8f3c25"),
    ("b3lyp-d3bj/6-311++G**", "b3lyp-d3bj/6-311++g**", "338fddbb7a67", "9cf2991c5b6d"),
    ("pip:0123456789abcdef", "pip:0123456789abcdef", "cb4852ccc4fc", "fee8fa9da011"),
    ("am1+pp:0123456789abcdef", "am1+pp:0123456789abcdef", "06c916cb1aeb", "b927e4416fd9"),
    ("gfn2-0k+pp:ab", "gfn2-0k+pp:ab", "aa21d4147968", "8693f1813ca8"),
    ("b3lyp/6-31+g*+pp:ab", "b3lyp/6-31+g*+pp:ab", "7d01ff67d74b", "806cbe3d8809"),
    ("pip:ab+pp:cd", "pip:ab+pp:cd", "c0d3721dfd01", "d3071ed35749"),
]


def name_and_keys(typed):
    """In the revision that the release had."""
    method = parse_method(typed, installed().previous)
    return method.name, method.key(), method.key(frozenset({"gradient"}))


@pytest.mark.parametrize(("symbols", "coordinates", "charge", "multiplicity", "identity"), STRUCTURES)
def test_a_structure_keeps_its_hash(symbols, coordinates, charge, multiplicity, identity):
    assert Structure.checked(symbols, coordinates, charge, multiplicity).identity.hex() == identity


@pytest.mark.parametrize(("typed", "name", "key", "key_with_gradients"), METHODS)
def test_a_method_keeps_its_name_and_keys(typed, name, key, key_with_gradients):
    assert name_and_keys(typed) == (name, key, key_with_gradients)
