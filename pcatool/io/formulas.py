"""Text that a spreadsheet would run as a formula gets an apostrophe in CSV, and loses it when read back."""

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays

# Apostrophes that are there already count too, so that writing and reading are exact inverses.
_FORMULA = r"'*[\t\r]*(=|[-+@][\s\S]*[(|!])"


def _starting_with(texts: pa.Array, characters: bytes) -> Array:
    data, offsets = arrays.text_parts(texts)
    wanted = np.zeros(256, bool)
    wanted[list(characters)] = True
    return wanted[data.take(offsets[:-1], mode="clip")] if data.size else np.zeros(len(texts), bool)


def guarded(texts: pa.Array) -> tuple[pa.Array, bool]:
    """The texts made safe, and whether any had to change."""
    if not _starting_with(texts, b"'=+-@\t\r").any():
        return texts, False
    risky = arrays.matches(texts, "^" + _FORMULA)
    return arrays.choose(risky, arrays.joined(["'", texts], ""), texts), bool(risky.any())


def unguarded(texts: pa.Array) -> pa.Array:
    if not _starting_with(texts, b"'").any():
        return texts
    return arrays.replaced(texts, f"^'({_FORMULA})", r"\1", regex=True)
