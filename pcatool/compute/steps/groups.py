"""A label or categorical column, as the mathematics sees it."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array

MISSING, UNSEEN = -1, -2


class Groups(NamedTuple):
    codes: Array  # For each row, a position in `levels`, or MISSING.
    levels: Sequence[str]

    def among(self, known: Sequence[str]) -> Array:
        """The codes as positions in `known`, or MISSING or UNSEEN."""
        position = {level_key(level): at for at, level in enumerate(known)}
        return np.array([*(position.get(level_key(level), UNSEEN) for level in self.levels), MISSING]).take(self.codes)


GroupsByName = Mapping[str, Groups]


@lru_cache(maxsize=1 << 14)
def level_key(level: str) -> str:
    """Formats and programs differ in how they write truths and whole numbers."""
    return level.lower() if level.lower() in ("true", "false") else re.sub(r"^(-?\d+)\.0+$", r"\1", level)


def in_order(levels: Sequence[str] | set[str]) -> tuple[str, ...]:
    """Each once, with 2 before 10."""
    spelled = {level_key(level): level for level in sorted(levels, reverse=True)}.values()
    return tuple(sorted(spelled, key=natural_key))


def natural_key(text: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda run: run[0].zfill(20), text), text
