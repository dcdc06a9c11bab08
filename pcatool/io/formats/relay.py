"""Pieces that can only be decoded in order, such as those of a large row group."""

import threading
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Relay(Generic[T]):
    """Workers take turns at one decoder. Each decodes its own piece, and works on it while the next decodes."""

    def __init__(self, pieces: Iterator[T]) -> None:
        self._pieces = enumerate(pieces)
        self._early: dict[int, T] = {}  # Decoded by a worker that overtook theirs.
        self._failure: Exception | None = None
        self._lock = threading.Lock()

    def take(self, turn: int) -> T:
        """Each turn can be taken once."""
        with self._lock:
            while turn not in self._early:
                if self._failure:
                    raise self._failure
                try:
                    self._early.update([next(self._pieces)])
                except StopIteration:  # Let through, it would pass for the end of the table.
                    self._failure = IndexError(f"there is no piece {turn}")
                except Exception as failure:
                    self._failure = failure
            return self._early.pop(turn)
