"""Which data a run is given, and how to read it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pcatool.io.names import list_column
from pcatool.io.storage.locations import Location
from pcatool.io.storage.origins import Origin, is_pipe
from pcatool.io.table import Table
from pcatool.io.tables.inputs import Inputs
from pcatool.settings import Reading, Selection, Verbosity


class Join(NamedTuple):
    """What --metadata and --metadata-key name."""

    table: Location | Table
    key: str | None
    is_shared: bool = False  # Whether its rows may be for another table of the run.


@dataclass(frozen=True)
class Request:
    sources: Sequence[Location | Table]
    reading: Reading
    selection: Selection
    metadata: Join | None = None
    pipes: dict[str, Origin] = field(default_factory=dict)  # Those that are open, since none opens twice.
    is_awaited: bool = False  # Whether someone may read a model's answers before the input ends.

    @property
    def paths(self) -> list[str]:
        joined = [self.metadata.table] if self.metadata else []
        return [source.path for source in [*self.sources, *joined] if isinstance(source, Location)]

    def destination(self, output: str | None, verbosity: Verbosity) -> str | None:
        """A pipe may never end, so even a terminal gets its answers as they come, and not a preview at the end."""
        return "-" if output is None and not verbosity.json and any(map(is_pipe, self.paths)) else output

    def inputs(self) -> Inputs:
        return Inputs(self.sources, self.reading, (), self.selection.drop_rows, self.pipes)

    def inputs_for(self, features: Sequence[str], others: Collection[str] = (), *, are_scores: bool = False) -> Inputs:
        """For a model. Among scores, a row of bare separators is a row without any, and must keep its place."""
        return Inputs(
            self.sources,
            self.reading,
            [*features, *others],
            self.selection.drop_rows,
            self.pipes,
            keep_empty=are_scores,
            features=features,
            is_awaited=self.is_awaited,
            by_position=are_scores or list_column(features) is not None,
        )
