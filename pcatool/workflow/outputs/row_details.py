"""What a page tells of a row beside its scores: the columns to blame, and values to colour it by."""

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.outliers.blame import MOST_BLAMED
from pcatool.compute.outliers.judge import Judge
from pcatool.compute.rows import Array
from pcatool.compute.sparse import Matrix, by_bands
from pcatool.records import positions_of
from pcatool.report.names import cut_apart, plain
from pcatool.report.row_sample import SampledLabel
from pcatool.report.terminal.console import number_text

_MOST_COLORED = 50


class RowDetails:
    """The values are in the table's units, as far as the steps can be undone. A category's is its level's place."""

    def __init__(self, model: Model, judge: Judge) -> None:
        recipe = self._recipe = model.recipe
        indicators, numeric = recipe.indicators, recipe.lasting.features
        self._judge = judge
        self._levels = dict(zip(indicators.columns, indicators.levels, strict=True)) if indicators else {}
        self._names = [*numeric, *self._levels]
        position = positions_of(self._names)
        self._of_blamed = np.array([position.get(name, -1) for name in judge.blame.names] + [-1])
        self._after = " after the steps" if any(step.describe() for step in recipe.lasting.steps) else ""
        strongest = np.argsort(-np.abs(model.basis.weights).max(axis=1), kind="stable")
        columns = dict.fromkeys(np.take(recipe.origins, strongest[: 20 * _MOST_COLORED]).tolist())
        self._colored = sorted([position[name] for name in columns if name in position][:_MOST_COLORED])

    def _columns(self, values: Array) -> Array:
        indicators = self._recipe.indicators
        levels = [groups.codes for groups in indicators.likeliest(values)] if indicators else []
        return np.column_stack([self._recipe.invert(values), *levels, np.full(len(values), np.nan)])

    def of(self, values: Matrix, estimated: Array | None) -> Array:
        """For each row: the columns to blame, their values, those that were expected, and the values to colour by."""

        def of_band(rows: slice, band: Array) -> Array:
            blamed, expected = self._judge.explained(band, None if estimated is None else estimated[rows])
            columns, places = self._columns(band), self._of_blamed[blamed]
            own, usual = (np.take_along_axis(one, places, axis=1) for one in (columns, self._columns(expected)))
            return np.column_stack([blamed, own, usual, columns[:, self._colored]])

        return by_bands(of_band, values)

    def blame(self, details: Array) -> list[str]:
        used = np.unique(details[:, :MOST_BLAMED]).astype(int)
        used = used[used >= 0].tolist()
        short = dict(zip(used, cut_apart([self._judge.blame.names[at] for at in used], 36), strict=True))

        def told(blamed: int, value: float, expected: float) -> str:
            if (column := self._of_blamed[blamed]) < 0:
                return short[blamed]
            if levels := self._levels.get(self._names[column]):
                return f"{short[blamed]} = {plain(levels[int(value)])}"
            return f"{short[blamed]} = {number_text(value)}{self._after} (expected {number_text(expected)})"

        rows = details[:, : 3 * MOST_BLAMED].reshape(-1, 3, MOST_BLAMED).swapaxes(1, 2).tolist()
        return ["; ".join(told(int(blamed), *values) for blamed, *values in row if blamed >= 0) for row in rows]

    def features(self, details: Array) -> list[SampledLabel]:
        labels = []
        for column, values in zip(self._colored, details[:, 3 * MOST_BLAMED :].T, strict=True):
            name = self._names[column]
            if levels := self._levels.get(name):
                labels.append(SampledLabel(name, [levels[int(code)] for code in values], None, None, None))
            else:
                texts: list[str | None] = [f"{value:.5g}" for value in values.tolist()]
                labels.append(SampledLabel(name, texts, np.array(texts, float), None, None))
        return labels
