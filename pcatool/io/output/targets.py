"""Places to write to. A file is written beside its destination and renamed when all is well."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from pcatool.errors import PcaError
from pcatool.io.storage import remote
from pcatool.stopping import signals_deferred

STANDARD_OUTPUT = "standard output"
_WRITE_BEHIND = 8 << 20


@contextmanager
def write_failures(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = os.strerror(error.errno).lower() if error.errno else str(error).partition("\n")[0]
        hints = {
            errno.EISDIR: "name a file, or use --out-dir",
            errno.ENOENT: "create the folder first",
            errno.ENOSPC: "free some space, and run again",
        }
        hint = hints.get(error.errno or 0, "check the destination and its permissions")
        raise PcaError(f"{name}: cannot write it: {cause}", hint) from error


def hidden_beside(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")


def remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


class Target:
    """Writes straight through, as a pipe or device needs. It is enough of a file for Arrow's writers."""

    folder: str | None = None  # The local folder that publishing changes.
    closed = False
    is_staged = False  # Whether nobody sees it before the end.

    def __init__(self, name: str, cleanup: ExitStack, descriptor: int | None = None) -> None:
        self.name, self.cleanup, self._descriptor = name, cleanup, descriptor
        self._written = 0
        self._abandoned = False
        # Arrow's writers finish their file when they are collected, which would make half look whole.
        cleanup.callback(setattr, self, "_abandoned", True)

    def _open(self, path: str, flags: int = 0) -> int:
        self._descriptor = os.open(path, os.O_WRONLY | flags, 0o666)
        self.cleanup.callback(os.close, self._descriptor)
        return self._descriptor

    def write(self, data: Any) -> None:
        view = memoryview(data).cast("B")
        with write_failures(self.name):
            while view and not self._abandoned:
                # Opening a FIFO waits for its reader, so that is put off until there is something to send.
                descriptor = self._open(self.name) if self._descriptor is None else self._descriptor
                try:
                    count = os.write(descriptor, view)
                except BlockingIOError:
                    import select

                    select.select([], [descriptor], [])
                    continue
                view, self._written = view[count:], self._written + count

    @contextmanager
    def as_file(self) -> Iterator[str]:
        """For a library that writes to a path: what it leaves there is written."""
        import shutil
        import tempfile

        with signals_deferred():
            scratch = self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pcatool-"))
        path = os.path.join(scratch, "output")
        yield path
        with open(path, "rb") as file:
            shutil.copyfileobj(file, self)

    def tell(self) -> int:
        return self._written

    def flush(self) -> None:
        pass

    def finish(self) -> None:
        """Make what was written durable."""

    def publish(self) -> None:
        """Put it in its place."""

    def retract(self) -> None:
        """Undo `publish`, as far as that can be done."""


class StagedFile(Target):
    is_staged = True

    def __init__(self, name: str, cleanup: ExitStack) -> None:
        super().__init__(name, cleanup)
        self._path = os.path.realpath(name)  # Write through a symlink, not over it.
        self.folder = os.path.dirname(self._path)
        self._staged, self._backup = hidden_beside(self._path), hidden_beside(self._path)
        self._sent = 0
        self._existed = True
        cleanup.callback(remove, self._staged)
        cleanup.callback(remove, self._backup)
        self._file = self._open(self._staged, os.O_CREAT | os.O_EXCL)
        with suppress(FileNotFoundError, PermissionError):
            earlier = os.stat(self._path)
            os.fchmod(self._file, stat.S_IMODE(earlier.st_mode))
            os.fchown(self._file, earlier.st_uid if os.geteuid() == 0 else -1, earlier.st_gid)

    def write(self, data: Any) -> None:
        super().write(data)
        if self._written - self._sent >= _WRITE_BEHIND and hasattr(os, "posix_fadvise"):
            # This starts the disk on its work now, so that the final sync finds little left.
            os.posix_fadvise(self._file, self._sent, self._written - self._sent, os.POSIX_FADV_DONTNEED)
            self._sent = self._written

    @contextmanager
    def as_file(self) -> Iterator[str]:
        yield self._staged

    def finish(self) -> None:
        os.fsync(self._file)

    def publish(self) -> None:
        self._existed = os.path.exists(self._path)
        with suppress(OSError):  # Some file systems have no hard links.
            os.link(self._path, self._backup)
        os.replace(self._staged, self._path)

    def retract(self) -> None:
        if not os.path.samestat(os.stat(self._path), os.fstat(self._file)):
            return  # Another run has published since.
        if self._existed:
            os.replace(self._backup, self._path)
        else:
            os.unlink(self._path)


class StagedObject(Target):
    """Arrow cannot call off an upload once it has begun, so the object waits in a local file."""

    is_staged = True

    def __init__(self, name: str, cleanup: ExitStack) -> None:
        import tempfile

        require_bucket(name)
        self._file = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        super().__init__(name, cleanup, self._file.fileno())

    def publish(self) -> None:
        self._file.seek(0)
        remote.upload(self._file, self.name)


def require_bucket(location: str) -> None:
    bucket = "/".join(location.split("/")[:3])
    if remote.kind_of(bucket) == "NotFound":
        raise PcaError(f"{location}: cannot write it: there is no bucket {bucket}", "create it first")


def descriptor_named(location: str) -> int | None:
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", location):
        return int(numbered[1])
    return {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}.get(location)


def target_at(location: str, cleanup: ExitStack) -> Target:
    """Fails now if writing would fail later."""
    with write_failures(location):
        if remote.is_remote(location):
            return StagedObject(location, cleanup)
        if (descriptor := descriptor_named(location)) is not None:
            os.fstat(descriptor)
            return Target(STANDARD_OUTPUT if descriptor == 1 else location, cleanup, descriptor)
        if os.path.isdir(location) or location.endswith("/"):
            raise IsADirectoryError(errno.EISDIR, "")
        if not os.path.exists(location):
            return StagedFile(location, cleanup)
        if not os.access(location, os.W_OK):
            raise PermissionError(errno.EACCES, "")
        return StagedFile(location, cleanup) if os.path.isfile(location) else Target(location, cleanup)
