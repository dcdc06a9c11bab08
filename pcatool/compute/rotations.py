"""Rotations to simple structure. Each gives the matrix that takes the scaled loadings to its pattern."""

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.spectrum import conventional_signs
from pcatool.errors import Cure, PcaError

_MOST_STEPS = 20_000
_MOST_SWEEPS = 5000


def varimax(loadings: Array) -> Array:
    """The orthogonal matrix that rotates Kaiser-normalised `loadings` to simple structure.

    Planar rotations are used because the usual SVD iteration stalls where two scaled columns start it
    on the criterion's minimum.
    """
    lengths = np.linalg.norm(loadings, axis=1)
    columns = (loadings[lengths > 0] / lengths[lengths > 0, None]).T.copy()
    count, width = columns.shape
    turn = np.eye(count)
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for left, right in _disjoint_pairs(count):
            squared = (columns[left] + 1j * columns[right]) ** 2
            pull = (squared**2).sum(axis=1) - squared.sum(axis=1) ** 2 / width
            moving = (np.abs(pull.imag) > 1e-13 * width) | (pull.real < -1e-13 * width)
            angles = np.where(moving, np.angle(pull) / 4, 0.0)[:, None]
            largest = max(largest, float(np.abs(angles).max(initial=0)))
            for matrix in (columns, turn):
                plane = (matrix[left] + 1j * matrix[right]) * np.exp(-1j * angles)
                matrix[left], matrix[right] = plane.real, plane.imag
        if largest < 1e-12:
            break
    else:
        raise PcaError("varimax did not converge", "rotate fewer components")
    rotated = loadings @ turn.T
    order = np.argsort(-np.square(rotated).sum(axis=0), kind="stable")
    return np.multiply(turn.T, conventional_signs(rotated / np.linalg.norm(rotated, axis=0)))[:, order]


def _disjoint_pairs(count: int) -> list[tuple[Array, Array]]:
    """Every pair once, in rounds in which no index repeats."""
    left, right = np.triu_indices(count, 1)
    rounds = (left + right) % count
    return [(left[rounds == number], right[rounds == number]) for number in range(count)]


def promax(loadings: Array) -> Array:
    """The closest fit to the fourth powers of the varimax loadings (Hendrickson and White, 1964)."""
    turn = varimax(loadings)
    simple = loadings @ turn
    units = np.linalg.norm(simple, axis=0)  # The columns' sizes have no effect, except through rounding.
    simple /= units
    return _finished(loadings, turn / units @ np.linalg.lstsq(simple, simple**3 * np.abs(simple))[0])


def oblimin(loadings: Array) -> Array:
    """Direct quartimin of the Kaiser-normalised loadings, by gradient projection (Jennrich, 2002) from varimax."""
    lengths = np.linalg.norm(loadings, axis=1)
    rows = loadings[lengths > 0] / lengths[lengths > 0, None]

    def complexity(axes: Array) -> tuple[float, Array]:
        """The criterion and its slope, along the ways in which the axes can move at unit length."""
        inverse = np.linalg.inv(axes)
        pattern = rows @ inverse.T
        pull = pattern * ((pattern**2).sum(axis=1, keepdims=True) - pattern**2) / len(rows)
        slope = -inverse.T @ pull.T @ pattern
        return float(np.vdot(pattern, pull)) / 4, slope - axes * (axes * slope).sum(axis=0)

    axes, stride = varimax(loadings), 1.0
    value, slope = complexity(axes)
    for _ in range(_MOST_STEPS):
        if stride * np.vdot(slope, slope) < 1e-17:
            return _finished(loadings, np.linalg.inv(axes).T)
        tried = axes - stride * slope
        tried /= np.linalg.norm(tried, axis=0)
        its_value, its_slope = complexity(tried)
        if value - its_value > stride * np.vdot(slope, slope) / 4:
            axes, value, slope, stride = tried, its_value, its_slope, 1.5 * stride
        else:
            stride /= 2
    raise PcaError("oblimin did not converge", "rotate fewer components")


def _finished(loadings: Array, turn: Array) -> Array:
    """For components of unit variance, with conventional signs, the largest first."""
    turn = turn * np.linalg.norm(np.linalg.pinv(turn), axis=1)
    pattern, structure = loadings @ turn, loadings @ np.linalg.pinv(turn).T
    variances = (pattern * structure).sum(axis=0)
    if np.linalg.cond(turn) > 1e6 or not (variances > 0).all():
        raise PcaError(
            "the oblique rotation makes some components all but the same",
            Cure("if the columns have different units", scale=True),
            "or rotate fewer components",
        )
    signs = conventional_signs(pattern / np.linalg.norm(pattern, axis=0))
    return np.asarray((turn * signs)[:, np.argsort(-variances, kind="stable")])
