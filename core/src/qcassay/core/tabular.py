"""Results that show as a table in a notebook, and convert to a data frame."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS_SHOWN = 60


class Tabular:
    __slots__ = ()

    @abstractmethod
    def columns(self) -> dict[str, list[Any]]:
        """Each column's name and its cells."""

    def caption(self) -> str:
        """What a notebook shows above the table."""
        return ""

    def to_dataframe(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns())

    def _repr_html_(self) -> str:
        from html import escape

        table = self.to_dataframe().dropna(axis="columns", how="all")
        html = table.to_html(index=False, max_rows=_MOST_ROWS_SHOWN, na_rep="", float_format="{:.9g}".format)
        return f"<p>{escape(caption)}</p>{html}" if (caption := self.caption()) else html
