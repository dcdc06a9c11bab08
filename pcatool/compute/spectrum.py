"""What every solver returns."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array

_SIGN_TIE = 1e-8


@dataclass(frozen=True)
class Spectrum:
    """Variances in falling order, and the axes (features × m) of at least the first `count`."""

    solver: str
    variances: Array
    axes: Array
    count: int
    squared: bool = True  # Whether it rests on squares of the data, which blur small variances.

    def kept_axes(self, active: Array) -> Array:
        """With conventional signs, and no weight at all on columns that are not `active`."""
        axes = self.axes[:, : self.count] * active[:, None]
        return np.ascontiguousarray(axes * conventional_signs(axes) + 0.0)


def conventional_signs(axes: Array) -> Array:
    """±1 for each column, so that its largest entry is positive; among ties, the first."""
    sizes = np.abs(axes)
    leading = np.argmax(sizes >= sizes.max(axis=0) - _SIGN_TIE, axis=0)
    return np.where(axes[leading, np.arange(axes.shape[1])] < 0, -1.0, 1.0)


def separations(variances: Array, count: int) -> Array:
    """How far each of the first `count` variances lies from its nearer neighbour."""
    steps = np.abs(np.diff(variances, prepend=np.inf, append=0.0))
    return np.minimum(steps[:count], steps[1 : count + 1])


def orthonormal(vectors: Array) -> Array:
    return np.linalg.qr(vectors)[0]


def eigenpairs(symmetric: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(symmetric)
    return np.maximum(values[::-1], 0.0), vectors[:, ::-1]


def leading_eigenpairs(symmetric: Array, count: int) -> tuple[Array, Array]:
    from threadpoolctl import threadpool_info, threadpool_limits

    threads = max((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=1)
    from scipy.linalg import eigh

    side = len(symmetric)
    with threadpool_limits(threads, "blas"):  # scipy brings a BLAS of its own.
        values, vectors = eigh(symmetric.T, subset_by_index=(side - count, side - 1), driver="evx", check_finite=False)
    return np.maximum(values[::-1], 0.0), vectors[:, ::-1]
