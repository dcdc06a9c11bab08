"""Running a function over every block, on threads, with results in the order of the input."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import pyarrow as pa

from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.stream.blocks import Block, Task
from pcatool.io.stream.source import WORKING_BYTES_PER_CELL, Source
from pcatool.io.table import Key
from pcatool.report.terminal.progress import Progress
from pcatool.settings import Running
from pcatool.threads import BLAS_THREADS, Pool, ThreadLimit, thread_pool
from pcatool.workflow.run.resources import default_memory, usable_cores
from pcatool.workflow.run.stream import by_partition

T = TypeVar("T")
R = TypeVar("R")
_LARGEST_REUSED_BYTES = 31 << 20
_ARROW_THREADS = ThreadLimit(lambda: {"arrow": Pool(pa.cpu_count, pa.set_cpu_count)})


def reuse_block_memory() -> None:
    """Freeing one large array teaches glibc to reuse such memory, not to fault it in for every block."""
    np.empty(_LARGEST_REUSED_BYTES, np.uint8)


class Executor:
    is_remote = False

    def __init__(self, running: Running, progress: Progress | None = None) -> None:
        self.jobs = running.jobs or usable_cores()
        self.memory = running.memory_bytes or default_memory()
        self.progress = progress or Progress(shown=False)
        _ARROW_THREADS.hold(self, self.jobs)
        if running.jobs:  # Otherwise a small table is spared the search for BLAS.
            self.set_blas_threads(self.jobs)

    def close(self) -> None:
        self.progress.stop()
        _ARROW_THREADS.release(self)
        BLAS_THREADS.release(self)

    def each_partition(
        self, source: Source, function: Callable[[Block], T], consume: Callable[[Key, Iterator[T]], R]
    ) -> Iterator[R]:
        """`consume` gets each partition's results, where they were computed."""
        return by_partition(self._run(source, function), consume)

    def map(self, source: Source, function: Callable[[Block], T]) -> Iterator[T]:
        return (value for _, value in self._run(source, function))

    def blocks(self, source: Source) -> Iterator[Block]:
        """The blocks in this thread, with the cores left to BLAS."""
        self.progress.start(source.size)
        return source.blocks(self.progress.advance)

    def _run(self, source: Source, function: Callable[[Block], T]) -> Iterator[tuple[Key, T]]:
        def work(task: Task) -> tuple[Inspection, tuple[Key, float, T]]:
            return (block := task.load()).inspection, (task.key, task.size, function(block))

        def results(tasks: Iterator[Task]) -> Iterator[tuple[Inspection, tuple[Key, float, T]]]:
            return map(work, tasks) if source.is_small else self._in_parallel(work, tasks, workers, source)

        self.progress.start(source.size)
        workers = max(min(self.jobs, self.memory // (2 * WORKING_BYTES_PER_CELL * source.shape.cells)), 1)
        is_live = False
        for key, size, value in source.scan(results):
            if is_live := is_live or source.inputs.is_waiting:
                self.progress.stop()  # The bar would be drawn among the answers.
            yield key, value
            if not is_live:
                self.progress.advance(size)

    def _in_parallel(
        self, work: Callable[[Task], R], tasks: Iterator[Task], workers: int, source: Source
    ) -> Iterator[R]:
        reuse_block_memory()
        with self._blas_shared_by(workers):
            if workers == 1:
                yield from map(work, tasks)
            else:
                yield from on_threads(work, tasks, workers, self.memory // 8, lambda: source.inputs.is_waiting)

    @contextmanager
    def _blas_shared_by(self, workers: int) -> Iterator[None]:
        self.set_blas_threads(max(self.jobs // workers, 1))
        yield
        self.set_blas_threads(self.jobs)

    def set_blas_threads(self, count: int) -> None:
        """Until the next call, or `close`."""
        BLAS_THREADS.hold(self, count)


def on_threads(
    work: Callable[[Task], R], tasks: Iterator[Task], workers: int, memory: int, is_waiting: Callable[[], bool]
) -> Iterator[R]:
    """The results in order. Workers get a row group each, if `memory` can hold the results that come early."""
    pending, room = deque[Future[R]](), 0
    with thread_pool(workers) as pool:
        for first in tasks:
            batch = _row_groups(first, tasks, workers, room)
            # Starting those with the most followers first lets the groups advance side by side.
            started = {task.key: pool.submit(work, task) for task in sorted(batch, key=lambda task: -task.followers)}
            pending.extend(started.pop(task.key) for task in batch)
            while len(pending) > (0 if is_waiting() else max(workers + workers // 2, len(batch))):
                result = pending.popleft().result()
                if first.followers and not room:
                    room = max(memory // (2 * _size_of(result)), 1)
                yield result
        while pending:
            yield pending.popleft().result()


def _row_groups(first: Task, rest: Iterator[Task], count: int, room: int) -> list[Task]:
    """The tasks of up to `count` groups, within `room`; or the first alone, if its group would fill that."""
    batch, ended = [first], 0
    while 0 < first.followers < room - 1 and len(batch) < room and ended < count and (task := next(rest, None)):
        batch.append(task)
        ended += not task.followers
    return batch


def _size_of(result: object) -> int:
    buffers: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(result, protocol=5, buffer_callback=buffers.append)
    return len(rest) + sum(memoryview(buffer).nbytes for buffer in buffers)
