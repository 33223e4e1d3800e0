"""The dashboard's own files. They hold no data, and so need no token."""

import contextlib
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles
from platformdirs import user_cache_path

router = APIRouter(include_in_schema=False)

_FILES = StaticFiles(directory=Path(__file__).parent.parent / "static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@router.get("/")
@router.get("/docs")
async def page(request: Request) -> Response:
    return await static_file(request, "index.html")


@router.get("/static/vega.js")
def vega() -> Response:
    return Response(_vega_bundle(), headers=_HEADERS | {"Cache-Control": "max-age=86400"}, media_type="text/javascript")


@router.get("/static/{path:path}")
async def static_file(request: Request, path: str) -> Response:
    response = await _FILES.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response


@cache
def _vega_bundle() -> bytes:
    """Vega's JavaScript, from its Python package. Bundling takes seconds, so the result is kept where it can be."""
    kept = user_cache_path("qcassay") / f"vega-{version('vl-convert-python')}.js"
    with contextlib.suppress(OSError):
        return kept.read_bytes()
    import vl_convert

    bundle = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;").encode()
    with contextlib.suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=kept.parent, delete=False) as file:
            file.write(bundle)
        Path(file.name).replace(kept)
    return bundle
