"""Flags that count only in succession."""

import numpy as np

from pcatool.compute.rows import Array


class Runs:
    """Takes the blocks' flags in order, and remembers where the last quiet row was."""

    def __init__(self, length: int) -> None:
        self._length, self._rows, self._last_quiet = length, 0, 0

    def advance(self, flags: Array) -> tuple[Array, Array]:
        """Each row's number, from 1, and whether it ends a run of that length."""
        numbers = self._rows + 1 + np.arange(len(flags))
        last_quiet = np.maximum.accumulate(np.where(flags, self._last_quiet, numbers))
        self._rows, self._last_quiet = self._rows + len(flags), int(last_quiet.max(initial=self._last_quiet))
        return numbers, numbers - last_quiet >= self._length
