"""Handing each block the rows before it, for steps that compare a row with earlier ones."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Matrix, dense
from pcatool.io.stream.blocks import Block, Task


def last_rows(count: int, earlier: Array | None, later: Matrix) -> Array:
    last = dense(later[-count:])
    return np.concatenate([last[:0] if earlier is None else earlier, last])[-count:]


def with_past(tasks: Iterable[Task], count: int, past: Array | None) -> Iterator[Task]:
    """The tasks must start in order. They still load side by side, and each waits only for its forerunner's end."""

    def load(own: Callable[[], Block], before: Future[Array | None], after: Future[Array | None]) -> Block:
        try:
            block = replace(own(), past=before.result())
            after.set_result(last_rows(count, block.past, block.values))
        except BaseException as failure:
            after.set_exception(failure)
            raise
        return block

    before = Future[Array | None]()
    before.set_result(past)
    for task in tasks:
        yield task._replace(load=partial(load, task.load, before, before := Future()), followers=0)
