"""Whether a column that holds words is one of text, or of numbers among which some words stand."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.io import arrays
from pcatool.io.notation import PLACEHOLDER, kind_of

MOST_WORDS = 20  # More different words than this are no stand-ins for a missing number.
_PROBED_CELLS = 64


class Mixture(NamedTuple):
    numbers: float
    texts: float
    values: frozenset[str] = frozenset()  # A few of the numbers, and of the texts.
    words: frozenset[str] = frozenset()

    @staticmethod
    def of(cells: Sequence[str], missing: tuple[str, ...], weight: float = 1) -> Mixture:
        values, words = (
            [cell.strip() for cell in cells if kind_of(cell, missing) == kind] for kind in ("number", "text")
        )
        return Mixture(weight * len(values), weight * len(words), _few(values), _few(words))

    @staticmethod
    def estimated(texts: pa.Array, missing: tuple[str, ...]) -> Mixture:
        content, offsets = arrays.text_parts(texts)
        if not (content.size and (content.take(offsets[:-1], mode="clip") <= ord("9")).any()):
            return Mixture(0, len(texts))
        probe = arrays.take(texts, np.arange(0, len(texts), len(texts) // _PROBED_CELLS + 1))
        return Mixture.of([cell or "" for cell in probe.to_pylist()], missing, len(texts) / len(probe))

    def merge(self, other: Mixture) -> Mixture:
        values, words = _few(self.values | other.values), _few(self.words | other.words)
        return Mixture(self.numbers + other.numbers, self.texts + other.texts, values, words)

    @property
    def is_numeric(self) -> bool:
        if self.numbers >= self.texts or all(map(PLACEHOLDER.fullmatch, self.words)):
            return self.numbers > 0
        has_decimals = any(re.search(r"\d[.,]\d", value) for value in self.values)
        return len(self.values) >= 5 and self.numbers >= self.texts / 20 and (len(self.words) <= 2 or has_decimals)


def _few(cells: Iterable[str]) -> frozenset[str]:
    return frozenset(sorted(set(cells))[: MOST_WORDS + 1])
