"""Compressed files and zip archives, known by their first bytes."""

import io
import re
from typing import IO, Any

import pyarrow as pa

from pcatool.errors import PcaError
from pcatool.io.origins import Origin, failures_of
from pcatool.wording import listed

_CODECS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d(1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}


def codec_of(start: bytes) -> str | None:
    return next((codec for codec, magic in _CODECS.items() if re.match(magic, start)), None)


def only_member(archive: Origin) -> str | None:
    """The one table in a zip archive, or None if the archive is a workbook."""
    import zipfile

    with failures_of(archive.name, zipfile.BadZipFile), archive.open() as stream:
        names = zipfile.ZipFile(stream).namelist()
    if "content.xml" in names or any(name.startswith("xl/") for name in names):
        return None
    files = [name for name in names if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
    tables = [name for name in files if not re.search(r"(?i)(^|/)(readme|licen[cs]e)[^/]*$", name)] or files
    if len(tables) != 1:
        raise PcaError(
            f"{archive.name}: the archive holds {len(tables)} files, not one table: {listed(tables)}",
            "unpack it and name the files to read",
        )
    return tables[0]


class Unpacked(Origin):
    def __init__(self, packed: Origin, codec: str, member: str = "") -> None:
        self.packed, self.codec, self.member = packed, codec, member
        self.name, self.size = packed.name, packed.size
        self.repeatable, self.path = packed.repeatable, packed.path

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Inflating(self))

    def stored_position(self, stream: Any) -> int:
        return self.packed.stored_position(stream.raw.packed)

    def stop_recording(self) -> None:
        self.packed.stop_recording()


class _Inflating(io.RawIOBase):
    def __init__(self, origin: Unpacked) -> None:
        self.packed = origin.packed.open()
        self._name = origin.name
        # Each library has exceptions of its own for damaged data.
        with failures_of(self._name, Exception):
            self._stream = _decompressor(self.packed, origin.codec, origin.member)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with failures_of(self._name, Exception):
            return int(self._stream.readinto(buffer))

    def close(self) -> None:
        self.packed.close()
        super().close()


def _decompressor(packed: IO[bytes], codec: str, member: str) -> Any:
    if codec == "zip":
        import zipfile

        return zipfile.ZipFile(packed).open(member)
    if codec == "xz":
        import lzma

        return lzma.LZMAFile(packed)
    return pa.CompressedInputStream(packed, "bz2" if codec == "bzip2" else codec)
