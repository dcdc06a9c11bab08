"""The question put to a solver."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pcatool.compute.moments import Moments
from pcatool.compute.passes import Passes
from pcatool.compute.rows import Array, spans
from pcatool.compute.spectrum import Spectrum, orthonormal
from pcatool.compute.standard import Standard

_LARGEST_PANEL = 64 << 20


@dataclass(frozen=True)
class Problem:
    passes: Passes
    moments: Moments
    standard: Standard
    wanted: Callable[[Array], int]  # How many axes, given the leading variances.
    memory: int
    count: int | None = None  # The same, if it does not depend on them.
    is_sparse: bool = False
    root: Array | None = None  # Of the centred scatter, in place of rows.

    @property
    def rows(self) -> int:
        return self.moments.rows

    @property
    def width(self) -> int:
        return len(self.standard.center)

    @property
    def divisor(self) -> float:
        return self.moments.divisor

    @property
    def most(self) -> int:
        """The rank that the table's shape allows."""
        return min(self.rows - self.standard.centered, int(self.standard.active.sum()))

    def is_solved_whole(self, spectrum: Spectrum) -> bool:
        return len(spectrum.variances) == self.most

    def axes_wanted(self, variances: Array) -> int:
        return min(self.wanted(variances[: self.most]), self.most)

    def panels(self) -> Iterator[Array]:
        """The standard table in bands of whole columns, for tables with fewer rows than columns."""
        panel_bytes = min(self.memory // 8, _LARGEST_PANEL)
        for columns in spans(self.width, max(panel_bytes // (8 * self.rows), self.rows // 2)):
            panel = np.empty((self.rows, columns.stop - columns.start))
            filled = 0
            for block in self.passes.blocks_as_stored():
                panel[filled : filled + len(block.values)] = self.standard.weighted(block, columns)
                filled += len(block.values)
            yield panel

    def axes_from(self, row_vectors: Array) -> Array:
        """The axes that belong to these left singular vectors."""
        axes = np.zeros((row_vectors.shape[1], self.width))
        done = 0
        for block in self.passes.blocks():
            axes += row_vectors[done : done + len(block.values)].T @ self.standard.weighted(block)
            done += len(block.values)
        return orthonormal(axes.T)
