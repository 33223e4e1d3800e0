"""The public benchmark sets that a study can name."""

from qcassay.core.readers.study_file import ignore
from qcassay.core.sets.catalogue import load_catalogue
from qcassay.core.sets.search import SetSummary, summaries
from qcassay.server.access import api_router

router = api_router("sets")


@router.get("/sets")
def list_sets() -> list[SetSummary]:
    """Those of GSCDB137, which the server downloads at first use."""
    catalogue = load_catalogue(ignore)
    return summaries(catalogue, catalogue.tasks)
