"""All the outputs of a run: checked before any reading, and published together or not at all."""

import errno
import fcntl
import os
import stat
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Self

from pcatool.errors import UsageError
from pcatool.io.output.targets import STANDARD_OUTPUT, Target, descriptor_named, target_at, write_failures
from pcatool.io.storage import remote
from pcatool.stopping import on_stop, signals_deferred

if TYPE_CHECKING:
    from pcatool.io.output.parts import StagedFolder

_LOCK_PATIENCE = 5.0  # Another run holds the lock for an instant; `flock DIR pcatool …` holds it for ever.


class Claims:
    def __init__(self, inputs: Sequence[str]) -> None:
        self._inputs = list(inputs)
        self._claimed: dict[object, tuple[str, str]] = {}

    def add(self, option: str, location: str, updates: Collection[str | None] = ()) -> None:
        """`updates` are the inputs that this output may replace."""
        if not location:
            raise UsageError(f"{option} needs a name, and got an empty one", "check the variable that gives it")
        identity = _identity(location, descriptor_named(location))
        if identity is None:
            return
        for path in self._inputs:
            is_same = identity == _identity(path, 0 if path == "-" else None) and not _is_duplex(location)
            if (is_same and path not in updates) or _inside(path, location):
                raise UsageError(f"{option} {location} would overwrite the input {path}", "choose another name")
        for other, (other_option, other_location) in self._claimed.items():
            if other == identity or _inside(location, other_location):
                raise UsageError(
                    f"{option} {location} and {other_option} {other_location} are the same place", "give each its own"
                )
        self._claimed[identity] = option, location


def _identity(location: str, descriptor: int | None) -> object:
    """What two names of one place share; None for /dev/null, which any number may use."""
    if remote.is_remote(location):
        return location.rstrip("/")
    if location == os.devnull:
        return None
    try:
        status = os.stat(location if descriptor is None else descriptor)
    except OSError:
        return os.path.realpath(location)
    return status.st_dev, status.st_ino


def _is_duplex(location: str) -> bool:
    """A terminal or socket can be both input and output."""
    with suppress(OSError):
        mode = os.stat(descriptor_named(location) or location).st_mode
        return stat.S_ISCHR(mode) or stat.S_ISSOCK(mode)
    return False


def _inside(path: str, folder: str) -> bool:
    if not folder.endswith("/"):
        return False
    if remote.is_remote(folder):
        return path.startswith(folder)
    return path != "-" and os.path.realpath(path).startswith(os.path.realpath(folder) + "/")


class Publication:
    def __init__(self, inputs: Sequence[str]) -> None:
        self._claims = Claims(inputs)
        self._targets: list[Target] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(on_stop(self._cleanup.close))
        return self

    def __exit__(self, *failure: object) -> None:
        with signals_deferred():
            self._cleanup.close()

    @property
    def files(self) -> list[str]:
        return [target.name for target in self._targets if target.name != STANDARD_OUTPUT]

    def make_folder(self, path: str) -> None:
        """Folders that are made here go again unless something is published in them."""
        if remote.is_remote(path) or os.path.isdir(path or "."):
            return
        self.make_folder(os.path.dirname(path.rstrip("/")))
        self._cleanup.callback(_remove_if_empty, path)
        with write_failures(path):
            os.makedirs(path, exist_ok=True)

    def add(self, option: str, location: str, updates: Collection[str | None] = ()) -> Target:
        """Outputs are published in the order in which they were added."""
        self._claims.add(option, location, updates)
        self._targets.append(target_at(location, self._cleanup))
        return self._targets[-1]

    def add_folder(self, option: str, location: str, *, of_models: bool = False) -> StagedFolder:
        from pcatool.io.output.parts import MODELS, PARTS, folder_at

        self._claims.add(option, location)
        folder = folder_at(location, self._cleanup, MODELS if of_models else PARTS)
        self._targets.append(folder)
        return folder

    def commit(self, check: Callable[[], None] = lambda: None, announce: Callable[[], None] = lambda: None) -> None:
        """`check` runs when no other run can publish into the same folders. If `announce` fails, all is undone."""
        for target in self._targets:
            with write_failures(target.name):
                target.finish()
        folders = sorted({target.folder for target in self._targets if target.folder})
        with _locked(folders) as descriptors:
            with signals_deferred():
                undo = self._publish(check, descriptors)
            try:
                announce()  # It may wait for a slow reader, so a signal must get through.
            except Exception:
                with signals_deferred():
                    undo.close()
                raise

    def _publish(self, check: Callable[[], None], folders: dict[str, int]) -> ExitStack:
        with ExitStack() as undo:
            for target in self._targets:
                check()  # Each time, since another run may give up on the lock during a slow upload.
                with write_failures(target.name):
                    target.publish()
                undo.callback(_retract, target)
            for folder, descriptor in folders.items():
                with write_failures(folder):
                    _sync_folder(descriptor)
            return undo.pop_all()


def _remove_if_empty(path: str) -> None:
    with suppress(OSError):
        os.rmdir(path)


def _retract(target: Target) -> None:
    with suppress(OSError):
        target.retract()


def _sync_folder(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Not every file system syncs folders.
            raise


@contextmanager
def _locked(folders: Sequence[str]) -> Iterator[dict[str, int]]:
    """Locking the folders themselves keeps two runs apart without leaving a lock file."""
    with ExitStack() as held:
        descriptors = {}
        for folder in folders:
            with suppress(OSError):
                descriptors[folder] = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptors[folder])
                deadline = time.monotonic() + _LOCK_PATIENCE
                while not _try_lock(descriptors[folder]) and time.monotonic() < deadline:
                    time.sleep(0.01)
        yield descriptors


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
