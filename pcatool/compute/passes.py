"""A table as the mathematics can ask for it: the same rows in the same order, as often as it likes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from pcatool.compute.rows import Rows, merged
from pcatool.compute.sparse import SparseRows, dense_bands

Stored = Rows | SparseRows


class Passes(ABC):
    @abstractmethod
    def fold_as_stored[T](self, summarise: Callable[[Stored], T], merge: Callable[[T, T], T] = merged) -> T:
        """Summarise every block, in parallel, and merge the summaries in a fixed order."""

    @abstractmethod
    def blocks_as_stored(self) -> Iterator[Stored]:
        """The blocks one by one, for work that uses every core inside BLAS."""

    def fold[T](self, summarise: Callable[[Rows], T], merge: Callable[[T, T], T] = merged) -> T:
        """Over dense rows, so a sparse block comes a few rows at a time."""
        return self.fold_as_stored(lambda rows: reduce(merge, map(summarise, dense_bands(rows))), merge)

    def blocks(self) -> Iterator[Rows]:
        return (band for rows in self.blocks_as_stored() for band in dense_bands(rows))


class HeldRows(Passes):
    """Blocks that are in memory."""

    def __init__(self, parts: Sequence[Stored]) -> None:
        self._parts = parts

    def fold_as_stored[T](self, summarise: Callable[[Stored], T], merge: Callable[[T, T], T] = merged) -> T:
        return reduce(merge, map(summarise, self._parts))

    def blocks_as_stored(self) -> Iterator[Stored]:
        return iter(self._parts)
