"""Varimax rotation (Kaiser, 1958)."""

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.spectrum import conventional_signs
from pcatool.errors import PcaError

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
