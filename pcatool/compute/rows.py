"""How the mathematics sees a table: blocks of rows, and summaries of them that merge."""

import operator
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]


class Rows(NamedTuple):
    values: Array
    weights: Array | None = None

    @property
    def each_weight(self) -> Array:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def where(self, keep: Array | slice) -> Rows:
        return Rows(self.values[keep], None if self.weights is None else self.weights[keep])


def merged[T](left: T, right: T) -> T:
    """Two blocks' summaries as one: by their own `merge`, else part by part, else as their sum."""
    if hasattr(left, "merge"):
        return cast(T, right and left.merge(right))
    if isinstance(left, tuple):
        return cast(T, getattr(left, "_make", tuple)(map(merged, left, cast(tuple[Any, ...], right), strict=True)))
    return cast(T, None if left is None else operator.add(left, right))


def joined(blocks: Iterable[Rows]) -> Rows:
    parts = list(blocks)
    weights = [part.weights for part in parts if part.weights is not None]
    values = np.concatenate([part.values for part in parts])
    return Rows(values, np.concatenate(weights) if weights else None)


def empty_rows(values: Array) -> Array:
    """The positions of the rows in which every cell is missing."""
    suspects = np.flatnonzero(np.isnan(values[:, :1]))
    return suspects[np.isnan(values[suspects]).all(axis=1)]


def spans(length: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def scrambled(bits: Array) -> Array:
    """A hash of each 64-bit number."""
    mixed: Array = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    return mixed


def _side_by_side(values: Array) -> int:
    """Numpy is slow on short rows, so this many are taken as one."""
    rows, width = values.shape
    group = 1024 // width if values.flags.c_contiguous and 1 < width <= 128 else 1
    return group if rows > 4 * group else 1


def down_columns(function: np.ufunc, values: Array, initial: float) -> Array:
    """Reduces each column."""
    if (group := _side_by_side(values)) > 1:
        whole = len(values) - len(values) % group
        folded = function.reduce(values[:whole].reshape(whole // group, -1), axis=0).reshape(group, -1)
        values = np.concatenate([folded, values[whole:]])
    return np.asarray(function.reduce(values, axis=0, initial=initial))


def minus(values: Array, row: Array, *, in_place: bool = False) -> Array:
    """`values - row`."""
    if (group := _side_by_side(values)) == 1:
        return np.asarray(np.subtract(values, row, out=values if in_place else None))
    result = values if in_place else np.empty(values.shape, np.result_type(values, row))
    whole = len(values) - len(values) % group
    folded = whole // group, -1
    np.subtract(values[:whole].reshape(folded), row[None].repeat(group, 0).ravel(), out=result[:whole].reshape(folded))
    np.subtract(values[whole:], row, out=result[whole:])
    return result
