"""A described figure, and its picture."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qcassay.core.errors import InputError

_SUFFIXES = (".svg", ".png", ".pdf")


@dataclass(frozen=True)
class Figure:
    """`spec` is a Vega specification that holds its own data. `caption` says in words what the picture shows.

    A picture that is saved stands alone, so `saved` replaces keys of `spec` to give it a title and its names in full.
    """

    title: str
    caption: str
    spec: dict[str, Any]
    saved: dict[str, Any] = field(default_factory=dict)

    def svg(self, titled: bool = True) -> str:
        import vl_convert

        spec = {key: value for key, value in (self.spec | self.saved).items() if titled or key != "title"}
        return vl_convert.vega_to_svg(spec, allowed_base_urls=[])

    def save(self, path: str | Path) -> None:
        """The suffix chooses the format."""
        import vl_convert

        path = figure_path(path)
        match path.suffix.lower():
            case ".png":
                path.write_bytes(vl_convert.svg_to_png(self.svg(), ppi=300))
            case ".pdf":
                path.write_bytes(vl_convert.svg_to_pdf(self.svg()))
            case _:
                path.write_text(self.svg(), encoding="utf-8")


def figure_path(path: str | Path) -> Path:
    """Lets a command refuse a file name before it starts on long work."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"cannot save a figure as {path}: its name must end in {', '.join(_SUFFIXES)}")
    return Path(path)
