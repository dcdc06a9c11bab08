"""Objects that wait in a temporary file that has no name."""

import os
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any

import numpy as np

_DISK_RESERVE = 0.05  # The share of the temporary disk that is left to others.
_LARGE_ARRAY = 1 << 17  # From this size on, it goes to the disk and back without a copy.


class Spool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._size = self._room = 0

    def written[T](self, value: T) -> Callable[[], T] | None:
        """How to read it back, unless the disk has no room."""
        arrays: list[memoryview] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if not (is_small := buffer.raw().nbytes < _LARGE_ARRAY):
                arrays.append(buffer.raw())
            return is_small

        parts = [memoryview(pickle.dumps(value, protocol=5, buffer_callback=stays_inside)), *arrays]
        sizes = [len(part) for part in parts]
        with suppress(OSError):
            file, offset = self._reserve(sum(sizes))
            if file and os.pwritev(file.fileno(), parts, offset) == sum(sizes):
                return partial(_read, file, offset, sizes)
        return None

    def _reserve(self, size: int) -> tuple[IO[bytes] | None, int]:
        with self._lock:
            if not self._file:
                import tempfile

                self._file = tempfile.TemporaryFile()  # noqa: SIM115  (closed when its last reader goes)
                disk = os.fstatvfs(self._file.fileno())
                free = disk.f_bavail * disk.f_frsize
                self._room = int(max(free - _DISK_RESERVE * disk.f_blocks * disk.f_frsize, free / 2))
            self._size += size
            return self._file if self._size <= self._room else None, self._size - size


def _read(file: IO[bytes], offset: int, sizes: list[int]) -> Any:
    head, *arrays = parts = [np.empty(size, np.uint8).data for size in sizes]
    os.preadv(file.fileno(), parts, offset)
    return pickle.loads(head, buffers=arrays)
