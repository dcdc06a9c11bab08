"""How a table writes its numbers and its missing cells."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from pcatool.settings import Reading

_MISSING_WORDS = ("", "na", "n/a", "nan", "-nan", "null", "none", "#n/a", "?", ".", "-")
_GROUPED_BY_COMMAS = re.compile(r"\s*[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*")


@dataclass
class NumberStyle:
    decimal: str = "."
    thousands: str | None = None
    missing: tuple[str, ...] = _MISSING_WORDS
    signs: Mapping[int, str] = field(default_factory=dict)  # The % or currency sign of a column.
    care: int = 0  # Rises once a quicker way has failed, which only saves trying it again.


def missing_words(reading: Reading) -> tuple[str, ...]:
    return (*_MISSING_WORDS, *(word.strip().lower() for word in reading.na_values))


def missing_numbers(reading: Reading, style: NumberStyle) -> list[float]:
    """The --na-value words that are numbers; these match by value, in every format."""
    numbers = []
    for word in reading.na_values:
        is_grouped = style.decimal == "." and _GROUPED_BY_COMMAS.fullmatch(word)
        with suppress(ValueError):
            numbers.append(float(word.replace(",", "" if is_grouped else ".").replace("−", "-")))
    return numbers
