"""Text that a spreadsheet would run as a formula gets an apostrophe in CSV, and loses it when read back."""

import pyarrow as pa

from pcatool.io import arrays

# Apostrophes that are there already count too, so that writing and reading are exact inverses.
_FORMULA = r"'*[\t\r]*(=|[-+@][\s\S]*[(|!])"


def guarded(texts: pa.Array) -> tuple[pa.Array, bool]:
    """The texts made safe, and whether any had to change."""
    if not arrays.holds_any(texts, b"=(|!"):
        return texts, False
    risky = arrays.matches(texts, "^" + _FORMULA)
    if not risky.any():
        return texts, False
    return arrays.choose(risky, arrays.joined(["'", texts], ""), texts), True


def unguarded(texts: pa.Array) -> pa.Array:
    if not arrays.holds_any(texts, b"'"):
        return texts
    return arrays.replaced(texts, f"^'({_FORMULA})", r"\1", regex=True)
