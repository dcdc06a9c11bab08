"""A batch as the options leave it: without the rows that are dropped, and with the numbers of --na-value missing."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Matrix, cellwise
from pcatool.io import arrays
from pcatool.io.formats.text.numbers import bad_cell
from pcatool.io.notation import NumberStyle
from pcatool.io.table import BadCellError, Batch, Evidence, Places
from pcatool.io.tables.dropped_rows import Dropped, is_textual, rows_named

_TRUTHS = ("false", "true")


class FilteredBatch:
    """A dropped row may hold anything."""

    def __init__(
        self,
        batch: Batch,
        style: NumberStyle,
        naming: Sequence[int],
        patterns: Sequence[str],
        *,
        forgives: bool = False,
    ) -> None:
        """If it `forgives`, a row with a bad cell is marked as `broken`."""
        self._batch, self._style, self._forgives = batch, style, forgives
        self._labels = {column: batch.label(column) for column in naming}
        self.unwanted = rows_named(list(self._labels.values()), patterns, batch.rows)
        self.dropped = Dropped.of(list(self._labels.values()), patterns, self.unwanted)
        self._kept = np.flatnonzero(~self.unwanted) if self.dropped.rows else None
        self.rows = batch.rows - self.dropped.rows
        lines = batch.places.broken
        self.broken: Array = np.zeros(self.rows, bool) if lines is None else self._of_kept(lines).copy()

    @property
    def places(self) -> Places:
        return self._batch.places if self._kept is None else self._batch.places.of(self._kept)

    def numbers(self, columns: Array) -> Matrix:
        try:
            values = self._batch.numbers(columns)
            values = values if self._kept is None else values[self._kept]
            return cellwise(self._without_codes, values) if self._style.missing_numbers else values
        except BadCellError as bad:
            if bad.text.strip().lower() in _TRUTHS and self._truths(bad.column) is not None:
                return self._with_truths(columns)
            if not (self.unwanted[bad.row] or self._forgives):
                bad.row -= int(self.unwanted[: bad.row].sum())
                raise
        evidence = self.evidence(columns)
        is_bad = evidence.garbled | evidence.textual
        if self._forgives:
            self.broken |= is_bad.any(axis=1)
            return evidence.values
        for row, at in np.argwhere(is_bad)[:1].tolist():
            raise bad_cell(row, columns[at], str(self.label(columns[at])[row]), self._style)
        return evidence.values

    def _truths(self, column: int) -> Array | None:
        """As ones and zeros, if the column holds only true, false and missing cells."""
        if not is_textual(self.label(column).type):
            return None
        texts = arrays.call("ascii_lower", arrays.call("utf8_trim_whitespace", arrays.as_texts(self.label(column))))
        found = arrays.positions_in(texts, arrays.texts_of([*_TRUTHS, *self._style.missing]))
        is_other = (found < 0) & arrays.present(texts)
        return None if is_other.any() else np.where((found == 0) | (found == 1), found, np.nan)[:, None]

    def _with_truths(self, columns: Array) -> Array:
        truths, parts = {column: self._truths(column) for column in columns.tolist()}, list[Any]()
        for are_numbers, run in groupby(truths, lambda column: truths[column] is None):
            alike = list(run)
            parts += [self.numbers(np.array(alike))] if are_numbers else map(truths.get, alike)
        return np.hstack(parts)

    def label(self, column: int) -> pa.Array:
        if column not in self._labels:
            self._labels[column] = self._batch.label(column)
        return self._labels[column] if self._kept is None else arrays.take(self._labels[column], self._kept)

    def evidence(self, columns: Array) -> Evidence:
        evidence = Evidence(*map(self._of_kept, self._batch.evidence(columns)))
        return evidence._replace(values=self._without_codes(evidence.values))

    def _of_kept(self, matrix: Array) -> Array:
        return matrix if self._kept is None else matrix[self._kept]

    @np.errstate(over="ignore")
    def _without_codes(self, values: Array) -> Array:
        codes = np.array(self._style.missing_numbers, values.dtype)
        return np.where(np.isin(values, codes), np.nan, values) if codes.size else values
