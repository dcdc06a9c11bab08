"""Blocks kept for later passes: in memory up to a limit, then in a temporary file that has no name."""

import os
import pickle
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO

import numpy as np

from pcatool.io.stream.blocks import Block, Key, Task
from pcatool.io.stream.decimals import as_wholes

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
        with self._lock:
            self._memory -= block.values.nbytes + sum(label.nbytes for label in block.labels)
            fits = self._memory >= 0
        self._tasks[block.key] = Task(block.key, size, (lambda: block) if fits else self._written(block))

    def _written(self, block: Block) -> Callable[[], Block]:
        matrix, decimals = as_wholes(block.values, block.complete) or (block.values, None)
        by_columns = matrix.flags.f_contiguous
        matrix = np.ascontiguousarray(matrix.T if by_columns else matrix)
        head = pickle.dumps((replace(block, values=np.empty(0)), decimals, matrix.shape, matrix.dtype, by_columns))
        total = len(head) + matrix.nbytes
        file, offset = self._reserve(total)
        if os.pwritev(file.fileno(), [head, matrix.reshape(-1).data], offset) < total:
            raise OSError("the temporary disk is full")
        return partial(_read_block, file, offset, len(head))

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


def _read_block(file: IO[bytes], offset: int, length: int) -> Block:
    rest, decimals, shape, dtype, by_columns = pickle.loads(os.pread(file.fileno(), length, offset))
    matrix = np.empty(shape, dtype)
    os.preadv(file.fileno(), [matrix.reshape(-1).data], offset + length)
    matrix = matrix.T if by_columns else matrix
    block: Block = replace(rest, values=decimals.values(matrix) if decimals else matrix)
    return block
