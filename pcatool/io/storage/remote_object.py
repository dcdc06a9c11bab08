"""Reading an object in a store, where every request is a wait: few are made, and several at once."""

import errno
import io
from collections import deque
from concurrent.futures import Future
from functools import lru_cache
from typing import IO, Any

import pyarrow as pa

from pcatool.io.storage.origins import Origin
from pcatool.io.storage.remote import requests, resolve

_RANGES_AT_ONCE = 4
_SMALLEST_RANGE, _LARGEST_RANGE = 1 << 18, 8 << 20
_SMALL_OBJECT = 1 << 20  # Fetching less than the whole would only take longer.


class RemoteObject(Origin):
    seekable = is_remote = True
    size: int

    def __init__(self, location: str) -> None:
        self.name = self.path = location
        self.size, _ = self.first_stamp = self.stamp()

    def stamp(self) -> tuple[int, int]:
        system, path = resolve(self.path)
        info = system.get_file_info(path)
        if not info.is_file:
            raise FileNotFoundError(errno.ENOENT, "")
        return info.size, info.mtime_ns

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_ReadAhead(self))

    def open_for_arrow(self) -> pa.NativeFile:
        return pa.BufferReader(_head(self)) if self.size <= _SMALL_OBJECT else _opened(self.path)


def _opened(location: str) -> pa.NativeFile:
    system, path = resolve(location)
    return system.open_input_file(path)


@lru_cache(maxsize=24)
def _head(origin: RemoteObject) -> bytes:
    """The first bytes, which are looked at several times before the real reading."""
    with _opened(origin.path) as file:
        return bytes(file.read_at(origin.size if origin.size <= _SMALL_OBJECT else _SMALLEST_RANGE, 0))


class _ReadAhead(io.RawIOBase):
    """The longer it has been read in order, the more it asks for in advance."""

    def __init__(self, origin: RemoteObject) -> None:
        self._origin = origin
        self._file: pa.NativeFile = None
        self._coming: deque[Future[bytes]] = deque()
        self._at_hand = memoryview(_head(origin))
        self._position = self._run_start = 0
        self._asked_to = len(self._at_hand)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = max(offset + (0, self._position, self._origin.size)[whence], 0)
        if self._position <= position <= self._position + len(self._at_hand):
            self._at_hand = self._at_hand[position - self._position :]
        else:
            self._at_hand = memoryview(b"")
            self._run_start = position
            self._asked_to = position
            self._coming.clear()
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if not self._at_hand and self._position < self._origin.size:
            self._ask_ahead(len(buffer))
            self._at_hand = memoryview(self._coming.popleft().result())
        count = min(len(buffer), len(self._at_hand))
        memoryview(buffer).cast("B")[:count], self._at_hand = self._at_hand[:count], self._at_hand[count:]
        self._position += count
        return count

    def _ask_ahead(self, wanted: int) -> None:
        self._file = self._file or _opened(self._origin.path)
        run = self._position - self._run_start
        length = min(max(run, wanted, _SMALLEST_RANGE), _LARGEST_RANGE)
        while len(self._coming) < min(1 + run // _SMALL_OBJECT, _RANGES_AT_ONCE) and self._asked_to < self._origin.size:
            # Objects are stored in parts, and a range that crosses from one to the next costs both.
            count = min(length, _LARGEST_RANGE - self._asked_to % _LARGEST_RANGE)
            self._coming.append(requests().submit(self._file.read_at, count, self._asked_to))
            self._asked_to += count
