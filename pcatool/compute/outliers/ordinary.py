"""What the screen takes out of each column first, since it is ordinary: rare values, groups and skew."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcatool.compute.outliers.drift import median, quantile
from pcatool.compute.rows import Array

_BENDS = np.array([0, 0.25, 0.5, 1, 2, 4])
_ROWS_PER_FLAG, _MOST_FLAGS = 10, 200
_REWEIGHTINGS = 8
_SLIP_DEVIATIONS, _SLIP_STEP = 5, 5
_FEWEST_UNTIED = 20


class Columns(NamedTuple):
    flags: Array  # The positions of the columns of two values, such as the indicators of a category.
    effects: Array  # For each of those, what it adds to every column.
    middle: Array
    spread: Array
    bend: Array  # How far a long tail is drawn in; above 0 for the upper one.
    unit: Array  # What one spread comes to; 0 for a column that has no say.
    reach: Array  # For a column that has no say but had a slip, how far from the middle it may be; 0 for the others.

    def has_slip(self, values: Array) -> Array:
        watched = np.flatnonzero(self.reach)
        return np.asarray((np.abs(values[:, watched] - self.middle[watched]) > self.reach[watched]).any(axis=1))

    def standard(self, values: Array) -> Array:
        standard = values - self.middle
        if len(self.flags):
            standard -= values[:, self.flags] @ self.effects
        standard /= self.spread
        return np.asarray(standard)

    def apply(self, values: Array) -> Array:
        standard = self.standard(values)
        if (skewed := np.flatnonzero(self.bend)).size:
            standard[:, skewed] = bent(standard[:, skewed], self.bend[skewed])
        standard *= self.unit
        return standard


def columns_of(sample: Array, scaled: bool) -> Columns:
    """Without bends so far. A column of two values, or mostly of one, has no say."""
    ordered = np.sort(sample.T)
    count, half = len(sample), (len(sample) + 1) // 2
    is_tied = (ordered[:, half:] == ordered[:, : count - half]).any(axis=1)
    distinct = 1 + np.count_nonzero(np.diff(ordered), axis=1)
    has_say = ~is_tied & (distinct > 2)
    flags = np.flatnonzero((distinct == 2) & (ordered[:, 0] == ordered[:, 2]) & (ordered[:, -1] == ordered[:, -3]))
    if len(flags) > min(count // _ROWS_PER_FLAG, _MOST_FLAGS):
        flags = flags[:0]
    effects = np.zeros((len(flags), sample.shape[1]))
    rest = sample.astype(np.float64)
    if len(flags) and has_say.any():
        effects[:, has_say] = _effects(rest[:, flags], rest[:, has_say])
        rest -= rest[:, flags] @ effects
    middle = median(rest)
    spread = quantile(np.abs(rest - middle), 0.75) / 1.15
    has_say &= spread > 1e-12 * np.abs(ordered[:, count // 2])
    spread = np.where(has_say, spread, 1.0)
    unit = has_say * (1.0 if scaled else spread)
    reach, mostly_one = np.zeros_like(middle), is_tied & (distinct > 2)
    reach[mostly_one] = _reaches(np.abs(ordered[mostly_one] - middle[mostly_one, None]))
    return Columns(flags, effects, middle, spread, np.zeros_like(middle), unit, reach)


def _reaches(distances: Array) -> Array:
    """Of columns that are mostly one value, which is the middle. The other values are judged among themselves."""
    reaches = np.zeros(len(distances))
    for column in np.flatnonzero(np.count_nonzero(distances, axis=1) >= _FEWEST_UNTIED):
        own = distances[column][distances[column] > 0]
        if (largest := largest_ordinary(own, np.log)) < own.max():
            reaches[column] = _SLIP_STEP * largest
    return reaches


def largest_ordinary(values: Array, to_normal: Callable[[Array], Array]) -> float:
    """The largest value that is no slip. Slips are few, far from the bulk, and cut off from it by a step."""
    falling = np.sort(values)[::-1]
    most = max(2, len(values) // 100)
    is_cut_off = falling[:most] > _SLIP_STEP * falling[1 : most + 1]
    if not is_cut_off.any():
        return float(falling[0])
    above = to_normal(falling) - to_normal(median(falling))
    deviation = 1.48 * median(np.abs(above))
    slips = np.flatnonzero(is_cut_off & (above[:most] > _SLIP_DEVIATIONS * deviation))
    return float(falling[slips[-1] + 1 if slips.size else 0])


def _effects(flags: Array, values: Array) -> Array:
    """By least absolute distances, so that a few wild rows do not move their groups."""
    centred = values - median(values)
    scale = quantile(np.abs(centred), 0.75)
    ranges = np.ptp(flags, axis=0)
    design = np.column_stack([(flags - flags.min(axis=0)) / ranges, np.ones(len(flags))])
    residuals = standard = centred / scale
    for _ in range(_REWEIGHTINGS):
        distances = np.linalg.norm(residuals, axis=1)
        weighted = design / np.maximum(distances, max(float(median(distances)), 1e-9))[:, None]
        effects = np.linalg.pinv(weighted.T @ design, 1e-12, hermitian=True) @ (weighted.T @ standard)
        residuals = standard - design @ effects
    return np.asarray(effects[:-1] / ranges[:, None] * scale)


def bent(standard: Array, bend: Array | float) -> Array:
    """The logarithm of a shifted column, which goes on as a straight line where it would fall too steeply."""
    bend = np.where(bend, bend, 1e-12)
    line = bend * standard
    curved = np.maximum(line, -0.5)
    return np.asarray((np.log1p(curved) + 2 * (line - curved)) / bend)


def bends_for(standard: Array) -> Array:
    """For each plainly skewed column, the bend that makes it likeliest as a normal one (Box and Cox, 1964)."""
    centred = standard - standard.mean(axis=0)
    squares = centred * centred
    skew = np.nan_to_num((squares * centred).mean(axis=0) / squares.mean(axis=0) ** 1.5)
    skewed = np.flatnonzero(np.abs(skew) > max(2.5 * (6 / len(standard)) ** 0.5, 0.25))
    rising = standard[:, skewed] * np.sign(skew[skewed])
    misfits = [
        np.log(bent(rising, bend).std(axis=0)) + np.log1p(np.maximum(bend * rising, -0.5)).mean(axis=0)
        for bend in _BENDS
    ]
    bends = np.zeros(standard.shape[1])
    bends[skewed] = _BENDS[np.argmin(misfits, axis=0)] * np.sign(skew[skewed])
    return bends
