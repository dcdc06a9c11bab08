"""A batch as the options leave it: without the rows that are dropped, and with the numbers of --na-value missing."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Matrix, cellwise, dense
from pcatool.errors import Cure, Remedy
from pcatool.io import arrays
from pcatool.io.formats.text.numbers import bad_cell
from pcatool.io.notation import NumberStyle, as_answer
from pcatool.io.table import BadCellError, Batch, Evidence, Places
from pcatool.io.tables.dropped_rows import Dropped, is_textual, rows_named
from pcatool.wording import listed

_TRUTHS = ("false", "true")
_MOST_STRAYS = 10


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
        scales: Mapping[int, Sequence[str]] | None = None,
    ) -> None:
        """If it `forgives`, a row with a bad cell is marked as `broken`. `scales` are the answers of some columns."""
        self._batch, self._style, self._forgives, self._scales = batch, style, forgives, scales or {}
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
        if self._scales and not self._scales.keys().isdisjoint(columns.tolist()):
            return self._with_words(columns, self._answers)
        try:
            values = self._batch.numbers(columns)
            values = values if self._kept is None else values[self._kept]
            return cellwise(self._without_codes, values) if self._style.missing_numbers else values
        except BadCellError as bad:
            if bad.text.strip().lower() in _TRUTHS and self._truths(bad.column) is not None:
                return self._with_words(columns, self._truths)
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

    def _places_in(self, column: int, words: Sequence[str]) -> Array:
        """Each cell's place among the words: NaN for a missing cell, and -1 for any other."""
        encoded = arrays.encoded(arrays.as_texts(self.label(column)))
        place = dict.fromkeys(self._style.missing, np.nan) | {as_answer(word): at for at, word in enumerate(words)}
        places = np.array([place.get(as_answer(text or ""), -1) for text in encoded.dictionary.to_pylist()], float)
        return np.asarray(places.take(arrays.to_numpy(encoded.indices)))

    def _truths(self, column: int) -> Array | None:
        """As ones and zeros, if the column holds only true, false and missing cells."""
        if not is_textual(self.label(column).type):
            return None
        places = self._places_in(column, _TRUTHS)
        return None if (places < 0).any() else places

    def _answers(self, column: int) -> Array | None:
        if column not in self._scales:
            return None
        places = self._places_in(column, self._scales[column])
        is_stray = places < 0
        if is_stray.any() and not self._forgives:
            strays = arrays.call("unique", arrays.take(arrays.as_texts(self.label(column)), np.flatnonzero(is_stray)))
            words = [text.strip() for text in strays.to_pylist()]
            cause = f"is none of the answers {listed(self._scales[column])}"
            remedies: list[Remedy] = [f"if the column's {listed(words)} should be answers, put them in a --levels"]
            if 4 * is_stray.sum() <= len(is_stray):  # Otherwise they are the answers, and the scale is wrong.
                remedies.append(Cure("to treat them as missing", na_values=words[:_MOST_STRAYS]))
            raise BadCellError(int(is_stray.argmax()), column, words[0], cause, *remedies)
        self.broken |= is_stray
        return places + 1

    def _with_words(self, columns: Array, coded: Callable[[int], Array | None]) -> Array:
        codes = {at: found for at, column in enumerate(columns.tolist()) if (found := coded(column)) is not None}
        values = np.empty((self.rows, len(columns)), order="F")
        if others := [at for at in range(len(columns)) if at not in codes]:
            values[:, others] = dense(self.numbers(columns[others]))
        for at, found in codes.items():
            values[:, at] = found
        return values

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
