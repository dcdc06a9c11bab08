"""The order in which threads take a pass's tasks. It changes how fast the results come, and nothing else."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from pcatool.io.stream.blocks import Task

R = TypeVar("R")


def on_threads(
    work: Callable[[Task], R], tasks: Iterator[Task], workers: int, memory: int, is_waiting: Callable[[], bool]
) -> Iterator[R]:
    """The results in order. Workers get a row group each, if `memory` can hold the results that come early."""
    pool, pending, room = ThreadPoolExecutor(workers), deque[Future[R]](), 0
    try:
        for first in tasks:
            batch = _row_groups(first, tasks, workers, room)
            # Starting those with the most followers first lets the groups advance side by side.
            started = {task.key: pool.submit(work, task) for task in sorted(batch, key=lambda task: -task.followers)}
            pending.extend(started.pop(task.key) for task in batch)
            while len(pending) > (0 if is_waiting() else max(workers + workers // 2, len(batch))):
                result = pending.popleft().result()
                room = room or (first.followers and max(memory // (2 * _size_of(result)), 1))
                yield result
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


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
