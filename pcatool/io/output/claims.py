"""Refusing an output that is also an input, or another output."""

import os
import stat
from collections.abc import Collection, Sequence
from contextlib import suppress

from pcatool.errors import UsageError
from pcatool.io.output.targets import descriptor_named
from pcatool.io.storage import remote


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
