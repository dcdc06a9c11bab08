"""Blocks kept for later passes: in memory up to a limit, then in a temporary file that has no name."""

import os
import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import IO

import numpy as np

from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.stream.blocks import Block, Task
from pcatool.io.table import Key

_DISK_RESERVE = 0.05  # The share of the temporary disk that is left to others.


class BlockStore:
    """Keeps every block or none: once one does not fit, the store gives up and the input is read again."""

    def __init__(self, memory: int, *, use_disk: bool) -> None:
        self._memory, self._use_disk = memory, use_disk
        self._tasks: dict[Key, Task] | None = {}  # None once it has given up.
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._file_size = self._disk = 0
        self._held: set[Key] = set()  # Those in memory.
        self.is_complete = False

    def keeping(self, tasks: Iterator[Task]) -> Iterator[Task]:
        return (task._replace(load=partial(self._load_and_keep, task)) for task in tasks)

    def completed(self) -> "BlockStore | None":
        """At the end of a pass; None if it does not have all the blocks."""
        self.is_complete = bool(self._tasks)
        return self if self.is_complete else None

    def tasks(self) -> Iterator[Task]:
        tasks = self._tasks or {}
        return (tasks[key] for key in sorted(tasks))

    def update(self, change: Callable[[Block], Block]) -> None:
        """Each block in memory is changed when it is next loaded, and kept so unless that makes it larger."""

        def load(tasks: dict[Key, Task], task: Task) -> Block:
            changed = change(block := task.load())
            tasks[task.key] = (
                task._replace(load=lambda: changed) if changed.values.nbytes <= block.values.nbytes else task
            )
            return changed

        if self.is_complete and (tasks := self._tasks):
            tasks |= {key: tasks[key]._replace(load=partial(load, tasks, tasks[key])) for key in self._held}

    def _load_and_keep(self, task: Task) -> Block:
        block = task.load()
        if (tasks := self._tasks) is not None:
            kept = replace(block, inspection=Inspection())
            with self._lock:
                self._memory -= block.values.nbytes + sum(label.nbytes for label in block.labels)
                if fits := self._memory >= 0:
                    self._held.add(task.key)
            if load := (lambda: kept) if fits else self._written(kept):
                tasks[task.key] = task._replace(load=load)
            else:
                self._tasks = self._file = None
        return block

    def _written(self, block: Block) -> Callable[[], Block] | None:
        """How to read it back, unless the disk has no room."""
        by_columns = block.values.flags.f_contiguous
        matrix = np.ascontiguousarray(block.values.T if by_columns else block.values)
        head = pickle.dumps((replace(block, values=np.empty(0)), matrix.shape, matrix.dtype, by_columns))
        size = len(head) + matrix.nbytes
        with suppress(OSError):
            file, offset = self._reserve(size)
            if file and os.pwritev(file.fileno(), [head, matrix.reshape(-1).data], offset) == size:
                return partial(_read_block, file, offset, len(head))
        return None

    def _reserve(self, size: int) -> tuple[IO[bytes] | None, int]:
        with self._lock:
            if self._use_disk and not self._file_size:
                import tempfile

                self._file = tempfile.TemporaryFile()  # noqa: SIM115  (closed when the last task goes)
                disk = os.fstatvfs(self._file.fileno())
                free = disk.f_bavail * disk.f_frsize
                self._disk = int(max(free - _DISK_RESERVE * disk.f_blocks * disk.f_frsize, free / 2))
            self._file_size += size
            return self._file if self._file_size <= self._disk else None, self._file_size - size


def _read_block(file: IO[bytes], offset: int, length: int) -> Block:
    rest, shape, dtype, by_columns = pickle.loads(os.pread(file.fileno(), length, offset))
    matrix = np.empty(shape, dtype)
    os.preadv(file.fileno(), [matrix.reshape(-1).data], offset + length)
    block: Block = replace(rest, values=matrix.T if by_columns else matrix)
    return block
