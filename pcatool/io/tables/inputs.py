"""Several files as one table."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from pcatool.compute.rows import Array
from pcatool.errors import PcaError, UsageError
from pcatool.io.formats.catalogue import open_table
from pcatool.io.formats.implied import with_partition_keys
from pcatool.io.formats.live.first_row import awaited_table
from pcatool.io.formats.live.pipe import LivePipe
from pcatool.io.names import folded, is_default_name
from pcatool.io.notation import missing_words
from pcatool.io.storage.locations import Location
from pcatool.io.storage.origins import Origin, Pipe, is_pipe
from pcatool.io.storage.watch import WatchedInputs
from pcatool.io.table import Expectation, Table
from pcatool.io.tables.dropped_rows import patterns_in
from pcatool.io.tables.preview import Preview, previews_of
from pcatool.settings import Reading
from pcatool.wording import counted, listed


class Inputs:
    """Tables in order, each opened when it is first needed."""

    def __init__(
        self,
        sources: Sequence[Location | Table],
        reading: Reading,
        known: Collection[str] = (),
        drop_lists: Sequence[str] = (),
        pipes: dict[str, Origin] | None = None,
        *,
        keep_empty: bool = False,
        features: Sequence[str] = (),
        by_position: bool = False,
        is_awaited: bool = False,
    ) -> None:
        """`features` are those that a model needs. They name a bare array's columns if they go `by_position`."""
        self._features, self._by_position = features, by_position
        self._pipe = LivePipe if is_awaited and not reading.skip_footer else Pipe
        self.reading = reading
        self._sources = list(sources)
        self._missing = missing_words(reading)
        self.files = WatchedInputs([source.path if isinstance(source, Location) else "" for source in sources])
        self._pipes = {} if pipes is None else pipes
        self.drop_lists, self.dropped_rows = drop_lists, patterns_in(drop_lists)
        self.naming: list[int] = []  # The first table's columns in which rows to drop are named, once they are known.
        self.repeatable = not any(isinstance(source, Location) and is_pipe(source.path) for source in sources)
        self._expected = Expectation({folded(name) for name in known}, keep_empty, None, features)
        self.first = self.table(0)
        if len(sources) > 1:
            self._expected = Expectation({folded(name) for name in self.first.names}, keep_empty, self.first, features)
        if (reading.skip_rows or reading.skip_footer) and not any(table.is_text for table in self):
            raise UsageError(
                f"--skip-rows and --skip-footer are for text and workbooks, and {self.first.name} is neither",
                "leave them out",
            )

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[Table]:
        return map(self.table, range(len(self)))

    @property
    def name(self) -> str:
        return self.first.name if len(self) == 1 else f"{self.first.name} and {len(self) - 1:,} more"

    @property
    def notes(self) -> list[str]:
        tables = (table for table in self._sources if not isinstance(table, Location))
        return list(dict.fromkeys(note for table in tables for note in table.notes))

    @property
    def warnings(self) -> list[str]:
        return [warning for table in self._sources if not isinstance(table, Location) for warning in table.warnings]

    @property
    def expected_rows(self) -> float:
        return self.first.expected_rows * len(self)

    def expected_bytes(self, width: int) -> float:
        """Of so many of its columns, as blocks."""
        if self.first.density < 1:
            return 12 * self.first.density * width * self.expected_rows
        return (4 if self.first.stores_float32 else 8) * width * self.expected_rows

    def previews(self, columns: Array) -> Iterator[Preview]:
        return previews_of(iter(self), self.first.names, columns, self.naming, self.dropped_rows)

    def table(self, number: int) -> Table:
        source = self._sources[number]
        if isinstance(source, Location):
            source = self._sources[number] = self._open(number, source)
        source.style.missing = self._missing  # A table in memory was made before a model's words were known.
        return source

    def _open(self, number: int, source: Location) -> Table:
        origin = self._pipes.get(source.path) or self.files.open(number, self._pipe)
        if not origin.repeatable:
            self._pipes[source.path] = origin
        opened = partial(self._table_in, origin)
        table = awaited_table(origin, opened, self._features) if isinstance(origin, LivePipe) else opened()
        return with_partition_keys(table, source.partition)

    def _table_in(self, origin: Origin) -> Table:
        table, features = open_table(origin, self.reading, self._expected), self._features
        if self._by_position and not table.vector_widths and all(map(is_default_name, table.names)):
            if len(table.names) != len(features):
                raise PcaError(
                    f"{table.name} has {counted(len(table.names), 'column')} without names, and the model needs "
                    f"{len(features):,}: {listed(features, 3)}",
                    "give one row per sample, with those numbers alone",
                )
            table.names = list(features)
        return table

    @property
    def is_waiting(self) -> bool:
        """Whether a live pipe has paused, so that its rows so far must be answered now."""
        return any(pipe.is_waiting for pipe in self._pipes.values())

    def wait_for_ends(self) -> None:
        """Say that no row of a pipe can be answered before the last has come."""
        for pipe in self._pipes.values():
            if isinstance(pipe, LivePipe):
                pipe.is_live = pipe.is_waiting = False

    def stop_recording(self) -> None:
        """Say that the open tables are now being read for the last time, should they be pipes."""
        for pipe in self._pipes.values():
            pipe.stop_recording()
