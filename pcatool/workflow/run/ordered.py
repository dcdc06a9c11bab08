"""Work that needs the blocks one after another, in the middle of a parallel pass."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from pcatool.io.stream.blocks import Block
from pcatool.io.stream.source import Source
from pcatool.io.table import Key
from pcatool.workflow.run.executor import Executor, by_partition

T = TypeVar("T")
R = TypeVar("R")


class InOrder(Executor):
    """Runs `first` on another executor, and then the pass's own function in this thread, as each block arrives."""

    def __init__(self, executor: Executor, first: Callable[[Block], Block]) -> None:
        self._executor, self._first = executor, first

    def map(self, source: Source, function: Callable[[Block], T]) -> Iterator[T]:
        return map(function, self._executor.map(source, self._first))

    def each_partition(
        self, source: Source, function: Callable[[Block], T], consume: Callable[[Key, Iterator[T]], R]
    ) -> Iterator[R]:
        return by_partition(self.map(source, lambda block: (block.key, function(block))), consume)
