"""Leaving rows out by their labels: those of --drop-rows, and those that a known program adds."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.formats.known_layouts import UNSAMPLED_ROWS
from pcatool.wording import counted

_MOST_NAMED = 8
NEGATION = "!*"  # A glob that starts so names the rows that stay.


def patterns_in(lists: Sequence[str]) -> tuple[str, ...]:
    """A list is also tried whole, since a name may hold a comma."""
    return tuple(dict.fromkeys(item.strip() for text in lists for item in (text, *text.split(",")) if item.strip()))


def is_textual(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def rows_named(labels: Sequence[pa.Array], patterns: Sequence[str], rows: int) -> Array:
    if patterns:
        staying = [pattern[1:] for pattern in patterns if pattern.startswith(NEGATION)]
        named = _matching(labels, [*patterns, *UNSAMPLED_ROWS], rows)
        return named | ~_matching(labels, staying, rows) if staying and labels else named
    named = np.zeros(rows, bool)
    for label in labels:
        if is_textual(label.type) and _may_be_unsampled(texts := arrays.as_texts(label)):
            named |= arrays.positions_in(texts, arrays.texts_of(UNSAMPLED_ROWS)) >= 0
    return named


def _matching(labels: Sequence[pa.Array], patterns: Sequence[str], rows: int) -> Array:
    """The rows in which any label is one of these names, or fits one of these globs."""
    globs = "|".join(_glob_as_regex(pattern) for pattern in patterns if re.search(r"[*?\[]", pattern))
    found = np.zeros(rows, bool)
    for label in labels:
        texts = arrays.call("utf8_trim_whitespace", arrays.as_texts(label))
        found |= arrays.positions_in(texts, arrays.texts_of(patterns)) >= 0
        if globs:
            found |= arrays.matches(texts, f"(?s)^({globs})$")
    return found


def _may_be_unsampled(texts: pa.Array) -> bool:
    """A look at each text's second letter spares most tables a search."""
    content, offsets = arrays.text_parts(texts)
    seconds = content.take(offsets[:-1] + 1, mode="clip").tobytes() if content.size else b""
    return any(letter in seconds for letter in {ord(name[1]) for name in UNSAMPLED_ROWS})


def _glob_as_regex(glob: str) -> str:
    """What `fnmatch.translate` writes, Arrow cannot read."""

    def translated(piece: re.Match[str]) -> str:
        if members := piece[2]:
            return f"[{'^' if piece[1] else ''}{re.escape(members).replace(re.escape('-'), '-')}]"
        return {"*": ".*", "?": "."}.get(piece[0]) or re.escape(piece[0])

    return re.sub(r"(?s)\[(!?)((?:\w-\w|\w)+)\]|.", translated, glob)


class Dropped(NamedTuple):
    rows: int = 0
    names: tuple[str, ...] = ()  # The first few.
    patterns: frozenset[str] = frozenset()  # Those that matched.
    positions: tuple[int, ...] = ()  # Only for a table in memory, whose own index must lose the same rows.

    @staticmethod
    def of(labels: Sequence[pa.Array], patterns: Sequence[str], dropped: Array) -> Dropped:
        if not dropped.any():
            return Dropped()
        cells = (
            arrays.call("unique", arrays.as_texts(arrays.take(label, np.flatnonzero(dropped)))) for label in labels
        )
        names = dict.fromkeys((name or "").strip() for texts in cells for name in texts.to_pylist())
        found = [
            pattern
            for pattern in (*patterns, *UNSAMPLED_ROWS)
            if pattern in names or pattern.startswith(NEGATION) or any(fnmatchcase(name, pattern) for name in names)
        ]
        return Dropped(int(dropped.sum()), tuple(found)[:_MOST_NAMED], frozenset(found))

    @property
    def notes(self) -> list[str]:
        return [f"{counted(self.rows, 'row')} left out: {', '.join(self.names)}"] if self.rows else []

    def merge(self, other: Dropped) -> Dropped:
        names = tuple(dict.fromkeys(self.names + other.names))[:_MOST_NAMED]
        return Dropped(self.rows + other.rows, names, self.patterns | other.patterns, self.positions + other.positions)
