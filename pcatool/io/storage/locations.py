"""From what the user named (files, globs, folders) to the files to read."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from pcatool.errors import PcaError, UsageError
from pcatool.io.storage import remote
from pcatool.io.storage.folders import (
    Folders,
    companions_of,
    is_litter,
    is_part,
    is_scratch,
    refuse_logged_tables,
    refuse_zarr,
)
from pcatool.io.storage.origins import Origin, Pipe, failures_of, local_origin
from pcatool.wording import suggestion

_GLOB = re.compile(r"[*?[]")


class Location(NamedTuple):
    path: str
    partition: tuple[tuple[str, str], ...] = ()  # From folders named key=value.


def origin_at(path: str, pipe: type[Pipe] = Pipe) -> Origin:
    with failures_of(path):
        if not remote.is_remote(path):
            return local_origin(path, pipe)
        from pcatool.io.storage.remote_object import RemoteObject

        return RemoteObject(path)


def expand(inputs: Sequence[str]) -> list[Location]:
    # The shell may have expanded a glob, and then nobody chose the litter among these names.
    inputs = [given for given in inputs if not is_litter(given)] or inputs
    folders = Folders()
    locations = [location for given in inputs for location in _expand_one(given, folders)]
    locations = _as_samples(locations)
    refuse_logged_tables([location.path for location in locations], folders)
    seen: set[str] = set()
    for location in locations:
        identity = location.path if remote.is_remote(location.path) else os.path.realpath(location.path)
        if identity in seen:
            raise UsageError(f"{location.path} is named twice, so its rows would count twice", "name it once")
        seen.add(identity)
    return locations


def _as_samples(locations: list[Location]) -> list[Location]:
    """A 10x matrix stands for its lists too. Barcodes repeat between samples, so several matrices get a label."""
    lists = {location.path: found for location in locations if (found := companions_of(location.path))}
    listed = {path for pair in lists.values() for path in pair}
    locations = [location for location in locations if location.path not in listed]
    if len(lists) < 2:
        return locations
    start = os.path.commonprefix(list(lists)).rfind("/") + 1  # noqa: RUF071  (they may be in a store)
    names = {path: path[start : path.rindex("matrix.mtx")].strip("/_-.") for path in lists}
    return [Location(path, (("sample", names.get(path, "")), *keys)) for path, keys in locations]


def _expand_one(given: str, folders: Folders) -> list[Location]:
    with failures_of(given):
        kind = "File" if given == "-" else folders.kind_of(given)
        if kind == "File":
            return [Location(given)]
        if kind == "Directory":
            root = given.rstrip("/") + "/"
            if found := _located(_parts_in(root, folders), root):
                return found
            raise PcaError(f"{given}: the folder holds no table", "check the path")
        if magic := _GLOB.search(given):
            root = given[: given.rfind("/", 0, magic.start()) + 1]
            if found := _located(_matching(root, given[len(root) :], folders), root):
                return found
            raise PcaError(f"{given}: no file matches", "check the pattern")
    folder, name = os.path.split(given)
    neighbours = os.listdir(folder or ".") if os.access(folder or ".", os.R_OK | os.X_OK) else []
    raise PcaError(f"{given}: no such file", suggestion(name, neighbours) or "check the path")


def _located(paths: Iterable[str], root: str) -> list[Location]:
    return [Location(path, _partition(path[len(root) :])) for path in sorted(set(paths), key=_natural)]


def _parts_in(folder: str, folders: Folders) -> Iterator[str]:
    entries = folders.entries(folder)
    refuse_zarr(folder.rstrip("/"), entries)
    for entry in filter(is_part, entries):
        yield from _parts_in(folder + entry, folders) if entry.endswith("/") else [folder + entry]


def _matching(folder: str, pattern: str, folders: Folders, *, takes_folders: bool = True) -> Iterator[str]:
    """A folder that matches stands for its parts, except after `**`, which finds those by itself."""
    step, slash, rest = pattern.partition("/")
    if not pattern or (step == "**" and not rest):
        yield from _parts_in(folder, folders)
    elif step in ("", ".", ".."):
        yield from _matching(f"{folder}{step}/", rest, folders, takes_folders=takes_folders)
    elif step == "**":
        yield from _matching(folder, rest, folders, takes_folders=False)
        for entry in folders.entries(folder):
            if entry.endswith("/") and not is_scratch(entry):
                yield from _matching(folder + entry, pattern, folders)
    else:
        for entry in folders.entries(folder):
            # A pattern such as *.tmp asks for what would otherwise be passed over.
            if not fnmatchcase(entry.rstrip("/"), step) or (is_scratch(entry) and not is_scratch(step)):
                continue
            if entry.endswith("/") and (slash or takes_folders):
                yield from _matching(folder + entry, rest, folders, takes_folders=takes_folders)
            elif not entry.endswith("/") and not slash:
                yield folder + entry


def _natural(path: str) -> tuple[list[str | int], str]:
    """Orders part-2 before part-10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", path))], path


def _partition(relative_path: str) -> tuple[tuple[str, str], ...]:
    from urllib.parse import unquote

    pairs = (folder.partition("=") for folder in relative_path.split("/")[:-1])
    return tuple(
        (unquote(key), "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value))
        for key, equals, value in pairs
        if key and equals
    )
