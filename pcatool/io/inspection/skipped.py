"""Counting the lines that --bad-rows skip lets pass."""

from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io.table import Places
from pcatool.records import Log

_MOST_NAMED = 5


class Skipped(NamedTuple):
    rows: int = 0
    broken: int = 0
    first: tuple[tuple[str, Places], ...] = ()  # Each with its table's name.

    @staticmethod
    def of(table: str, places: Places, is_broken: Array) -> Skipped:
        rows = np.flatnonzero(is_broken)
        return Skipped(
            len(is_broken), len(rows), tuple((table, places.of([row])) for row in rows[:_MOST_NAMED].tolist())
        )

    def merge(self, other: Skipped) -> Skipped:
        return Skipped(self.rows + other.rows, self.broken + other.broken, (self.first + other.first)[:_MOST_NAMED])

    def conclude(self, log: Log) -> None:
        share = f"{self.broken:,} of {self.rows:,} rows could not be read"
        if 2 * self.broken > self.rows:
            raise PcaError(f"{share}: {self._places()}", "leave out --bad-rows to see why")
        if self.broken:
            log.warn(f"{share}, and got empty results: {self._places()}")

    def tell_of_first(self, log: Log) -> None:
        """A live pipe may never end."""
        log.warn_at_once(f"{self._places()}: this cannot be read, and gets an empty result, as any like it will")

    def _places(self) -> str:
        names, earlier = [], None
        for table, place in self.first:
            names.append(str(place) if table == earlier else f"{table}, {place}")
            earlier = table
        return ", ".join(names) + (", …" if self.broken > len(names) else "")
