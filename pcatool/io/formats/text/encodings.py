"""Text as UTF-8, whatever it was saved as."""

import codecs
import io
from typing import IO, Any

import charset_normalizer
import numpy as np

from pcatool.errors import Cure
from pcatool.io.formats.text.cells import TextFaultError
from pcatool.io.storage.origins import Origin

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_SAMPLE = 1 << 18

# Bytes that do not decode go on as invalid UTF-8, to be reported once their line is known.
codecs.register_error("pcatool.mark", lambda error: ("\udcff", getattr(error, "end", 0)))


def encoding_of(origin: Origin) -> str:
    with origin.open() as stream:
        start = stream.read(_ENCODING_SAMPLE)
    # Cut at a line end, and at an even length for UTF-16, so that no character is split.
    whole = (max(start.rfind(b"\n"), start.rfind(b"\r")) + 1) // 2 * 2
    sample = start[: whole or None] if len(start) == _ENCODING_SAMPLE else start
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=np.inf)
    # The library ranks by how much a text looks like prose, which tables do not, so the order is ours.
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")


def require_decodable(data: bytes, encoding: str) -> None:
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        remedies = Cure("if Windows wrote it", encoding="cp1252"), Cure("if another system did", encoding="latin-1")
        raise TextFaultError(error.start, f"bytes that are not {encoding} text", *remedies) from None


class Recoded(io.RawIOBase):
    def __init__(self, stream: IO[bytes], encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, "pcatool.mark", newline="")
        self._spare = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._spare or self._text.read(len(buffer)).encode(errors="surrogateescape")
        count = min(len(data), len(buffer))
        buffer[:count], self._spare = data[:count], data[count:]
        return count
