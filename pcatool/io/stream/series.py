"""A table as series: whose each row is, and how the rows follow each other in time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import Cure, PcaError, Remedy
from pcatool.io import arrays
from pcatool.io.columns.clocks import Clock
from pcatool.io.notation import NumberStyle, missing_labels
from pcatool.io.table import Places
from pcatool.wording import column_name, quoted, shortened

_AS_THEY_STAND = "--time none takes the rows in the order that they have"


class Stamps(NamedTuple):
    """Some rows, as far as it takes to check their order and to name them."""

    table: str
    places: Places
    labels: Sequence[pa.Array]
    times: Array  # A column for each clock.

    def of(self, rows: Array) -> Stamps:
        labels = [arrays.take(label, rows) for label in self.labels]
        return Stamps(self.table, self.places.of(rows), labels, self.times[rows])


class Order(NamedTuple):
    """A block's rows, series after series, and each series from its oldest row on."""

    rows: Array
    owners: list[str | None]  # None gathers the rows that have no owner.
    lengths: Array
    dated: Array  # The positions among `owners` of those with a time.
    oldest: Stamps  # A row for each of these.
    newest: Stamps


class Series(NamedTuple):
    labels: tuple[str, ...]  # Those of the blocks that it is given.
    within: tuple[str, ...]
    clocks: tuple[Clock, ...]
    style: NumberStyle
    is_newest_first: bool = False
    forgives: bool = False  # Whether a cell that is no time is taken for a gap.

    @property
    def notes(self) -> list[str]:
        clock = " and ".join(column_name(clock.name) for clock in self.clocks)
        order = [f"in the order of {clock}{', newest first' if self.is_newest_first else ''}"] if clock else []
        return [f"a series for each {' and '.join(self.within)}", *order] if self.within else order

    def stamps(self, table: str, places: Places, labels: Sequence[pa.Array], rows: int) -> Stamps:
        times = np.empty((rows, len(self.clocks)))
        for at, clock in enumerate(self.clocks):
            cells = labels[self.labels.index(clock.name)]
            times[:, at], is_bad = clock.calendar.times(cells, self.style)
            if is_bad.any() and not self.forgives:
                row = int(is_bad.argmax())
                place = f"{table}, {places.of([row])}, column {quoted(clock.name)}"
                raise PcaError(
                    f"{place}: {quoted(str(cells[row]))} is no time like the others", "mend it", _AS_THEY_STAND
                )
        return Stamps(table, places, labels, times)

    def order_of(self, stamps: Stamps) -> Order:
        rows, owners, codes = self._by_owner(stamps)
        dated, earlier, later = self._neighbours(stamps, rows, owners, codes)
        if (is_wrong := directions(stamps.times[earlier], stamps.times[later]) <= 0).any():
            first = np.maximum(earlier, later)[is_wrong].argmin()
            raise self.disorder(stamps.of(earlier[is_wrong][[first]]), stamps.of(later[is_wrong][[first]]), stamps)
        counts = np.bincount(codes[dated], minlength=len(owners))
        with_time = np.flatnonzero(counts)
        ends = np.cumsum(counts)[with_time]
        oldest = stamps.of(dated[ends - counts[with_time]])
        newest = stamps.of(dated[ends - 1])
        return Order(rows, owners, np.bincount(codes, minlength=len(owners)), with_time, oldest, newest)

    def steps_in(self, stamps: Stamps) -> Array:
        """For each row and the next of its series: 1 if time goes on, 0 if it repeats, and −1 if it goes back."""
        _, earlier, later = self._neighbours(stamps, *self._by_owner(stamps))
        return directions(stamps.times[earlier], stamps.times[later])

    def _by_owner(self, stamps: Stamps) -> tuple[Array, list[str | None], Array]:
        """The rows in order, the owners, and each row's position among those."""
        rows = np.arange(len(stamps.times))[:: -1 if self.is_newest_first else 1]
        if not self.within:
            return rows, [""], np.zeros(len(rows), np.intp)
        parts = [arrays.as_texts(stamps.labels[self.labels.index(name)]) for name in self.within]
        encoded = arrays.encoded(arrays.joined([arrays.call("utf8_trim_whitespace", part) for part in parts], ", "))
        is_named = ~missing_labels(encoded.dictionary, self.style)
        owners = [*arrays.take(encoded.dictionary, np.flatnonzero(is_named)).to_pylist(), None]
        codes = np.where(is_named, np.cumsum(is_named) - 1, len(owners) - 1)[arrays.to_numpy(encoded.indices)]
        sortable = codes.astype(np.min_scalar_type(len(owners)))  # numpy sorts short numbers by counting.
        return rows[np.argsort(sortable[rows], kind="stable")], owners, codes

    def _neighbours(
        self, stamps: Stamps, rows: Array, owners: list[str | None], codes: Array
    ) -> tuple[Array, Array, Array]:
        """The rows that have a time and an owner; and each two of those that follow each other in one series."""
        is_dated = ~np.isnan(stamps.times.sum(axis=1)) & bool(self.clocks)
        if owners[-1] is None:
            is_dated &= codes != len(owners) - 1
        dated = rows[is_dated[rows]]
        follows = codes[dated[1:]] == codes[dated[:-1]]
        return dated, dated[:-1][follows], dated[1:][follows]

    def disorder(self, earlier: Stamps, later: Stamps, around: Stamps | None = None) -> PcaError:
        """For a row that should be the later of two, and is not. `around` are more rows, to try a cure on."""
        above, below = (later, earlier) if self.is_newest_first else (earlier, later)
        names = [clock.name for clock in self.clocks]
        clock = " and ".join(map(column_name, names))
        before = self._text(above, names)
        after = self._text(below, names)
        repeats = np.array_equal(earlier.times, later.times)
        cause = f"{clock} repeats {after}" if repeats else f"{clock} turns from {before} to {after}"
        if self.within:
            cause += f" within {self._text(below, self.within)}"
        remedies: list[Remedy] = []
        for name in (name for name in self.labels if name not in (*names, *self.within)):
            is_other = self._text(above, [name]) != self._text(below, [name])
            if is_other and (around is None or self._is_in_order_within(name, around)):
                remedies.append(Cure(f"if each {column_name(name)} is a series of its own", within=[name or "1"]))
        if above.table != below.table:
            remedies.append(f"name the files {'newest' if self.is_newest_first else 'oldest'} first, as their rows are")
        elif not remedies:
            remedies.append("give each time one row" if repeats else f"sort the rows by {clock}")
            remedies.append("if the table holds several series, name the column that tells them apart with --within")
        message = f"{below.table}, {below.places}: {cause}, so the rows are not in the order of time"
        return PcaError(message, *remedies[:3], _AS_THEY_STAND)

    def _is_in_order_within(self, name: str, stamps: Stamps) -> bool:
        """A label that differs in nearly every row would be, and leave no series."""
        steps = self._replace(within=(*self.within, name)).steps_in(stamps)
        return 3 * len(steps) >= len(stamps.times) and abs(steps.sum()) == len(steps)

    def _text(self, row: Stamps, names: Sequence[str]) -> str:
        cells = (arrays.as_texts(row.labels[self.labels.index(name)])[0].as_py() or "" for name in names)
        return shortened(" ".join(cell.strip() for cell in cells))


def directions(earlier: Array, later: Array) -> Array:
    """By the coarsest clock that differs."""
    signs = np.zeros(len(earlier))
    for steps in (later - earlier).T:
        signs = np.where(signs == 0, np.sign(steps), signs)
    return signs
