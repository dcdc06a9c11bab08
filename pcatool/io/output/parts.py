"""A folder of numbered parts or of models, marked complete by a file called _SUCCESS. Hidden files in it are kept."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import filterfalse
from typing import NamedTuple, get_args

from pcatool.errors import PcaError
from pcatool.io.output.serialiser import Serialised, Serialiser
from pcatool.io.output.targets import Target, hidden_beside, require_bucket, target_at, write_failures
from pcatool.io.storage import remote
from pcatool.io.table import Key
from pcatool.settings import TableFormat

MARKER = "_SUCCESS"
PARTS = re.compile(rf"part-\d{{5,}}\.({'|'.join(get_args(TableFormat))})|{MARKER}")
MODELS = re.compile(rf"[^.][^=]*=[^=]*\.json|{MARKER}")


class PartWriter(NamedTuple):
    """What a worker needs in order to write a partition's rows."""

    staging: str
    serialiser: Serialiser

    def write(self, key: Key, blocks: Iterable[Serialised]) -> tuple[str, list[str]]:
        """The part's name, and warnings."""
        name = f"part-{key.file:05}-{key.partition:07}.{self.serialiser.format.name}"
        with staged_in(self.staging, name) as target:
            warnings = self.serialiser.write(target, blocks)
        return name, warnings


@contextmanager
def staged_in(staging: str, name: str) -> Iterator[Target]:
    with ExitStack() as cleanup, write_failures(staging):
        target = target_at(f"{staging}/{name}", cleanup)
        yield target
        target.finish()
        target.publish()


def folder_at(location: str, cleanup: ExitStack, ours: re.Pattern[str]) -> StagedFolder:
    """`ours` are the names of the files that it may replace."""
    with write_failures(location):
        return (_RemoteFolder if remote.is_remote(location) else _LocalFolder)(location, cleanup, ours)


class StagedFolder(Target):
    staging: str

    def __init__(self, name: str, cleanup: ExitStack, ours: re.Pattern[str], present: Iterable[str]) -> None:
        super().__init__(name, cleanup)
        self._ours = ours
        self.parts: list[str] = []
        if foreign := sorted(entry for entry in present if not (self._ours.fullmatch(entry) or entry.startswith("."))):
            raise PcaError(
                f"{name} holds {foreign[0]}, which pcatool did not write and will not replace",
                "name a new folder, or one that holds only what an earlier run wrote",
            )

    def _final_names(self) -> dict[str, str]:
        if self._ours is MODELS:
            return {name: name for name in self.parts}
        return {part: f"part-{number:05}.{part.rpartition('.')[2]}" for number, part in enumerate(self.parts)}


class _LocalFolder(StagedFolder):
    def __init__(self, name: str, cleanup: ExitStack, ours: re.Pattern[str]) -> None:
        self._path = os.path.realpath(name)
        super().__init__(name, cleanup, ours, os.listdir(self._path) if os.path.exists(self._path) else ())
        if os.path.ismount(self._path) or self._path == os.getcwd():
            raise PcaError(
                f"{name}: the folder is replaced as a whole, so it cannot be a mount point or the working directory",
                f"name a folder inside it, as in -o {name}scores/",
            )
        self.folder = os.path.dirname(self._path)
        self.staging, self._ready, self._backup = (hidden_beside(self._path) for _ in range(3))
        self._undo = ExitStack()
        cleanup.callback(shutil.rmtree, self.staging, ignore_errors=True)
        cleanup.callback(_remove_parts, self._ready, ours)
        cleanup.callback(_remove_parts, self._backup, ours)
        os.mkdir(self.staging)

    def finish(self) -> None:
        # Only the parts that were accepted move on: a killed worker may have left others.
        os.mkdir(self._ready)
        with suppress(FileNotFoundError):
            shutil.copymode(self._path, self._ready)
        for part, final in self._final_names().items():
            os.rename(os.path.join(self.staging, part), os.path.join(self._ready, final))
        with open(os.path.join(self._ready, MARKER), "wb") as marker:
            os.fsync(marker.fileno())

    def publish(self) -> None:
        with ExitStack() as undo:

            def move(origin: str, destination: str) -> None:
                os.rename(origin, destination)
                undo.callback(os.rename, destination, origin)

            earlier = []
            with suppress(FileNotFoundError):
                move(self._path, self._backup)
                earlier = os.listdir(self._backup)
            move(self._ready, self._path)
            # Hidden files are the user's, such as a repository, and so are any that came during the run.
            for entry in filterfalse(self._ours.fullmatch, earlier):
                move(os.path.join(self._backup, entry), os.path.join(self._path, entry))
            self._undo = undo.pop_all()

    def retract(self) -> None:
        self._undo.close()


def _remove_parts(folder: str, ours: re.Pattern[str]) -> None:
    """And the folder, unless it holds anything else."""
    with suppress(OSError):
        for entry in filter(ours.fullmatch, os.listdir(folder)):
            os.unlink(os.path.join(folder, entry))
        os.rmdir(folder)


class _RemoteFolder(StagedFolder):
    def __init__(self, name: str, cleanup: ExitStack, ours: re.Pattern[str]) -> None:
        require_bucket(name)
        self.name, (self._system, self._path) = name, remote.resolve(name)
        super().__init__(name, cleanup, ours, self._present())
        self._token = f".staging-{os.urandom(6).hex()}"
        self.staging = f"{name.rstrip('/')}/{self._token}"
        cleanup.callback(self._clear_staging)

    def _present(self) -> list[str]:
        return [found[len(self.name.rstrip("/")) + 1 :] for found in remote.objects_under(self.name)]

    def _clear_staging(self) -> None:
        with suppress(OSError):
            self._system.delete_dir(f"{self._path}/{self._token}")

    def publish(self) -> None:
        # A store cannot swap folders, so the marker goes first and comes back last.
        earlier = set(filter(self._ours.fullmatch, self._present()))
        names = self._final_names()
        if MARKER in earlier:
            self._system.delete_file(f"{self._path}/{MARKER}")
        for part, final in names.items():
            self._system.copy_file(f"{self._path}/{self._token}/{part}", f"{self._path}/{final}")
        for stale in earlier - {MARKER, *names.values()}:
            self._system.delete_file(f"{self._path}/{stale}")
        self._system.open_output_stream(f"{self._path}/{MARKER}").close()
