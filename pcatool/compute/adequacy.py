"""Whether a correlation matrix is worth factoring: the Kaiser–Meyer–Olkin measure and Bartlett's test."""

import math
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.spectrum import Spectrum
from pcatool.compute.standard import Standard

MOST_FEATURES = 300


class Adequacy(NamedTuple):
    kmo: float
    chi_square: float
    df: int
    by_feature: Array | None  # The same measure of each alone; 0 for a constant one.

    @property
    def p(self) -> float:
        """The chi-square's tail as a finite sum, since loading scipy would double a small run."""
        half, start = max(self.chi_square / 2, 1e-300), self.df % 2 / 2
        powers = start + np.arange(self.df // 2)
        log_gammas = math.lgamma(start + 1) + np.cumsum(np.log(np.maximum(powers, 1)))
        terms = np.exp(powers * math.log(half) - half - log_gammas)
        return min(float(terms.sum()) + (math.erfc(half**0.5) if start else 0), 1.0)


def adequacy_of(spectrum: Spectrum, standard: Standard, count: float) -> Adequacy | None:
    """None unless the spectrum is that of a small correlation matrix, whole and with an inverse."""
    width = int(standard.active.sum())
    is_correlation = standard.centered and standard.scale_by == "sd" and not standard.indicators
    is_whole = min(len(spectrum.variances), spectrum.axes.shape[1]) >= width
    if not (is_correlation and is_whole and 2 <= width <= MOST_FEATURES and spectrum.variances[width - 1] > 1e-10):
        return None
    variances, axes = spectrum.variances[:width], spectrum.axes[standard.active, :width]
    inverse = (axes / variances) @ axes.T
    partial = inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
    others = 1 - np.eye(width)
    plain = np.square((axes * variances) @ axes.T * others).sum(axis=0)
    both = plain + np.square(partial * others).sum(axis=0)
    by_feature = np.zeros(len(standard.active))
    by_feature[standard.active] = np.divide(plain, both, out=np.full(width, 0.5), where=both > 0)
    kmo = float(plain.sum() / both.sum()) if plain.any() else 0.5
    chi_square = max(-(count - 1 - (2 * width + 5) / 6) * float(np.log(variances).sum()), 0.0)
    return Adequacy(kmo, chi_square, width * (width - 1) // 2, by_feature)
