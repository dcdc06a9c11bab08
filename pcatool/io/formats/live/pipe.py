"""A pipe that may stay open for ever, such as that of `tail -f`."""

import os
import select
import time
from typing import IO, Any

from pcatool.io.storage.origins import Pipe

_PATIENCE = 0.1  # Seconds that one reading waits in all, once it has something.
_STEP = 1 << 18


class LivePipe(Pipe):
    """To those who open it, it ends at its first pause. Only the last reading, by `arrivals`, goes on from there."""

    is_live = True

    def __init__(self, name: str, live: IO[bytes]) -> None:
        super().__init__(name, live)
        self.has_ended = self._is_followed = False
        self._shown = 0  # The tape up to here: whole lines, unless they are very long.
        self._may_pause = False
        self._position = 0

    @property
    def is_due(self) -> bool:
        """Whether the reading that now begins is the last."""
        return self.is_live and not (self._recording or self._is_followed)

    def stored_position(self, stream: IO[bytes]) -> int:
        return self._delivered if self._is_followed else stream.tell()

    def resume(self) -> None:
        """Let it go on to the pause after its next line."""
        self.is_waiting = self._may_pause = False

    def read_at(self, position: int, buffer: Any) -> int:
        while self.is_live and position >= self._shown and not (self.is_waiting or self.has_ended or self._is_followed):
            self._record()
        if self.is_live and not self.has_ended:
            buffer = memoryview(buffer)[: max(self._shown - position, 0)]
        return super().read_at(position, buffer) if len(buffer) else 0

    def _record(self) -> None:
        data = self._gather(_STEP, self._may_pause)
        if not self._taped and b"\0" in data:  # No lines of UTF-8.
            self.is_live = False
        self._tape.seek(self._taped)
        self._taped += self._tape.write(data)
        if end := data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1:
            self._shown, self._may_pause = self._taped - len(data) + end, True
        elif self._taped - self._shown > _STEP:
            self._shown, self._may_pause = self._taped, False
        self.is_waiting &= self._may_pause and self.is_live

    def arrivals(self, size: int, *, has_rows: bool) -> bytes:
        """The next `size` bytes, or fewer at a pause or the end. Unless the caller `has_rows`, it waits for some."""
        self._is_followed = True
        self._tape.seek(self._position)
        data = self._tape.read(size)
        self._position += len(data)
        self.is_waiting = False
        return data + self._gather(size - len(data), has_rows or bool(data))

    def _gather(self, size: int, may_pause: bool) -> bytes:
        data, done, patience = memoryview(bytearray(size)), 0, _PATIENCE
        while done < size and not self.has_ended:
            began = time.monotonic()
            if not select.select([self._live], [], [], 0)[0]:  # Only true waiting counts, however busy the machine.
                if not select.select([self._live], [], [], max(patience, 0) if may_pause else None)[0]:
                    self.is_waiting = True
                    break
                patience -= (time.monotonic() - began) * may_pause
            count = os.readv(self._live.fileno(), [data[done:]])
            done, may_pause, self.has_ended = done + count, True, not count
        self._delivered += done
        return bytes(data[:done])
