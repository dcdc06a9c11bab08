"""What the charts of one figure draw from, each part worked out once."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.rows import Array
from pcatool.report.features import ShownFeatures
from pcatool.report.figures.charts.paint import NO_PAINT, Paint, color_paint, shape_paint
from pcatool.report.figures.charts.style import AREA, Axes, Spec, short
from pcatool.report.figures.options import NONE, Figure
from pcatool.report.names import cut_apart
from pcatool.report.outcome import ByGroup
from pcatool.report.row_sample import Judged, RowSample, SampledLabel

# The datasets that charts refer to by name.
POINTS, ELLIPSES, FEATURES, CURVES = "points", "ellipses", "features", "curves"
PINNED_ROW, PINNED_FEATURE = "pinnedRow", "pinnedFeature"  # With the hits of a search.
_MOST_FEATURES = 2000
_IDLE_ZEROS = re.compile(r"(?<=:\d\d)\.0+(?!\d)")  # Fractions of a second.


@dataclass
class Scene:
    model: Model
    sample: RowSample | None
    figure: Figure
    is_still: bool  # A picture, which has names where a page has tooltips.
    area: tuple[float, float] = AREA
    groups: ByGroup | None = None

    @property
    def rows(self) -> RowSample:
        assert self.sample
        return self.sample

    @property
    def judged(self) -> Judged:
        assert self.rows.judged
        return self.rows.judged

    @property
    def components(self) -> list[int]:
        return self.figure.components(self.model.k)

    @property
    def plane(self) -> Axes:
        return self.figure.axes[:2] or tuple(self.components[:2])

    @cached_property
    def features(self) -> ShownFeatures:
        return ShownFeatures(self.model)

    @property
    def loadings(self) -> Array:
        return self.features.loadings

    @property
    def correlations(self) -> Array:
        return self.features.correlations

    @cached_property
    def ranking(self) -> dict[int, Array]:
        """For each component, the features from the strongest down."""
        return {at: np.argsort(-np.abs(self.loadings[:, at]), kind="stable") for at in self.components}

    @cached_property
    def listed(self) -> Array:
        """All the features in the table's order, or of very many the strongest of each component in turn."""
        turns = np.column_stack([order[:_MOST_FEATURES] for order in self.ranking.values()]).ravel()
        return np.sort(list(dict.fromkeys(turns.tolist()))[:_MOST_FEATURES])

    @property
    def curve_positions(self) -> range:
        return range(0, len(self.loadings), (len(self.loadings) - 1) // _MOST_FEATURES + 1)

    def feature_names(self, positions: Array | list[int], width: int = 24) -> list[str]:
        return self.features.short_names(positions, width)

    def correlation_between(self, axes: Axes) -> Array:
        """Of the components, which only an oblique rotation correlates."""
        return np.asarray(self.model.basis.correlations[np.ix_(axes, axes)])

    def shown_by(self, axes: Axes) -> Array:
        """The share of each feature's variance that these components hold between them."""
        tips = self.correlations[:, axes]
        return np.asarray((tips @ np.linalg.inv(self.correlation_between(axes)) * tips).sum(axis=1))

    @cached_property
    def paint(self) -> Paint:
        if self.sample is None:
            return NO_PAINT
        color, shape = self.sample.color_label(), self.sample.label(self.figure.shape_by)
        paint = color_paint(self.sample, color, self.components) if color else NO_PAINT
        return paint.under(shape_paint(shape)) if shape and shape is not color else paint

    @property
    def has_names(self) -> bool:
        return self.figure.name_by != NONE or self.rows.label(NONE) is not None

    @cached_property
    def name_label(self) -> SampledLabel | None:
        return self.rows.label(self.figure.name_by) or self.rows.distinct_label()

    def row_names(self, positions: Array, width: int = 20) -> list[str]:
        label, numbers = self.name_label, self.rows.row_numbers
        names = [(label and label.texts[at]) or f"{self.model.noun} {numbers[at]}" for at in positions]
        return cut_apart(
            [_IDLE_ZEROS.sub("", name) for name in names] if label and label.times is not None else names, width
        )

    @cached_property
    def clock(self) -> tuple[str, Array] | None:
        """The name and times of a label of dates: that of --time, one that colours or names the rows, or the first."""
        asked = self.figure.labels().values()
        for label in sorted(self.rows.labels, key=lambda one: (one.name != self.rows.time, one.name not in asked)):
            if (times := label.times) is not None and np.nanmax(times) > np.nanmin(times):
                return label.name, times
        return None

    @cached_property
    def datasets(self) -> dict[str, list[Spec]]:
        """Without the paint. Fields such as s0, w0 and r0 hold PC1's scores, loadings and correlations."""
        listed, steps = self.listed, np.array(self.curve_positions)
        features = {"at": listed.tolist(), "name": self.feature_names(listed, 80)}
        features |= self._columns("r", self.correlations[listed]) | self._columns("w", self.loadings[listed])
        curves = {"at": steps.tolist(), "name": self.feature_names(steps, 40)}
        curves |= self._columns("w", self.loadings[steps])
        sets = {FEATURES: features, CURVES: curves, POINTS: self._points() if self.sample else {}}
        return {name: as_records(columns) for name, columns in sets.items()}

    def _points(self) -> Spec:
        rows = self.rows
        columns = {"at": range(len(rows.scores)), "n": rows.row_numbers.tolist()} | self._columns("s", rows.scores)
        for statistic, values in zip(self.judged.kinds, self.judged.statistics.T.tolist(), strict=True):
            columns[statistic.field] = map(short, values)
        if rows.is_projected is not None:
            columns["isProjected"] = rows.is_projected.tolist()
        return columns | ({"time": self.clock[1].tolist()} if self.clock else {})

    def _columns(self, prefix: str, values: Array) -> Spec:
        return {f"{prefix}{at}": map(short, values[:, at].tolist()) for at in self.components}


def as_records(columns: Spec) -> list[Spec]:
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
