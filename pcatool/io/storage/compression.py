"""Compressed files and zip archives, known by their first bytes."""

import io
import re
from collections.abc import Callable
from typing import IO, TYPE_CHECKING, Any

from pcatool.errors import Cure, PcaError
from pcatool.io.names import named_or_numbered
from pcatool.io.storage.folders import is_part, refuse_zarr, steps_of
from pcatool.io.storage.joined import joined_files
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.wording import listed, quoted

if TYPE_CHECKING:
    from zipfile import ZipInfo

_CODECS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d(1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
_PACKED_BYTES = 1 << 17
_WIDEST_ZSTD_WINDOW = 31  # As `zstd --long=31` writes.


def codec_of(start: bytes) -> str | None:
    return next((codec for codec, magic in _CODECS.items() if re.match(magic, start)), None)


def _members(archive: Origin) -> list[ZipInfo]:
    from zipfile import ZipFile

    with failures_of(archive.name, Exception), archive.open() as stream:
        members = ZipFile(stream).infolist()
    if members and min(member.header_offset for member in members) > 0:
        raise joined_files(archive.name)
    return members


def is_sparse_npz(archive: Origin) -> bool:
    return {member.filename for member in _members(archive)} >= {"format.npy", "shape.npy", "data.npy"}


def only_member(archive: Origin, array: str | None) -> str | None:
    """The one table in a zip archive, or None if the archive is a workbook. `array` names one of an .npz."""
    members = _members(archive)
    names = [member.filename for member in members]
    if "content.xml" in names or any(name.startswith("xl/") for name in names):
        return None
    refuse_zarr(archive.name, names)
    files = [name for name in names if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
    if files and all(name.endswith(".npy") for name in files):
        sizes = {member.filename[:-4]: member.file_size for member in members if member.filename in files}
        return f"{_chosen_array(archive.name, sizes, array)}.npy"
    tables = [name for name in files if all(map(is_part, steps_of(name)))] or files
    if len(tables) != 1:
        raise PcaError(
            f"{archive.name}: the archive holds {len(tables)} files, not one table: {listed(tables)}",
            "unpack it and name the files to read",
        )
    return tables[0]


def _chosen_array(archive: str, sizes: dict[str, int], wanted: str | None) -> str:
    names = list(sizes)
    if wanted is None and len(names) > 1:
        cure = Cure("to read the largest", sheet=max(names, key=sizes.__getitem__))
        raise PcaError(f"{archive} holds {len(names)} arrays: {listed(names)}", cure)
    if (name := named_or_numbered(names, wanted or "1")) is None:
        raise PcaError(f"{archive}: no array is called {quoted(wanted or '')}", f"its arrays are {listed(names)}")
    return name


class Unpacked(Origin):
    def __init__(self, packed: Origin, codec: str, member: str = "") -> None:
        self.packed, self.codec, self.member = packed, codec, member
        packed.is_live = packed.is_waiting = False  # A decompressor would take a pause for damage.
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
    if codec == "gzip":
        from isal import igzip

        return igzip.open(packed)
    if codec == "zstd":
        from compression import zstd

        return zstd.open(packed, options={zstd.DecompressionParameter.window_log_max: _WIDEST_ZSTD_WINDOW})
    if codec == "xz":
        import lzma

        return _Streams(packed, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ))
    import bz2

    return _Streams(packed, bz2.BZ2Decompressor)


class _Streams:
    """Compressed streams in a row. `LZMAFile` and `BZ2File` stop in silence at padding, or at a damaged header."""

    def __init__(self, packed: IO[bytes], decompressor: Callable[[], Any]) -> None:
        self._packed, self._new, self._current = packed, decompressor, decompressor()

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            if self._current.eof:
                if not (packed := self._next_start()):
                    return 0
                self._current = self._new()
            elif not self._current.needs_input:
                packed = b""
            elif not (packed := self._packed.read(_PACKED_BYTES)):
                raise EOFError("it ends inside a compressed stream")
            data = self._current.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _next_start(self) -> bytes:
        start: bytes = self._current.unused_data.lstrip(b"\0")
        while not start and (packed := self._packed.read(_PACKED_BYTES)):
            start = packed.lstrip(b"\0")
        return start
