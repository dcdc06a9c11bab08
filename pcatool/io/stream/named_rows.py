"""Rows that a message is about, wherever in the table they stand."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pcatool.compute.recipe import Recipe
from pcatool.errors import Cure, PcaError, Remedy
from pcatool.io.table import Places
from pcatool.wording import shortened

MOST_LEFT_OUT = 2000  # A command line has room for this many names.
MOST_SHOWN = 6


class NamedRows(NamedTuple):
    total: int = 0
    most: int = 0  # How many of the first are kept.
    places: Sequence[Places] = ()
    names: Sequence[str] = ()  # Empty for a row that has none.

    def merge(self, other: NamedRows) -> NamedRows:
        most = max(self.most, other.most)
        places = [*self.places, *other.places][:most]
        return NamedRows(self.total + other.total, most, places, [*self.names, *other.names][:most])

    def __str__(self) -> str:
        rows = list(zip(self.names, self.places, strict=True))[:MOST_SHOWN]
        shown = ", ".join(shortened(name) or str(place) for name, place in rows)
        return shown if self.total == len(rows) else f"{shown} and {self.total - len(rows):,} more"


class UnfitSamplesError(PcaError):
    """Samples that a step cannot take as a whole, such as an empty library."""

    recipe: Recipe | None = None  # The steps that refused them.

    def __init__(self, table: str, cause: str, rows: NamedRows) -> None:
        self.table, self.cause, self.rows = table, cause, rows
        message = f"{table}, {rows.places[0]}: {cause}"
        if rows.total > 1:
            message += f"; there are {rows.total:,} such samples: {rows}"
        super().__init__(message, _leaving_out(rows))

    def __reduce__(self) -> tuple[Any, ...]:
        return UnfitSamplesError, (self.table, self.cause, self.rows), {"recipe": self.recipe}


def _leaving_out(rows: NamedRows) -> Remedy:
    them = "it" if rows.total == 1 else "them"
    if rows.total > len(rows.names) or not all(rows.names):
        return f"remove {them} from the table"
    names = list(dict.fromkeys(rows.names))
    lists = names if any("," in name for name in names) else [",".join(names)]
    are_columns = rows.places[0].names is not None
    return Cure(f"to leave {them} out", **{"exclude" if are_columns else "drop_rows": lists})
