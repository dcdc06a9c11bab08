"""Blocks kept for later passes: in memory up to a limit, then in a temporary file that has no name."""

import os
import pickle
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import IO

import numpy as np

from pcatool.io.blocks import Block, Key, Task

_DISK_RESERVE = 0.05  # The share of the temporary disk that is left to others.


class BlockStore:
    """Keeps every block or none: once one does not fit, the store gives up and the input is read again."""

    def __init__(self, memory: int, *, use_disk: bool) -> None:
        self._memory, self._use_disk = memory, use_disk
        self._tasks: dict[Key, Task] = {}
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._file_size = self._disk = 0
        self.usable = True

    def tasks(self) -> Iterator[Task]:
        return (self._tasks[key] for key in sorted(self._tasks))

    def keeping(self, task: Task) -> Task:
        return task._replace(load=partial(self._load_and_keep, task))

    def _load_and_keep(self, task: Task) -> Block:
        block = task.load()
        if self.usable:
            try:
                self._keep(block, task.size)
            except OSError:
                self.usable = False
        if not self.usable:
            self._tasks.clear()
            self._file = None
        return block

    def _keep(self, block: Block, size: float) -> None:
        held = block.values.nbytes + sum(label.nbytes for label in block.labels)
        with self._lock:
            self._memory -= held
            if self._memory >= 0:
                self._tasks[block.key] = Task(block.key, size, lambda: block)
                return
        by_columns = block.values.flags.f_contiguous
        matrix = np.ascontiguousarray(block.values.T if by_columns else block.values)
        rest = pickle.dumps(replace(block, values=np.empty(0, matrix.dtype)))
        total = len(rest) + matrix.nbytes
        file, offset = self._reserve(total)
        if os.pwritev(file.fileno(), [rest, matrix.reshape(-1).data], offset) < total:
            raise OSError("the temporary disk is full")
        load = partial(_read_block, file, offset, len(rest), matrix.shape, by_columns)
        self._tasks[block.key] = Task(block.key, size, load)

    def _reserve(self, size: int) -> tuple[IO[bytes], int]:
        with self._lock:
            if self._use_disk and self._file is None:
                import tempfile

                self._file = tempfile.TemporaryFile()  # noqa: SIM115  (closed when the last task goes)
                disk = os.fstatvfs(self._file.fileno())
                free = disk.f_bavail * disk.f_frsize
                self._disk = int(max(free - _DISK_RESERVE * disk.f_blocks * disk.f_frsize, free / 2))
            file = self._file
            if file is None or self._file_size + size > self._disk:
                raise OSError("no room for the block")
            self._file_size += size
            return file, self._file_size - size


def _read_block(file: IO[bytes], offset: int, length: int, shape: tuple[int, ...], by_columns: bool) -> Block:
    block: Block = pickle.loads(os.pread(file.fileno(), length, offset))
    matrix = np.empty(shape, block.values.dtype)
    os.preadv(file.fileno(), [matrix.reshape(-1).data], offset + length)
    return replace(block, values=matrix.T if by_columns else matrix)
