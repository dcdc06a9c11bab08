"""Which data a run is given, and how to read it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from pcatool.io.storage.locations import Location
from pcatool.io.storage.origins import Origin
from pcatool.io.stream.inputs import Inputs
from pcatool.io.table import Table
from pcatool.settings import Reading, Selection


@dataclass(frozen=True)
class Request:
    sources: Sequence[Location | Table]
    reading: Reading
    selection: Selection
    metadata: Location | Table | None = None
    pipes: dict[str, Origin] = field(default_factory=dict)  # Those that are open, since none opens twice.

    @property
    def paths(self) -> list[str]:
        return [source.path for source in [*self.sources, self.metadata] if isinstance(source, Location)]

    def inputs(self, known: Collection[str] = (), *, keep_empty: bool = False) -> Inputs:
        return Inputs(self.sources, self.reading, known, self.selection.drop_rows, self.pipes, keep_empty=keep_empty)
