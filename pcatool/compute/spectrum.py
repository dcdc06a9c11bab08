"""What every solver returns."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array
from pcatool.threads import BLAS_THREADS

_SIGN_TIE = 1e-8
_WIDEST_ON_ONE_THREAD = 1200  # scipy has a BLAS of its own, whose threads compete with numpy's while those spin.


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
    return np.asarray(np.where(axes[leading, np.arange(axes.shape[1])] < 0, -1.0, 1.0))


def separations(variances: Array, count: int) -> Array:
    """How far each of the first `count` variances lies from its nearer neighbour."""
    steps = np.abs(np.diff(variances, prepend=np.inf, append=0.0))
    return np.minimum(steps[:count], steps[1 : count + 1])


def orthonormal(vectors: Array) -> Array:
    return np.linalg.qr(vectors)[0]


def completed(axes: Array, count: int) -> Array:
    """With further axes at right angles to these, up to `count`."""
    if (lacking := count - axes.shape[1]) <= 0:
        return axes
    more = np.random.default_rng(0).standard_normal((len(axes), lacking))
    for _ in range(2):
        more = orthonormal(more - axes @ (axes.T @ more))
    return np.hstack([axes, more * conventional_signs(more)])


def eigenpairs(symmetric: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(symmetric)
    return np.maximum(values[::-1], 0.0), vectors[:, ::-1]


def leading_eigenpairs(symmetric: Array, count: int) -> tuple[Array, Array]:
    side = len(symmetric)
    threads = BLAS_THREADS.current(1) if side > _WIDEST_ON_ONE_THREAD else 1
    from scipy.linalg import eigh

    with BLAS_THREADS.at(threads):
        values, vectors = eigh(symmetric.T, subset_by_index=(side - count, side - 1), driver="evx", check_finite=False)
    if len(values) < count:  # LAPACK cannot cut through a run of equal eigenvalues.
        return eigenpairs(symmetric)
    return np.maximum(values[::-1], 0.0), vectors[:, ::-1]
