"""Gathering what the charts show while the scores pass runs: a sample of rows, and label sums."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pcatool.compute.association import MOST_GROUPS, LabelSums, label_sums
from pcatool.compute.model import Model
from pcatool.compute.monitoring.distances import distances
from pcatool.compute.rows import Array, Rows
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.formats.text.numbers import parse_texts
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.source import Source
from pcatool.records import Column, Reason
from pcatool.report.row_sample import MOST_COMPONENTS, RowSample, SampledLabel
from pcatool.wording import column_name, listed, quoted, suggestion

SAMPLE_ROWS = 4000
_MOST_LABELS = 30
_MAY_BE_NUMBERS = (Reason.CHOSEN_LABEL, Reason.METADATA, Reason.WEIGHTS)


@dataclass(frozen=True)
class Drawn:
    """The sample so far. It is the rows with the smallest lots, which makes it mergeable."""

    rows: int
    used: int
    table: Array  # Lot, row number, T², Q, then the scores.
    labels: list[pa.Array]
    sums: list[LabelSums]

    def merge(self, other: "Drawn") -> "Drawn":
        later = other.table.copy()
        later[:, 1] += self.rows
        table = np.concatenate([self.table, later])
        labels = [pa.concat_arrays(pair) for pair in zip(self.labels, other.labels, strict=True)]
        sums = [left.merge(right) for left, right in zip(self.sums, other.sums, strict=True)]
        merged = Drawn(self.rows + other.rows, self.used + other.used, table, labels, sums)
        return merged.thinned() if len(table) > 2 * SAMPLE_ROWS else merged

    def thinned(self) -> "Drawn":
        kept = np.sort(np.argsort(self.table[:, 0])[:SAMPLE_ROWS])
        labels = [arrays.take(label, kept) for label in self.labels]
        return Drawn(self.rows, self.used, self.table[kept], labels, self.sums)


class Sampler:
    def __init__(
        self, model: Model, source: Source, labels: Sequence[Column], color_by: str | None, rows: int | None = None
    ) -> None:
        """`rows`, where it is known, saves looking at rows that cannot be in the sample."""
        require_label(color_by, labels)
        self._model, self._color_by = model, color_by
        self._chosen = {at: label for at, label in enumerate(labels) if at < _MOST_LABELS or label.name == color_by}
        self._highest_lot = 1.5 * SAMPLE_ROWS / rows if rows else 1.0
        self._style = source.inputs.first.style

    def drawn(self, block: Block, labels: Sequence[pa.Array], scores: Array) -> Drawn:
        model, lots = self._model, block.lots()
        used = np.arange(len(scores)) if block.counted is None else np.flatnonzero(block.counted)
        sample = used[lots[used] < self._highest_lot]
        sample = np.sort(sample[np.argsort(lots[sample])[:SAMPLE_ROWS]])
        _, t2, q = distances(model.standard.apply(block.values[sample]), model.basis.axes, model.basis.variances)
        table = np.column_stack([lots[sample], sample + 1, t2, q, scores[sample, :MOST_COMPONENTS]])
        texts = [arrays.as_texts(labels[at]) for at in self._chosen]
        rows = Rows(scores.astype(np.float64, copy=False), block.weights).where(used)
        sums = [
            self._sums(rows, arrays.take(text, used), label)
            for text, label in zip(texts, self._chosen.values(), strict=True)
        ]
        return Drawn(len(scores), len(used), table, [arrays.take(text, sample) for text in texts], sums)

    def _sums(self, scores: Rows, texts: pa.Array, label: Column) -> LabelSums:
        names, codes, numbers = None, np.empty(len(texts), np.intp), None
        if len(arrays.call("unique", texts[: 2 * MOST_GROUPS])) <= MOST_GROUPS:
            distinct = arrays.call("unique", texts).to_pylist()
            if len(distinct) <= MOST_GROUPS:
                names = [name for name in distinct if not self._is_missing(name)]
                codes = arrays.positions_in(texts, arrays.texts_of(names))
        if label.reason in _MAY_BE_NUMBERS:
            values, bad = parse_texts(texts, self._style)
            numbers = None if bad.any() else values
        return label_sums(scores, codes, names, numbers)

    def _is_missing(self, text: str | None) -> bool:
        # "None" and "-" are missing among numbers, but name a group as often as not.
        return (text or "").strip().lower() in ("", "na", "n/a", "nan", "null", "#n/a")

    def sample(self, drawn: Drawn) -> RowSample:
        drawn = drawn.thinned()
        if not drawn.used:
            raise PcaError(
                "no row has all its cells, so there is nothing to draw", Cure("to estimate them", missing="impute")
            )
        labels = []
        for label, texts, sums in zip(self._chosen.values(), drawn.labels, drawn.sums, strict=True):
            words = [None if self._is_missing(text) else text for text in texts.to_pylist()]
            labels.append(SampledLabel(label.name, words, parse_texts(texts, self._style)[0] if sums.numbers else None))
        pairs = zip(drawn.sums, self._chosen.values(), strict=True)
        found = [association for sums, label in pairs if (association := sums.association(label.name))]
        _, numbers, t2, q = drawn.table[:, :4].T
        return RowSample(drawn.used, numbers.astype(int), drawn.table[:, 4:], t2, q, labels, found, self._color_by)


def require_label(name: str | None, labels: Sequence[Column]) -> None:
    names = [label.name for label in labels]
    if name is not None and name not in names:
        shown = listed([column_name(other) for other in names]) or "none"
        raise PcaError(
            f"--color-by: there is no label column {quoted(name)}",
            suggestion(name, names) or f"make it one with --label; the labels are {shown}",
        )
