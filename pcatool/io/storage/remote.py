"""The stores behind s3:// and gs:// locations."""

import os
import re
from functools import cache, partial
from typing import IO, TYPE_CHECKING, Any

from pcatool.errors import UsageError

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

_UPLOAD_BYTES, _UPLOADS_AT_ONCE = 10 << 20, 4


def is_remote(location: str) -> bool:
    return "://" in location and re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", location) is not None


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


@cache
def requests() -> ThreadPoolExecutor:
    """Threads that only wait for a store, and so are not counted by --jobs."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(12)


def kind_of(location: str) -> str:
    """One of "File", "Directory" and "NotFound"."""
    system, path = resolve(location)
    return str(system.get_file_info(path).type.name)


def objects_under(location: str) -> list[str]:
    from pyarrow import fs

    system, path = resolve(location)
    found = system.get_file_info(fs.FileSelector(path, recursive=True, allow_not_found=True))
    return [f"{location.partition('://')[0]}://{info.path}" for info in found if info.is_file]


def upload(source: IO[bytes], location: str) -> None:
    """The object appears whole or not at all: the store joins the parts only when the last has arrived."""
    system, path = resolve(location)
    with system.open_output_stream(path, compression=None) as stream:
        for number, data in enumerate(iter(partial(source.read, _UPLOAD_BYTES), b""), 1):
            stream.write(data)
            if not number % _UPLOADS_AT_ONCE:
                stream.flush()  # Arrow would otherwise queue the whole file in memory.
