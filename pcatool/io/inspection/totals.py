"""Rows that read like samples and are none: totals, means and rows of codes, wherever in a file they stand."""

import math
import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.notation import kind_of
from pcatool.io.table import Places
from pcatool.wording import listed, quoted

_TOTALS = "total totals subtotal subtotals grand.total sum summe gesamt mean average avg"
_TOTAL = rf"(?i:{_TOTALS.replace(' ', '|')})|All"
_NAMED_TOTAL = r"(?i:(sub|grand )?totals? .*|.* (sub)?totals?)"
_CLASSES = "label class"
# Max may be a person and SD a state, so these count only at the end, and in company.
_SPREAD = r"(?i:sd|std|std?\.? ?dev\.?|sem?|%? ?(cv|rsd) ?(%|\(%\))?)"
_STATISTIC = rf"{_TOTAL}|{_SPREAD}|(?i:median|min(imum)?|max(imum)?|count|n|range|var(iance)?|lo[dq])"
_COLUMNS = 12  # A row that sums these sums the others too.
_ROUNDING = 5e-3  # Published totals are seldom the exact sums of the rounded figures.
_FIRST_MARKS, _LAST_ROWS = 28, 12


def _pair_table(words: Sequence[str]) -> Array:
    table = np.zeros(1 << 16, bool)
    table[[int.from_bytes(word.encode()) for word in words]] = True
    return table


_OPENINGS = _pair_table([word[:2] for word in f"{_TOTALS} all {_CLASSES}".split()])
_ENDINGS = _pair_table(["al", "ls"])


class Stretch(NamedTuple):
    """Rows that follow each other, or one row that may be no sample."""

    rows: int
    sums: Array
    name: str = ""
    place: Places | None = None
    is_odd: bool = False  # Its name stands in a column of dates.

    def merge(self, other: Stretch) -> Stretch:
        return Stretch(self.rows + other.rows, self.sums + other.sums)


class Finding(NamedTuple):
    file: int
    place: str
    cause: str
    names: list[str]  # Of all such rows in the file; empty unless each has one.
    footer_rows: int  # Zero unless they are the file's last rows.


class FileRows(NamedTuple):
    """Some rows of one file, as far as they show which of them sum up others."""

    file: int
    stretches: list[Stretch]  # In order; those with a place are marked by their labels.
    first: Stretch
    last: Stretch
    largest: Stretch

    @staticmethod
    def of(file: int, places: Places, values: Array, labels: Sequence[pa.Array], dates: pa.Array | None) -> FileRows:
        """`labels` are the columns of text, and `dates` the first column if it holds dates."""
        values = values[:, :_COLUMNS]
        sizes = values @ np.ones(values.shape[1], values.dtype)
        if np.isnan(sizes).any():
            values = np.nan_to_num(values)
            sizes = values.sum(axis=1)

        def alone(row: int, name: str = "", is_odd: bool = False) -> Stretch:
            name = name or next((str(label[row].as_py() or "").strip() for label in labels), "")
            return Stretch(1, values[row].astype(np.float64), name, None, is_odd)

        def between(start: int, stop: int) -> list[Stretch]:
            return [Stretch(stop - start, np.ones(stop - start) @ values[start:stop])] if stop > start else []

        stretches, done = [], 0
        for row, mark in sorted(_marks(labels, dates).items()):
            stretches += [*between(done, row), alone(row, *mark)._replace(place=places.of([row]))]
            done = row + 1
        ends = alone(0), alone(len(values) - 1), alone(int(np.abs(sizes).argmax()))
        return FileRows(file, stretches + between(done, len(values)), *ends)

    def merge(self, other: FileRows) -> FileRows:
        both, stretches = self.stretches + other.stretches, list[Stretch]()
        for at, stretch in enumerate(both):
            if 2 * _FIRST_MARKS <= at < len(both) - 2 * _LAST_ROWS:
                stretch = Stretch(stretch.rows, stretch.sums)
            if stretches and stretch.place is None and stretches[-1].place is None:
                stretch = stretches.pop().merge(stretch)
            stretches.append(stretch)
        largest = max(self.largest, other.largest, key=lambda row: abs(row.sums.sum()))
        return FileRows(self.file, stretches, self.first, other.last, largest)

    def finding(self) -> Finding | None:
        marked = [at for at, stretch in enumerate(self.stretches) if stretch.place is not None]
        if not marked:
            return self._unlabelled_total()
        causes = {at: cause for at in marked if (cause := self._cause(at))}
        first, count = self._closing_summary()
        closing = range(first, len(self.stretches))
        if count:
            what = "the last row" if count == 1 else f"the first of the last {count} rows"
            causes[first] = f"{what}, {quoted(self.stretches[first].name)}, looks like a summary and not a sample"
        if not causes:
            return self._unlabelled_total()
        names = [self.stretches[at].name for at in sorted({*causes, *closing})]
        footer_rows = count or (len(causes) if min(causes) == len(self.stretches) - len(causes) else 0)
        return Finding(
            self.file,
            str(self.stretches[min(causes)].place),
            causes[min(causes)],
            list(dict.fromkeys(names)) if all(names) else [],
            footer_rows if not count or min(causes) == first else 0,
        )

    def _is_only(self, row: Stretch) -> bool:
        """A label that repeats is a group, such as a rating of "average"."""
        return sum(other.name == row.name for other in self.stretches) == 1

    def _cause(self, at: int) -> str:
        row, name = self.stretches[at], self.stretches[at].name.strip(" :")
        plain = [stretch for stretch in self.stretches if stretch.place is None]
        if not plain:
            return ""
        everything = reduce(Stretch.merge, plain)
        if re.fullmatch(f"{_TOTAL}|{_NAMED_TOTAL}", name):
            groups = [*self.stretches[max(at - 1, 0) : at], *self.stretches[at + 1 : at + 2], everything]
            if any(group.rows > 1 and _adds_up(row.sums, group.sums, _ROUNDING, least_odds=10) for group in groups):
                return "this row holds the totals of other rows, and is no sample"
            if self._is_only(row) and _adds_up(row.sums, everything.sums / everything.rows, 0.02, least_odds=1):
                return "this row holds the means of other rows, and is no sample"
        if row.is_odd and sum(other.is_odd for other in self.stretches) < min(everything.rows, _LAST_ROWS):
            return f"{quoted(row.name)} stands among dates, so this row may be no sample"
        are_codes = 2 * len(set(row.sums.tolist())) <= len(row.sums) and not (row.sums % 1).any()
        is_classes = name.lower() in _CLASSES.split() and self._is_only(row) and are_codes
        return "this row looks like the columns' classes, and not like a sample" if is_classes else ""

    def _closing_summary(self) -> tuple[int, int]:
        """Where a mean, a deviation and the like begin among the stretches, and how many rows follow from there."""
        for stop in range(len(self.stretches), 0, -1):
            first = stop
            while first and re.fullmatch(_STATISTIC, self.stretches[first - 1].name.strip(" :")):
                first -= 1
            rows = sum(stretch.rows for stretch in self.stretches[first:])
            run = self.stretches[first:stop]
            if rows > _LAST_ROWS or sum(stretch.rows for stretch in self.stretches[:first]) < 2:
                break
            # Rows with unknown labels may follow, once a mean and a deviation have shown that the samples are over.
            has_total, has_spread = (
                any(re.fullmatch(kind, row.name.strip(" :")) for row in run) for kind in (_TOTAL, _SPREAD)
            )
            if has_total and (has_spread or stop == len(self.stretches)) and self._is_only(run[0]):
                return first, rows
        return len(self.stretches), 0

    def _unlabelled_total(self) -> Finding | None:
        rows, sums = reduce(Stretch.merge, self.stretches)[:2]
        ends = {"the last row": self.last, "the first row": self.first, "one row": self.largest}
        gaps = np.abs([row.sums for row in ends.values()] - sums / 2)  # A row of totals holds half of each sum.
        if rows < 4 or np.count_nonzero(gaps < _ROUNDING * abs(sums)) < 2:
            return None  # As for nearly every file, of which there may be thousands.
        for which, row in ends.items():
            if _adds_up(row.sums, sums - row.sums, _ROUNDING, least_odds=100):
                start = listed([f"{value:g}" for value in row.sums[:3]]) + (", …" if len(row.sums) > 3 else "")
                cause = f"{which} ({row.name or start}) holds the totals of the other rows"
                return Finding(self.file, "", cause, [row.name] if row.name else [], int(row is self.last))
        return None


def _adds_up(row: Array, sums: Array, tolerance: float, least_odds: float) -> bool:
    """Whether most of a row's figures are these sums. Small whole numbers often are, so they count for little."""
    agreeing = row[(np.abs(row - sums) <= tolerance * np.abs(row)) & (row != 0)].tolist()
    odds = math.prod(min(1 + abs(figure), 1 / tolerance) if figure % 1 == 0 else 1 / tolerance for figure in agreeing)
    return len(agreeing) > max(np.count_nonzero(row) / 2, 1) and odds >= least_odds


def _marks(labels: Sequence[pa.Array], dates: pa.Array | None) -> dict[int, tuple[str, bool]]:
    """The rows whose labels set them apart: each one's name, and whether that stands among dates."""
    marks: dict[int, tuple[str, bool]] = {}
    for texts in labels:
        content, offsets = arrays.text_parts(texts)
        if not content.size:
            continue
        # Two letters from each end rule out most labels for far less than a regular expression would cost.
        pairs = [(content.take(at, mode="clip") | 32).astype(np.uint16) for at in (offsets[:-1], offsets[:-1] + 1)]
        pairs += [(content.take(at, mode="clip") | 32).astype(np.uint16) for at in (offsets[1:] - 2, offsets[1:] - 1)]
        rows = np.flatnonzero(
            _OPENINGS[pairs[0] << 8 | pairs[1]] | _ENDINGS[pairs[2] << 8 | pairs[3]] | (pairs[0] == 32)
        )
        if rows.size:
            named = rf"^\s*({_TOTAL}|{_NAMED_TOTAL}|(?i:{_CLASSES.replace(' ', '|')}))[\s:]*$"
            rows = rows[arrays.matches(arrays.take(texts, rows), named)]
        marks |= {row: (texts[row].as_py().strip(), False) for row in rows[:_FIRST_MARKS].tolist()}
        last = texts[-_LAST_ROWS:].to_pylist()
        for row, name in enumerate(last, len(texts) - len(last)):
            if name and re.fullmatch(f"{_STATISTIC}|{_NAMED_TOTAL}", name.strip(" :")):
                marks[row] = name.strip(), False
        if texts is dates:
            rows = np.flatnonzero((pairs[0] > ord("9")) & (offsets[1:] > offsets[:-1]))[:_FIRST_MARKS]
            words = zip(rows.tolist(), arrays.take(texts, rows).to_pylist(), strict=True)
            marks |= {row: (word.strip(), True) for row, word in words if kind_of(word or "") == "text"}
    return marks
