"""Running a function over every block, on threads, with results in the order of the input."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.stream.blocks import Block, Task
from pcatool.io.stream.source import Source
from pcatool.io.table import Key
from pcatool.report.terminal.progress import Progress
from pcatool.settings import Running
from pcatool.threads import BLAS_THREADS, Pool, ThreadLimit, thread_pool
from pcatool.workflow.run.resources import default_memory, usable_cores
from pcatool.workflow.run.stream import by_partition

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

    def each_partition[T, R](
        self, source: Source, function: Callable[[Block], T], consume: Callable[[Key, Iterator[T]], R]
    ) -> Iterator[R]:
        """`consume` gets each partition's results, where they were computed."""
        self._look_ahead(source)
        return by_partition(self._run(source, function), consume)

    def map[T](self, source: Source, function: Callable[[Block], T]) -> Iterator[T]:
        self._look_ahead(source)
        return (value for _, value in self._run(source, function))

    def blocks(self, source: Source) -> Iterator[Block]:
        """The blocks in this thread, with the cores left to BLAS."""
        self._look_ahead(source)
        self.progress.start(source.size)
        return source.blocks(self.progress.advance)

    def _run[T](self, source: Source, function: Callable[[Block], T]) -> Iterator[tuple[Key, T]]:
        def work(task: Task) -> tuple[Inspection, tuple[Key, float, T]]:
            return (block := task.load()).inspection, (task.key, task.size, function(block))

        def results(tasks: Iterator[Task]) -> Iterator[tuple[Inspection, tuple[Key, float, T]]]:
            return map(work, tasks) if source.is_small else self._in_parallel(work, tasks, workers, source)

        self.progress.start(source.size)
        workers = source.workers(self.jobs)
        is_live = False
        for key, size, value in source.scan(results):
            if is_live := is_live or source.inputs.is_waiting:
                self.progress.stop()  # The bar would be drawn among the answers.
            yield key, value
            if not is_live:
                self.progress.advance(size)

    def _look_ahead(self, source: Source) -> None:
        feed = source.feed
        if feed.pasts and feed.pasts.must_look_ahead:
            feed.pasts.look_ahead(tail for _, tail in self._run(source, feed.tail_of))

    def _in_parallel[R](
        self, work: Callable[[Task], R], tasks: Iterator[Task], workers: int, source: Source
    ) -> Iterator[R]:
        reuse_block_memory()
        with self._blas_shared_by(workers):
            if workers == 1:
                yield from map(work, tasks)
            else:
                yield from on_threads(work, tasks, workers, lambda: source.inputs.is_waiting)

    @contextmanager
    def _blas_shared_by(self, workers: int) -> Iterator[None]:
        self.set_blas_threads(max(self.jobs // workers, 1))
        yield
        self.set_blas_threads(self.jobs)

    def set_blas_threads(self, count: int) -> None:
        """Until the next call, or `close`."""
        BLAS_THREADS.hold(self, count)


def on_threads[R](
    work: Callable[[Task], R], tasks: Iterator[Task], workers: int, is_waiting: Callable[[], bool]
) -> Iterator[R]:
    """The results in order. While the input `is_waiting`, none is held back."""
    pending = deque[Future[R]]()
    with thread_pool(workers) as pool:
        for task in tasks:
            pending.append(pool.submit(work, task))
            while len(pending) > (0 if is_waiting() else workers + workers // 2):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
