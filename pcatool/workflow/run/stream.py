"""A pass that has not run yet: a function of every block, whose results come in the order of the input."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import groupby
from typing import Any, Protocol

from pcatool.compute.rows import merged
from pcatool.io.table import Key


class Runner(Protocol):
    """Runs a function over its items. The function may be sent to another machine."""

    def map[T](self, function: Callable[[Any], T]) -> Iterator[T]: ...

    def each_partition[T, R](
        self, function: Callable[[Any], T], consume: Callable[[Key, Iterator[T]], R]
    ) -> Iterator[R]:
        """`consume` gets each partition's results, where they were computed."""


class Stream[T]:
    def __init__(self, runner: Runner, function: Callable[[Any], T]) -> None:
        self._runner, self._function = runner, function

    def __iter__(self) -> Iterator[T]:
        return self._runner.map(self._function)

    def map[R](self, then: Callable[[T], R]) -> Stream[R]:
        first = self._function  # Workers must not be sent `self`.
        return Stream(self._runner, lambda item: then(first(item)))

    def in_order(self) -> Stream[T]:
        """For work that needs the results one after another. What is mapped from here on runs in this thread."""
        first = self._function
        return Stream(_InThisThread(Stream(self._runner, lambda block: (block.key, first(block)))), lambda item: item)

    def each_partition[R](self, consume: Callable[[Key, Iterator[T]], R]) -> Iterator[R]:
        return self._runner.each_partition(self._function, consume)

    def fold(self, merge: Callable[[T, T], T] = merged) -> T:
        return reduce(merge, self.each_partition(lambda _, parts: reduce(merge, parts)))


class _InThisThread:
    def __init__(self, items: Iterable[tuple[Key, Any]]) -> None:
        self._items = items

    def map[T](self, function: Callable[[Any], T]) -> Iterator[T]:
        return (function(item) for _, item in self._items)

    def each_partition[T, R](
        self, function: Callable[[Any], T], consume: Callable[[Key, Iterator[T]], R]
    ) -> Iterator[R]:
        return by_partition(((key, function(item)) for key, item in self._items), consume)


def by_partition[T, R](results: Iterable[tuple[Key, T]], consume: Callable[[Key, Iterator[T]], R]) -> Iterator[R]:
    for (file, partition), group in groupby(results, lambda result: result[0][:2]):
        yield consume(Key(file, partition, 0), (value for _, value in group))
