"""Where an input's bytes come from: a file, a pipe, an object store, or inside a compressed one of those."""

import errno
import io
import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from pcatool.errors import PcaError

_COPY_BYTES = 4 << 20


@contextmanager
def failures_of(name: str, *also: type[Exception]) -> Iterator[None]:
    """Turn a library's complaints while reading `name` into an error that names it."""
    try:
        yield
    except PcaError:
        raise
    except (OSError, EOFError, pa.ArrowException, *also) as error:
        if isinstance(error, OSError) and error.errno:
            hint = "check the path and its permissions" if error.errno in (errno.ENOENT, errno.EACCES) else ""
            raise PcaError(f"{name}: cannot read it: {os.strerror(error.errno).lower()}", hint) from error
        cause = str(error).strip().partition("\n")[0]
        if cause.startswith(("When ", "AWS ", "google::")):  # How the errors of the stores begin.
            raise PcaError(f"{name}: {cause}", "check the credentials, region and endpoint") from error
        hint = "the file is damaged or cut off; copy or export it again"
        raise PcaError(f"{name}: cannot read it: {cause}", hint) from error


class Origin(ABC):
    """Bytes that can be read from their start any number of times."""

    name: str
    size: int | None = None  # As stored, so compressed bytes for a compressed file.
    seekable = False
    repeatable = True
    is_remote = False
    is_live = False  # Whether its lines are answered as they come.
    is_waiting = False  # Whether a live pipe has paused.
    first_stamp: object = None
    path = ""  # Where another machine could open it, if anywhere.

    @abstractmethod
    def open(self) -> IO[bytes]: ...

    def open_for_arrow(self) -> pa.NativeFile:
        raise NotImplementedError

    def stored_position(self, stream: IO[bytes]) -> int:
        """How far `stream` has come, in the units of `size`."""
        return stream.tell()

    def stamp(self) -> object:
        """Something that changes when the bytes do."""
        return None

    def stop_recording(self) -> None:  # noqa: B027
        """Say that the next reading is the last, so a pipe need not keep what it delivers."""

    def with_random_access(self) -> Origin:
        if self.seekable:
            return self
        import shutil
        import tempfile

        self.is_live = self.is_waiting = False
        self.stop_recording()
        copy = tempfile.TemporaryFile()  # noqa: SIM115  (lives as long as the origin)
        with self.open() as stream:
            shutil.copyfileobj(stream, copy, _COPY_BYTES)
        copy.flush()
        return LocalFile(f"/dev/fd/{copy.fileno()}", self.name, copy)


class LocalFile(Origin):
    seekable = True

    def __init__(self, path: str, name: str | None = None, temporary: IO[bytes] | None = None) -> None:
        self._path = os.path.abspath(path)
        self.name = name or path
        self.size = os.stat(path).st_size
        self.first_stamp = self.stamp()
        self._temporary = temporary  # Held so that it stays open.
        if temporary:
            weakref.finalize(self, temporary.close)
        self.path = "" if temporary or self._path.startswith("/dev/") else self._path

    def open(self) -> IO[bytes]:
        stream = open(self._path, "rb")  # noqa: SIM115
        stream.seek(0)
        return stream

    def open_for_arrow(self) -> pa.NativeFile:
        return pa.OSFile(os.fsencode(self._path))

    def stamp(self) -> object:
        status = os.stat(self._path)
        return status.st_ino, status.st_size, status.st_mtime_ns


class HeldBytes(Origin):
    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.size, self._data = name, len(data), data

    def open(self) -> IO[bytes]:
        return io.BytesIO(self._data)


class Pipe(Origin):
    """Records what it delivers, so that the start can be looked at before the real reading."""

    repeatable = False

    def __init__(self, name: str, live: IO[bytes]) -> None:
        import tempfile

        self.name = name
        self._live = live
        self._tape = tempfile.SpooledTemporaryFile(32 << 20)  # noqa: SIM115
        weakref.finalize(self, self._tape.close)
        weakref.finalize(self, live.close)
        self._recording = True
        self._taped = self._delivered = 0

    def open(self) -> IO[bytes]:
        if self._delivered > self._taped:
            raise PcaError(
                f"{self.name} must be read twice, and there was no room for a temporary copy",
                "point TMPDIR at a larger disk, or give the table as a file",
            )
        return io.BufferedReader(_Replay(self))

    def stop_recording(self) -> None:
        self._recording = False

    def read_at(self, position: int, buffer: Any) -> int:
        if position < self._taped:
            self._tape.seek(position)
            return self._tape.readinto(buffer)
        count = os.readv(self._live.fileno(), [buffer])
        self._delivered += count
        if self._recording:
            self._tape.seek(self._taped)
            self._taped += self._tape.write(buffer[:count])
        return count


class _Replay(io.RawIOBase):
    def __init__(self, pipe: Pipe) -> None:
        self._pipe, self._position = pipe, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = self._pipe.read_at(self._position, buffer)
        self._position += count
        return count


def is_pipe(path: str) -> bool:
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path))


def local_origin(path: str, pipe: type[Pipe] = Pipe) -> Origin:
    if path == "-":
        return pipe("standard input", open(0, "rb", buffering=0, closefd=False))
    return pipe(path, open(path, "rb", buffering=0)) if is_pipe(path) else LocalFile(path)
