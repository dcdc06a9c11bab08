"""A seeded random sample of rows. Each row draws a lot and the smallest win, so the samples of blocks merge."""

from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array


class Sample(NamedTuple):
    """The rows stay in the table's order."""

    size: int
    lots: Array
    parts: tuple[Array, ...]  # Each has an entry for every row.

    def merge(self, other: Sample) -> Sample:
        worst = self.lots.max(initial=-np.inf) if len(self.lots) == self.size else np.inf
        later = other.only(other.lots < worst)
        if not len(later.lots):
            return self
        parts = tuple(map(np.concatenate, zip(self.parts, later.parts, strict=True)))
        both = Sample(self.size, np.append(self.lots, later.lots), parts)
        return both.only(winners(both.lots, self.size))

    def only(self, rows: Array) -> Sample:
        return Sample(self.size, self.lots[rows], tuple(part[rows] for part in self.parts))


def winners(lots: Array, size: int) -> Array:
    """The positions of the smallest lots, in order."""
    return np.arange(len(lots)) if len(lots) <= size else np.sort(np.argpartition(lots, size)[:size])
