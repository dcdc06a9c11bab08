"""Gathering what the charts show while the scores pass runs: a sample of rows, and label sums."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pyarrow as pa

from pcatool.compute.association import MOST_GROUPS, LabelSums, label_sums
from pcatool.compute.model import Model
from pcatool.compute.outliers.distances import Judge
from pcatool.compute.rows import Array, Rows
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.columns.layout import Layout
from pcatool.io.formats.text.numbers import parse_texts
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.source import Source
from pcatool.records import Column, Reason
from pcatool.report.figures.options import Figure
from pcatool.report.row_sample import MOST_WORST, Judged, RowSample, SampledLabel
from pcatool.wording import column_name, listed, quoted, suggestion
from pcatool.workflow.data.labels import missing_labels

SAMPLE_ROWS = 4000
_MOST_LABELS = 30
_LONGEST_LABEL = 300  # Whole documents in thousands of sampled rows would not fit in --memory.
_MAY_BE_NUMBERS = (Reason.CHOSEN_LABEL, Reason.METADATA, Reason.WEIGHTS, Reason.ANNOTATION)


@dataclass(frozen=True)
class ChartRows:
    """The sample so far: the rows with the smallest lots or the largest statistics, which makes it mergeable."""

    rows: int
    used: int
    flagged: int
    lots: Array  # A seeded random number from 0 to 1 for each row.
    numbers: Array
    statistics: Array  # How far the row is beyond the limits, and then each of STATISTICS.
    scores: Array
    labels: list[pa.Array]
    sums: list[LabelSums]

    def merge(self, other: "ChartRows") -> "ChartRows":
        merged = ChartRows(
            self.rows + other.rows,
            self.used + other.used,
            self.flagged + other.flagged,
            np.concatenate([self.lots, other.lots]),
            np.concatenate([self.numbers, other.numbers + self.rows]),
            np.concatenate([self.statistics, other.statistics]),
            np.concatenate([self.scores, other.scores]),
            [pa.concat_arrays(pair) for pair in zip(self.labels, other.labels, strict=True)],
            [left.merge(right) for left, right in zip(self.sums, other.sums, strict=True)],
        )
        is_large = len(merged.lots) > 2 * SAMPLE_ROWS
        return merged.only(_candidates(merged.lots, merged.statistics)) if is_large else merged

    def only(self, kept: Array) -> "ChartRows":
        columns = (column[kept] for column in (self.lots, self.numbers, self.statistics, self.scores))
        lots, numbers, statistics, scores = columns
        labels = [arrays.take(label, kept) for label in self.labels]
        return replace(self, lots=lots, numbers=numbers, statistics=statistics, scores=scores, labels=labels)


def _smallest(values: Array, count: int) -> Array:
    return np.argpartition(values, count)[:count] if len(values) > count else np.arange(len(values))


def _candidates(lots: Array, statistics: Array, highest_lot: float = 1.0) -> Array:
    lucky = _smallest(lots, SAMPLE_ROWS)
    worst = _smallest(-statistics[:, 0], MOST_WORST) if statistics.size else np.empty(0, int)
    return np.union1d(lucky[lots[lucky] < highest_lot], worst)


class ChartSampler:
    def __init__(
        self,
        model: Model,
        source: Source,
        labels: Sequence[Column],
        color_by: str | None,
        rows: int | None = None,
        *,
        figure: Figure | None = None,
        judge: Judge | None = None,
    ) -> None:
        """`rows`, where it is known, saves keeping rows that cannot be in the sample.

        A `judge` finds the table's worst rows, which takes the outlier statistics of every row.
        """
        figure = figure or Figure(color_by=color_by)
        for option, name in figure.labels().items():
            require_label(name, labels, source.layout, option)
        self._model, self._color_by, self._width = model, color_by, max(figure.components(model.k)) + 1
        asked = figure.labels().values()
        self._chosen = {at: label for at, label in enumerate(labels) if at < _MOST_LABELS or label.name in asked}
        self._highest_lot = 1.5 * SAMPLE_ROWS / rows if rows else 1.0
        self._style = source.inputs.first.style
        self._judge = judge

    def drawn(self, block: Block, labels: Sequence[pa.Array], scores: Array) -> ChartRows:
        used = np.arange(len(scores)) if block.counted is None else np.flatnonzero(block.counted)
        lots = block.lots()[used]
        statistics = np.empty((len(used), 0))
        if self._judge:
            found, outlier, _ = self._judge.verdicts(block.values, block.estimated, blames=False)
            excess = np.nan_to_num(found / self._judge.limits.bounds).max(axis=1)
            # A row that a screen sets aside can lie within the limits.
            statistics = np.column_stack([np.maximum(excess, outlier * (1 + 1e-9)), np.nan_to_num(found)])[used]
        flagged = int(np.count_nonzero(statistics[:, :1] > 1))
        texts = [arrays.take(arrays.at_most(arrays.as_texts(labels[at]), _LONGEST_LABEL), used) for at in self._chosen]
        rows = Rows(scores.astype(np.float64, copy=False), block.weights).where(used)
        sums = [self._sums(rows, text, label) for text, label in zip(texts, self._chosen.values(), strict=True)]
        leading = rows.values[:, : self._width]
        whole = ChartRows(len(scores), len(used), flagged, lots, used + 1, statistics, leading, texts, sums)
        return whole.only(_candidates(lots, statistics, self._highest_lot))

    def _sums(self, scores: Rows, texts: pa.Array, label: Column) -> LabelSums:
        names, codes, numbers = None, np.empty(len(texts), np.intp), None
        if len(arrays.call("unique", texts[: 2 * MOST_GROUPS])) <= MOST_GROUPS:
            distinct = arrays.call("unique", texts)
            if len(distinct) <= MOST_GROUPS:
                names = list(compress(distinct.to_pylist(), ~missing_labels(distinct, self._style)))
                codes = arrays.positions_in(texts, arrays.texts_of(names))
        if label.reason in _MAY_BE_NUMBERS:
            values, bad = parse_texts(texts, self._style)
            numbers = None if bad.any() else values
        return label_sums(scores, codes, names, numbers)

    def sample(self, drawn: ChartRows) -> RowSample:
        if not drawn.used:
            raise PcaError(
                "no row has all its cells, so there is nothing to draw", Cure("to estimate them", missing="impute")
            )
        kept = lucky = np.sort(_smallest(drawn.lots, SAMPLE_ROWS))
        judged = None
        if self._judge:
            kept = np.union1d(lucky, _smallest(-drawn.statistics[:, 0], min(max(drawn.flagged, 1), MOST_WORST)))
            judged = Judged(self._judge.limits, drawn.statistics[kept, 1:], drawn.statistics[kept, 0], drawn.flagged)
        drawn = drawn.only(kept)
        columns = list(zip(self._chosen.values(), drawn.labels, drawn.sums, strict=True))
        labels = [self._label(*column) for column in columns]
        found = [association for label, _, sums in columns if (association := sums.association(label.name))]
        by_lot = np.isin(kept, lucky)
        return RowSample(drawn.used, drawn.numbers, by_lot, drawn.scores, judged, labels, found, self._color_by)

    def _label(self, label: Column, texts: pa.Array, sums: LabelSums) -> SampledLabel:
        words = [
            None if is_gap else text
            for text, is_gap in zip(texts.to_pylist(), missing_labels(texts, self._style), strict=True)
        ]
        numbers, bad = parse_texts(texts, self._style)
        are_numbers = not bad.any() and np.isfinite(numbers).any()
        weights = {name: float(row[0]) for name, row in sums.groups.items()} if sums.groups else None
        return SampledLabel(label.name, words, numbers if are_numbers else None, label.reason == Reason.DATES, weights)


def require_label(name: str | None, labels: Sequence[Column], layout: Layout, option: str = "--color-by") -> None:
    names = [label.name for label in labels]
    if name is None or name in names:
        return
    cause = f"{option}: there is no label column {quoted(name)}"
    if not layout.as_stored and any(
        column.name == name and column.reason != Reason.EXCLUDED for column in layout.columns
    ):
        raise PcaError(cause, Cure("to make it one", label=[name]))
    shown = listed([column_name(other) for other in names]) or "none"
    raise PcaError(cause, suggestion(name, names) or f"the labels are {shown}")
