"""The names of a molecule's conformers."""


def conformer_name(molecule: str, place: int) -> str:
    """Places count from 1, from the lowest up."""
    return f"{molecule}#{place}"
