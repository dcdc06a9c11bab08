"""Gathering what the charts show while the scores pass runs: a sample of rows, and label sums."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.association import MOST_GROUPS, LabelSums, label_sums
from pcatool.compute.model import Model
from pcatool.compute.outliers.judge import Judge
from pcatool.compute.rows import Array, Rows
from pcatool.compute.sample import Sample, winners
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.columns.clocks import may_tell_time
from pcatool.io.columns.layout import Layout
from pcatool.io.formats.text.numbers import parse_texts
from pcatool.io.notation import missing_labels
from pcatool.io.stream.blocks import Block
from pcatool.io.times import calendar_of
from pcatool.records import Column, Reason
from pcatool.report.figures.options import NONE, Figure
from pcatool.report.row_sample import MOST_WORST, Judged, RowSample, SampledLabel
from pcatool.wording import column_name, listed, quoted, suggestion
from pcatool.workflow.data.table_dataset import TableDataset
from pcatool.workflow.outputs.row_details import RowDetails

SAMPLE_ROWS = 4000
_MOST_LABELS = 30
_LONGEST_LABEL = 300  # Whole documents in thousands of sampled rows would not fit in --memory.
_MAY_BE_NUMBERS = (Reason.CHOSEN_LABEL, Reason.METADATA, Reason.WEIGHTS, Reason.ANNOTATION)


class ChartRows(NamedTuple):
    """Both samples have the rows' numbers, their statistics, their scores, their details, and then each label."""

    rows: int
    used: int
    flagged: int
    by_lot: Sample
    worst: Sample  # Its lots fall as a row lies further beyond the limits.
    sums: list[LabelSums]

    def merge(self, other: ChartRows) -> ChartRows:
        return ChartRows(
            self.rows + other.rows,
            self.used + other.used,
            self.flagged + other.flagged,
            self.by_lot.merge(_renumbered(other.by_lot, self.rows)),
            self.worst.merge(_renumbered(other.worst, self.rows)),
            [left.merge(right) for left, right in zip(self.sums, other.sums, strict=True)],
        )


def _renumbered(sample: Sample, earlier_rows: int) -> Sample:
    numbers, *rest = sample.parts
    return sample._replace(parts=(numbers + earlier_rows, *rest))


class ChartSampler:
    def __init__(self, model: Model, dataset: TableDataset, figure: Figure, judge: Judge | None = None) -> None:
        """A `judge` finds the table's worst rows, which takes the outlier statistics of every row."""
        self._figure = figure
        labels, asked = dataset.labels.columns, figure.labels().values()
        most = len(labels) if figure.needs_all_labels else _MOST_LABELS
        self._chosen = {at: label for at, label in enumerate(labels) if at < most or label.name in asked}
        self._weights = model.read_spec.weights
        self._weight_unit = model.weight_unit if dataset.layout.weights else None
        self._details = RowDetails(model, judge) if judge and figure.is_page else None
        self._noun = model.noun
        self._highest_lot = dataset.highest_lot(SAMPLE_ROWS)
        self._style = dataset.inputs.first.style
        self._judge = judge
        self._time = dataset.layout.time[:1]
        self._has_owners = bool(dataset.layout.within)

    def drawn(self, block: Block, labels: Sequence[pa.Array], scores: Array) -> ChartRows:
        used = np.arange(len(scores)) if block.counted is None else np.flatnonzero(block.counted)
        lots = block.lots()[used]
        statistics = self._statistics(block)[used]
        texts = [arrays.take(arrays.at_most(arrays.as_texts(labels[at]), _LONGEST_LABEL), used) for at in self._chosen]
        rows = Rows(scores.astype(np.float64, copy=False), block.weights).where(used)

        def sample(size: int, its_lots: Array, chosen: Array) -> Sample:
            cells = (np.array(arrays.take(text, chosen).to_pylist(), object) for text in texts)
            places, details = used[chosen], np.empty((len(chosen), 0))
            if self._details:
                details = self._details.of(
                    block.values[places], None if block.estimated is None else block.estimated[places]
                )
            parts = places + 1, statistics[chosen], rows.values[chosen], details, *cells
            return Sample(size, its_lots[chosen], parts)

        lucky, excess = winners(lots, SAMPLE_ROWS), statistics[:, 0]
        return ChartRows(
            rows=len(scores),
            used=len(used),
            flagged=int(np.count_nonzero(excess > 1)),
            by_lot=sample(SAMPLE_ROWS, lots, lucky[lots[lucky] < self._highest_lot]),
            worst=sample(MOST_WORST, -excess, winners(-excess, MOST_WORST if self._judge else 0)),
            sums=[self._sums(rows, text, label) for text, label in zip(texts, self._chosen.values(), strict=True)],
        )

    def _statistics(self, block: Block) -> Array:
        """How far each row is beyond the limits, and then each of STATISTICS."""
        if not self._judge:
            return np.zeros((len(block.values), 1))
        found, outlier, _ = self._judge.verdicts(block.values, block.estimated, blames=False)
        excess = np.nan_to_num(found / self._judge.limits.bounds).max(axis=1)
        # A row that a screen sets aside can lie within the limits.
        return np.column_stack([np.maximum(excess, outlier * (1 + 1e-9)), np.nan_to_num(found)])

    def _sums(self, scores: Rows, texts: pa.Array, label: Column) -> LabelSums:
        names, codes, numbers = None, np.empty(len(texts), np.intp), None
        if len(arrays.call("unique", texts[: 2 * MOST_GROUPS])) <= MOST_GROUPS:
            distinct = arrays.call("unique", texts)
            if len(distinct) <= MOST_GROUPS:
                names = list(compress(distinct.to_pylist(), ~missing_labels(distinct, self._style)))
                codes = arrays.positions_in(texts, arrays.texts_of(names))
        if label.reason in _MAY_BE_NUMBERS:
            numbers = self._numbers(texts)
        return label_sums(scores, codes, names, numbers)

    def _numbers(self, texts: pa.Array) -> Array | None:
        """None unless every cell is a number or missing."""
        numbers, bad = parse_texts(texts, self._style)
        numbers[np.isin(numbers, self._style.missing_numbers)] = np.nan
        return None if bad.any() else numbers

    def sample(self, drawn: ChartRows) -> RowSample:
        if not drawn.used:
            raise PcaError(
                "no row has all its cells, so there is nothing to draw", Cure("to estimate them", missing="impute")
            )
        worst = drawn.worst.only(winners(drawn.worst.lots, max(drawn.flagged, 1)))
        both = [np.concatenate(pair) for pair in zip(drawn.by_lot.parts, worst.parts, strict=True)]
        _, firsts = np.unique(both[0], return_index=True)
        numbers, statistics, scores, details, *cells = (part[firsts] for part in both)
        judged = None
        if self._judge:
            is_robust = self._judge.monitor.screen is not None
            judged = Judged(self._judge.limits, statistics[:, 1:], statistics[:, 0], drawn.flagged, is_robust)
        columns = list(zip(self._chosen.values(), cells, drawn.sums, strict=True))
        labels = [self._label(*column) for column in columns]
        return RowSample(
            rows=drawn.used,
            row_numbers=numbers,
            by_lot=firsts < len(drawn.by_lot.lots),
            scores=scores,
            judged=judged,
            labels=labels,
            associations=[found for label, _, sums in columns for found in sums.associations(label.name)],
            color_by=self._figure.color_by,
            time=self._time[0] if self._time else None,
            weights=self._weights,
            weight_unit=self._weight_unit,
            noun=self._noun,
            features=self._details.features(details) if self._details else (),
            blame=self._details.blame(details) if self._details else (),
        )

    def _label(self, label: Column, cells: Array, sums: LabelSums) -> SampledLabel:
        texts = arrays.texts_of([cell or "" for cell in cells])
        words = [
            None if is_gap else text
            for text, is_gap in zip(texts.to_pylist(), missing_labels(texts, self._style), strict=True)
        ]
        numbers = self._numbers(texts)
        are_numbers = numbers is not None and np.isfinite(numbers).any()
        weights = {name: float(row[0]) for name, row in sums.groups.items()} if sums.groups else None
        return SampledLabel(label.name, words, numbers if are_numbers else None, self._times(label, texts), weights)

    def _times(self, label: Column, texts: pa.Array) -> Array | None:
        calendar = calendar_of([texts], self._style)
        if calendar is None or not calendar.is_sure or calendar.kind not in ("date", "year"):
            return None
        if calendar.is_numeric and label.name not in self._time:
            is_series = self._has_owners or arrays.first_repeat(texts) is None
            if not may_tell_time(label, calendar) or (calendar.kind == "year" and not is_series):
                return None
        times, is_bad = calendar.times(texts, self._style)
        return None if is_bad.any() else times


def require_labels(figure: Figure, dataset: TableDataset) -> None:
    for option, name in figure.labels().items():
        _require_label(option, name, dataset.labels.columns, dataset.layout)


def _require_label(option: str, name: str | None, labels: Sequence[Column], layout: Layout) -> None:
    names = [label.name for label in labels]
    if name is None or name in names or (name == NONE and option != "--shape-by"):
        return
    cause = f"{option}: there is no label column {quoted(name)}"
    if not layout.as_stored and any(
        column.name == name and column.reason != Reason.EXCLUDED for column in layout.columns
    ):
        raise PcaError(cause, Cure("to make it one", label=[name]))
    shown = listed([column_name(other) for other in names]) or "none"
    raise PcaError(cause, suggestion(name, names) or f"the labels are {shown}")
