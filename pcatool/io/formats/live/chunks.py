"""Cutting a live pipe into chunks: as a file is cut while it flows, and at the last whole row whenever it pauses."""

import codecs
from collections.abc import Iterator
from typing import IO, cast

import numpy as np

from pcatool.io.formats.live.pipe import LivePipe
from pcatool.io.formats.text.cells import Syntax, line_ends, quoted_spans
from pcatool.io.formats.text.chunks import Chunk, cut
from pcatool.io.storage.origins import Origin


def followed(origin: Origin, encoding: str, body: int, size: int, syntax: Syntax) -> Iterator[Chunk] | None:
    """The chunks after the first `body` bytes of text, if this is the last reading of a live pipe."""
    if not (isinstance(origin, LivePipe) and origin.is_due):
        return None
    return _chunks(_Burst(origin, encoding), origin, body, size, syntax)


class _Burst:
    """The text as UTF-8, which seems to end at each pause."""

    def __init__(self, pipe: LivePipe, encoding: str) -> None:
        self._pipe = pipe
        self._decoder = None if encoding == "utf-8" else codecs.getincrementaldecoder(encoding)("pcatool.mark")
        self.restart(b"")

    def restart(self, rest: bytes) -> None:
        self._held, self._has_rows, self._is_over, self.last_byte = rest, False, False, b""

    def read(self, size: int) -> bytes:
        while len(self._held) < size and not self._is_over:
            wanted = size - len(self._held)
            data = self._pipe.arrivals(wanted, has_rows=self._has_rows)
            self._has_rows, self._is_over = True, len(data) < wanted
            if self._decoder:
                data = self._decoder.decode(data).encode(errors="surrogateescape")
            self._held += data
        data, self._held = self._held[:size], self._held[size:]
        self.last_byte = data[-1:] or self.last_byte
        return data


def _chunks(burst: _Burst, pipe: LivePipe, body: int, size: int, syntax: Syntax) -> Iterator[Chunk]:
    burst.read(body)
    number = lines = 0
    while True:
        for chunk in cut(cast(IO[bytes], burst), size, syntax):
            chunk = chunk._replace(number=number + chunk.number, lines_before=lines + chunk.lines_before)
            if not chunk.is_last or chunk.fault or not pipe.is_waiting:
                yield chunk
        if chunk.fault or not pipe.is_waiting:
            return
        # `cut` closes the last line, whose rest may be yet to come.
        data = chunk.data if burst.last_byte == b"\n" and chunk.data != b"\n" else chunk.data[:-1]
        end = _whole_rows(data, syntax)
        yield chunk._replace(data=data[:end] or b"\n", is_last=False, is_awaited=True)
        number = chunk.number + 1
        lines = chunk.lines_before + int(np.count_nonzero(line_ends(data[:end])))
        burst.restart(data[end:])


def _whole_rows(data: bytes, syntax: Syntax) -> int:
    """Their length. A last CR may be half a line end, unless the text has no LF."""
    ends = np.flatnonzero(line_ends(data.removesuffix(b"\r") if b"\n" in data else data))
    opens, closes = quoted_spans(data, syntax)
    ends = ends[np.searchsorted(opens, ends) == np.searchsorted(closes, ends)]
    return int(ends[-1]) + 1 if ends.size else 0
