"""Objects at s3:// and gs:// locations."""

import os
import re
from functools import cache
from typing import IO, Any

import pyarrow as pa

from pcatool.errors import UsageError
from pcatool.io.origins import Origin


def is_remote(location: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", location) is not None


def resolve(location: str) -> tuple[Any, str]:
    """The file system of a location, and the path within it."""
    scheme, _, path = location.partition("://")
    if scheme not in ("s3", "gs"):
        raise UsageError(f"{scheme}:// locations are not supported", "use a path, s3:// or gs://, or pipe the table in")
    if not re.fullmatch(r"[\w.-]+", path.partition("/")[0]) or re.search(r"\?.*=", path):
        # The location is left out of the message because it may hold a secret.
        raise UsageError(
            f"a location must look like {scheme}://bucket/key, with no credentials or settings in it",
            "give those in the usual environment variables",
        )
    return (_s3(path.partition("/")[0]) if scheme == "s3" else _gcs()), path.rstrip("/")


@cache
def _s3(bucket: str) -> Any:
    from pyarrow import fs

    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if not region and not endpoint:
        region = fs.resolve_s3_region(bucket)
    return fs.S3FileSystem(region=region, endpoint_override=endpoint, connect_timeout=10, request_timeout=60)


@cache
def _gcs() -> Any:
    from datetime import timedelta

    from pyarrow import fs

    patience = timedelta(seconds=30)  # The default retries an unreachable service for 15 minutes.
    if emulator := os.environ.get("STORAGE_EMULATOR_HOST"):
        scheme, _, host = emulator.rpartition("://")
        return fs.GcsFileSystem(
            anonymous=True, scheme=scheme or "http", endpoint_override=host, retry_time_limit=patience
        )
    return fs.GcsFileSystem(retry_time_limit=patience)


def kind_of(location: str) -> str:
    """One of "File", "Directory" and "NotFound"."""
    system, path = resolve(location)
    return str(system.get_file_info(path).type.name)


def objects_under(location: str) -> list[str]:
    from pyarrow import fs

    system, path = resolve(location)
    found = system.get_file_info(fs.FileSelector(path, recursive=True, allow_not_found=True))
    return [f"{location.partition('://')[0]}://{info.path}" for info in found if info.is_file]


def upload(local_path: str, location: str) -> None:
    """The object appears whole or not at all: the store joins the parts only when the last has arrived."""
    from pyarrow import fs

    system, path = resolve(location)
    fs.copy_files(local_path, path, source_filesystem=fs.LocalFileSystem(), destination_filesystem=system)


class RemoteObject(Origin):
    seekable = True

    def __init__(self, location: str) -> None:
        self.name = self.path = location
        self.size = self._info().size

    def _info(self) -> Any:
        system, path = resolve(self.name)
        info = system.get_file_info(path)
        if not info.is_file:
            raise FileNotFoundError(2, "")
        return info

    def open(self) -> IO[bytes]:
        stream: IO[bytes] = self.open_for_arrow()
        return stream

    def open_for_arrow(self) -> pa.NativeFile:
        system, path = resolve(self.name)
        return system.open_input_file(path)

    def stamp(self) -> object:
        info = self._info()
        return info.size, info.mtime_ns
