"""SVD of the R factor of a streamed QR, which never squares the data."""

from dataclasses import replace
from functools import reduce

import numpy as np

from pcatool.compute.passes import Passes
from pcatool.compute.rows import Array, spans
from pcatool.compute.solvers.problem import Problem
from pcatool.compute.spectrum import Spectrum
from pcatool.compute.standard import Standard

_CELLS_IN_CACHE = 32_768


def solve_svd(problem: Problem) -> Spectrum:
    standard = problem.standard
    by_rows = problem.rows < problem.width and problem.root is None
    if problem.root is not None:
        offset = np.sqrt(problem.moments.weight) * (standard.mean - standard.center)
        root = np.vstack([problem.root, offset]) / standard.scale
    elif by_rows:
        root = triangular(reduce(stacked, (_condensed(panel.T) for panel in problem.panels())))
    else:
        root = root_of(problem.passes, standard)
    _, singular, vectors = np.linalg.svd(root, full_matrices=False)
    variances = singular[: problem.most] ** 2 / problem.divisor
    count = problem.axes_wanted(variances)
    return Spectrum(
        "svd", variances, problem.axes_from(vectors[:count].T) if by_rows else vectors.T, count, squared=False
    )


def refined(problem: Problem, spectrum: Spectrum) -> Spectrum:
    """The SVD of the scores on another solver's axes, which wins back the digits that squaring lost."""
    standard, axes = problem.standard, spectrum.axes
    root = triangular(problem.passes.fold(lambda rows: _condensed(standard.weighted(rows) @ axes), stacked))
    _, singular, turn = np.linalg.svd(root, full_matrices=False)
    variances = np.append(singular**2 / problem.divisor, spectrum.variances[len(singular) :])[: problem.most]
    is_whole = axes.shape[1] == problem.width
    return replace(spectrum, variances=variances, axes=axes @ turn.T, squared=not is_whole)


def root_of(passes: Passes, standard: Standard) -> Array:
    """A matrix R of few rows with RᵀR = ZᵀZ."""
    return triangular(passes.fold(lambda rows: _condensed(standard.weighted(rows)), stacked))


def stacked(upper: Array, lower: Array) -> Array:
    return _condensed(np.concatenate([upper, lower]))


def triangular(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r")) if len(matrix) > matrix.shape[1] else matrix


def _condensed(matrix: Array) -> Array:
    # A QR pays only once it removes most of the rows, and narrow ones run fastest inside the cache.
    height, width = matrix.shape
    if height < 3 * width:
        return matrix
    bands = spans(height, max(_CELLS_IN_CACHE // width, 16 * width))
    return triangular(np.concatenate([triangular(matrix[band]) for band in bands]))
