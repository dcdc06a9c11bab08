"""From what the user named (files, globs, folders) to the files to read."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from pcatool.errors import PcaError, UsageError
from pcatool.io import remote
from pcatool.io.origins import Origin, failures_of, local_origin
from pcatool.wording import suggestion

_GLOB = re.compile(r"[*?[]")
# Markers, checksums and notes that lie beside the parts of a table.
_NOT_A_PART = re.compile(r"(^|/)([._]|~\$)|(^|/)(readme|licen[cs]e)[^/]*$|\.(md|json)$", re.IGNORECASE)


class Location(NamedTuple):
    path: str
    partition: tuple[tuple[str, str], ...] = ()  # From folders named key=value.


def origin_at(path: str) -> Origin:
    with failures_of(path):
        if not remote.is_remote(path):
            return local_origin(path)
        from pcatool.io.remote_object import RemoteObject

        return RemoteObject(path)


def expand(inputs: Sequence[str]) -> list[Location]:
    locations = [location for given in inputs for location in _expand_one(given)]
    seen: set[str] = set()
    for location in locations:
        identity = location.path if remote.is_remote(location.path) else os.path.realpath(location.path)
        if identity in seen:
            raise UsageError(f"{location.path} is named twice, so its rows would count twice", "name it once")
        seen.add(identity)
    return locations


def _expand_one(given: str) -> list[Location]:
    with failures_of(given):
        kind = remote.kind_of(given) if remote.is_remote(given) else _local_kind(given)
        if kind == "File":
            return [Location(given)]
        if kind == "Directory":
            root = given.rstrip("/") + "/"
            paths = remote.objects_under(given) if remote.is_remote(given) else _files_under(root)
            paths = [path for path in paths if not _NOT_A_PART.search(path[len(root) :])]
            if not paths:
                raise PcaError(f"{given}: the folder holds no table", "check the path")
            return [Location(path, _partition(path[len(root) :])) for path in sorted(paths, key=_natural)]
        if magic := _GLOB.search(given):
            root = given[: given.rfind("/", 0, magic.start()) + 1]
            if paths := _matching(given, root):
                return [
                    Location(found.path, _partition(found.path[len(root) :]))
                    for path in sorted(paths, key=_natural)
                    for found in ([Location(path)] if remote.is_remote(path) else _expand_one(path))
                ]
            raise PcaError(f"{given}: no file matches", "check the pattern")
    folder, name = os.path.split(given)
    neighbours = os.listdir(folder or ".") if os.access(folder or ".", os.R_OK | os.X_OK) else []
    raise PcaError(f"{given}: no such file", suggestion(name, neighbours) or "check the path")


def _local_kind(path: str) -> str:
    if path == "-":
        return "File"
    return "Directory" if os.path.isdir(path) else "File" if os.path.exists(path) else "NotFound"


def _files_under(root: str) -> list[str]:
    def fail(error: OSError) -> None:
        raise error

    walk = os.walk(root, onerror=fail, followlinks=True)
    return [os.path.join(folder, name) for folder, _, names in walk for name in names]


def _matching(pattern: str, root: str) -> list[str]:
    if remote.is_remote(pattern):
        depth = pattern.count("/")
        paths = [
            path
            for path in remote.objects_under(root)
            if fnmatchcase(path, pattern.replace("**/", "*")) and ("**" in pattern or path.count("/") == depth)
        ]
    else:
        import glob

        paths = glob.glob(pattern, recursive=True)
        paths = [path for path in paths if "**" not in pattern or not os.path.isdir(path)]
    return [path for path in paths if not re.search(r"/(_SUCCESS|_(common_)?metadata)$", path)]


def _natural(path: str) -> list[str | int]:
    """Orders part-2 before part-10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", path))]


def _partition(relative_path: str) -> tuple[tuple[str, str], ...]:
    from urllib.parse import unquote

    pairs = (folder.partition("=") for folder in relative_path.split("/")[:-1])
    return tuple(
        (unquote(key), "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value))
        for key, equals, value in pairs
        if key and equals
    )
