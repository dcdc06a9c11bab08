"""A source as the mathematics sees it."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from pcatool.compute.rows import Rows
from pcatool.io.stream.source import Source
from pcatool.workflow.executor import Executor
from pcatool.workflow.preparing import Adjustment

T = TypeVar("T")


class SourcePasses:
    def __init__(self, executor: Executor, source: Source, adjustment: Adjustment) -> None:
        self._executor, self._source, self._adjustment = executor, source, adjustment

    def fold(self, summarise: Callable[[Rows], T], merge: Callable[[T, T], T]) -> T:
        rows = self._adjustment.rows  # Workers are sent this, and must not be sent `self`.
        return self._executor.fold(self._source, lambda block: summarise(rows(block)), merge)

    def blocks(self) -> Iterator[Rows]:
        return map(self._adjustment.rows, self._executor.blocks(self._source))
