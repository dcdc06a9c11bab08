"""How a table writes its numbers and its missing cells, and what else people put in a column of numbers."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from typing import Literal

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.settings import Reading

Kind = Literal["number", "missing", "text"]
OTHER_MARK = {".": ",", ",": "."}
SIGNS = "%$€£¥₹₩₽₺₪"
PLAIN_GROUPERS = " '’\u00a0\u202f\u2009"  # These can be nothing but thousands separators.
_MISSING_AMONG_NUMBERS = ("none", "-", "-nan")  # In a label, these name a group as often as not.
_MISSING_WORDS = (*_MISSING_AMONG_NUMBERS, "", "na", "n/a", "nan", "null", "#n/a", "?", ".")
_GROUPED_BY_COMMAS = re.compile(r"\s*[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*")

# These patterns serve Python's regular expressions and Arrow's alike. The first is for lower case.
NUMBER_LIKE = (
    rf"^[<>≤≥~(]? ?[-+−]? ?[{SIGNS}]? *[-+−(]?"
    rf"(([0-9０-９]+|[0-9]{{1,3}}([.,{PLAIN_GROUPERS}][0-9]{{2}})*([.,{PLAIN_GROUPERS}][0-9]{{3}})+)"
    rf"([.,．][0-9０-９]*)?|[.,][0-9]+)(e[-+−]?[0-9]+)?[ {PLAIN_GROUPERS[3:]}]?[{SIGNS}]?[)-]?$"
    r"|^[\[{]+-?[0-9.e+-]+$|^-?[0-9.e+-]+[\]}]+$"  # The ends of a list that was cut at its commas.
    r"|^[-+−]?(inf|infinity|∞)$|^#(div/0!|value!|ref!|num!|name\?|null!|uncalculated!)$"
)
_ENTRY = r"(?:[-+]?[0-9.]+(?:e[-+]?[0-9]+)?|-?inf|nan|null|none|na)"
VECTOR = rf"\[\s*{_ENTRY}(?:(?:\s*,\s*|\s+){_ENTRY})+\s*\]"
IP_ADDRESS = r"^(([01]?\d?\d|2[0-4]\d|25[0-5])\.){3}([01]?\d?\d|2[0-4]\d|25[0-5])$"
# A number or the colon that statistics offices write for none, and then a flag, unit or remark.
SUFFIXED = r"^([-+−]?[0-9.,' ]*[0-9](?:[eE][-+]?\d+)?%?|:)(?: +([^\d\s].*)|([^-+\d\s.,'/:;%eE_|].*|[eE]))$"
MULTIPLIER = r"[kKMB]|bn|mn|mio\.?|(?:thousand|million|billion)s?"
UNIT = (
    r"[%‰°$€£]|units?|°\s*\w+|[Dd]eg\s*\w*|TS|RN|[kMGT]B|(?:(?:[kMGcdmµμunp]?(?:m|g|s|l|L|V|A|W|Hz|Pa|J|N|K|mol|bar|Wh)"
    r"|h|hr|min|sec|in|ft|oz|lbs?|psi|rpm|pp[mb]|dB|kcal|years?|yr|months?|mo|wk|days?|[ap]m|[CF]|EUR|USD|GBP|%|1)"
    r"\^?-?[23²³]?[/·*]?){1,3}"
)
# What laboratories and offices write for a result that they do not have.
PLACEHOLDER = re.compile(
    r"(?i)[(\[]?[<>]?\s*(n[./]?[adq]\.?|b[dq]l|l?lo[dq]|[mr]?dl|trace|pending|not detected|[-–—.:*_?/…]+)[)\]]?"
)
DATE = re.compile(
    r"\s*(\d{1,4}[-/.]\d\d?[-/.]\d|\d{4}([-/]\d\d|[- ]?[QM]\d\d?)\s*$|\d\d?:\d\d|\d\d?[- ][A-Z]\w\w[- ]\d)"
)


@dataclass
class NumberStyle:
    decimal: str = "."
    thousands: str | None = None
    missing: tuple[str, ...] = _MISSING_WORDS
    ignores_suffixes: bool = False
    signs: Mapping[int, str] = field(default_factory=dict)  # The % or currency sign of a column.
    units: Mapping[int, str] = field(default_factory=dict)  # The suffix of a column that is a unit.
    care: int = 0  # Rises once a quicker way has failed. Every way reads a cell alike, so this only saves time.

    @property
    def missing_in_labels(self) -> tuple[str, ...]:
        return self.missing[len(_MISSING_AMONG_NUMBERS) :]

    @property
    def missing_numbers(self) -> list[float]:
        """The --na-value words that are numbers; these match by value, in every format."""
        numbers = []
        for word in self.missing[len(_MISSING_WORDS) :]:
            is_grouped = self.decimal == "." and _GROUPED_BY_COMMAS.fullmatch(word)
            with suppress(ValueError):
                numbers.append(float(word.replace(",", "" if is_grouped else ".").replace("−", "-")))
        return numbers


def missing_labels(texts: pa.Array, style: NumberStyle) -> Array:
    words = arrays.call("utf8_lower", arrays.call("utf8_trim_whitespace", texts))
    if style.missing_numbers:  # A format that stores codes as floats writes 99 as 99.0.
        words = arrays.replaced(words, r"^(-?\d+)\.0+$", r"\1", regex=True)
    is_word = arrays.positions_in(words, arrays.texts_of(style.missing_in_labels)) >= 0
    return np.asarray(is_word | ~arrays.present(texts))


@lru_cache(maxsize=64)
def missing_among(labels: frozenset[str], missing: tuple[str, ...]) -> set[str]:
    """For the few levels that come again in every block."""
    words = list(labels)
    return set(compress(words, missing_labels(arrays.texts_of(words), NumberStyle(missing=missing))))


def as_answer(text: str) -> str:
    """The form in which the words of --levels are compared."""
    return " ".join(text.split()).casefold()


def style_for(reading: Reading) -> NumberStyle:
    """The style in which roles are guessed. Suffixes count as text until then, so that 10 mg can name a group."""
    decimal = reading.decimal or ("," if reading.thousands == "." else ".")
    return NumberStyle(decimal, reading.thousands, missing_words(reading))


def missing_words(reading: Reading) -> tuple[str, ...]:
    return (*_MISSING_WORDS, *(word.strip().lower() for word in reading.na_values))


@lru_cache(maxsize=4096)
def kind_of(cell: str, missing: tuple[str, ...] = _MISSING_WORDS) -> Kind:
    """Whatever the decimal mark. A flagged number counts as one."""
    bare = cell.strip()
    if bare.lower() in missing:
        return "missing"
    if re.fullmatch(r"-?\d+\.?\d*", bare):  # Spares most runs the compiling of the long patterns.
        return "number"
    if not re.search(r"[\d∞#]|inf", bare.lower()) or (re.match(r"[^\W\d]\w*$", bare) and "inf" not in bare.lower()):
        return "text"
    is_number = re.search(NUMBER_LIKE, bare.lower()) and not (bare.endswith(",") or re.match(IP_ADDRESS, bare))
    return "number" if is_number or is_flag(suffix_of(bare)) else "text"


def suffix_of(cell: str) -> str:
    """What follows a number. Letters that touch a whole number, as in 12b, are part of a name unless a unit."""
    found = re.match(SUFFIXED, cell.strip())
    if not found or (found[3] and found[3].isalnum() and found[1].isdigit() and not is_unit(found[3])):
        return ""
    return found[2] or found[3]


def is_unit(word: str) -> bool:
    return re.fullmatch(f"{UNIT}|{MULTIPLIER}", word) is not None


def is_flag(suffix: str) -> bool:
    return re.fullmatch(r"\(?[a-z]{1,2}\)?|\*+|†", suffix) is not None and not is_unit(suffix)
