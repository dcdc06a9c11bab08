"""How the mathematics sees a table: blocks of rows, and summaries of them that merge."""

import operator
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
T = TypeVar("T")


class Rows(NamedTuple):
    values: Array
    weights: Array | None = None

    def where(self, keep: Array | slice) -> "Rows":
        return Rows(self.values[keep], None if self.weights is None else self.weights[keep])


def merged(left: T, right: T) -> T:
    """Two blocks' summaries as one: by their own `merge`, else part by part, else as their sum."""
    if hasattr(left, "merge"):
        return cast(T, right and left.merge(right))
    if isinstance(left, tuple):
        return cast(T, getattr(left, "_make", tuple)(map(merged, left, cast(tuple[Any, ...], right))))
    return cast(T, None if left is None else operator.add(left, right))


def joined(blocks: Iterable[Rows]) -> Rows:
    parts = list(blocks)
    weights = [part.weights for part in parts if part.weights is not None]
    values = np.concatenate([part.values for part in parts])
    return Rows(values, np.concatenate(weights) if weights else None)


def spans(length: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def down_columns(function: np.ufunc, values: Array, initial: float) -> Array:
    """Reduces each column. Numpy is slow on short rows, so many are laid side by side first."""
    rows, width = values.shape
    group = 1024 // max(width, 1) if values.flags.c_contiguous and width > 1 else 0
    if group and rows > 4 * group:
        whole = rows - rows % group
        folded = function.reduce(values[:whole].reshape(-1, group * width), axis=0).reshape(group, width)
        values = np.concatenate([folded, values[whole:]])
    return np.asarray(function.reduce(values, axis=0, initial=initial))
