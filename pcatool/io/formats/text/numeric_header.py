"""Whether a first row of numbers names the columns, as years, doses and wavelengths do."""

import math
import re
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.io.formats.text.dialect import Line
from pcatool.io.notation import DATE, PLACEHOLDER

COLUMN_WORD = re.compile(
    r"(?i)\W*(((sample|subject|gene|row|otu)[ _.]?)?(samples?|names?|id|label|class|group|gene|date|time)"
    r"|country|region|wave ?(length|number))\W*"
)


class Signs(NamedTuple):
    """For each sign of names that a row shows, the chance that a row of data would; 1 where it does not."""

    words: float = 1  # Its first cell does not belong in its column, or it has words where numbers should be.
    whole: float = 1
    years: float = 1
    steps: float = 1  # Equal steps or equal ratios.
    order: float = 1
    size: float = 1  # Far outside the columns' ranges. The first row of a sorted table often is.

    @property
    def suggest_names(self) -> bool:
        return math.prod(self) < 0.04

    @property
    def favour_names(self) -> bool:
        return math.prod(self) < 0.04 * self.size

    @property
    def prove_names(self) -> bool:
        """The numbers must make an axis, and be unlike the data as well."""
        is_axis = (min(self.years * self.words, self.steps) < 0.1 and self.years * self.steps < 1) or self.order < 1e-4
        is_unlike = self.whole < 0.2 or self.size < 1 or self.order < 1e-8
        return self.words == 0 or (is_axis and is_unlike) or (self.words < 0.005 and (is_axis or self.whole < 0.1))


def weigh(line: Line, below: list[Line], numeric: list[int]) -> Signs:
    below = [row for row in below if row.cells != line.cells or line.kinds[0] != "text"]  # Joined files repeat it.
    columns = [at for at in numeric if line.kinds[at : at + 1] == ["number"]]
    cells = np.array([[row.cells[at].strip() for at in columns] for row in [line, *below]], object)
    table = np.vectorize(_value, otypes=[float])(cells)
    top, rest = table[0], table[1:]
    if not below or not columns or len(set(top.tolist())) < len(top):
        return Signs(words=_chance_of_words(line, below, numeric) or 0.005)

    def chance(holds: Array, least: float) -> float:
        """`holds` says of each row whether it shows the sign. Few rows cannot show how rare it is."""
        return max(float(holds[1:].mean()), least) if holds[0] else 1.0

    with np.errstate(all="ignore"):
        steps, length = np.diff(table, axis=1), len(top)
        is_ordered = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
        is_even = _are_equal(steps) | _are_equal(table[:, 1:] / table[:, :-1])
        is_whole = np.vectorize(lambda cell: cell.lstrip("-").isdigit(), otypes=[bool])(cells) | np.isnan(table)
        are_years = ((table >= 1800) & (table <= 2200) & is_whole).all(axis=1) & (np.abs(steps) <= 10).all(axis=1)
        low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        reach = 2 * (high - low) + (0 if len(rest) > 4 else np.abs(high))  # A few rows say little of a range.
    return Signs(
        words=_chance_of_words(line, below, numeric),
        whole=chance(is_whole.all(axis=1), float(np.maximum(is_whole[1:].mean(axis=0), 0.15).prod())),
        years=chance(are_years, 0.02 if length > 1 else 0.2),
        steps=chance(is_ordered & is_even, (1 + len(set(rest.ravel().tolist()))) ** -max(length - 2, 0)),
        order=chance(is_ordered, min(2 / math.factorial(length), 1)),
        size=0.2 if ((top < low - reach) | (top > high + reach)).mean() > 0.5 else 1,
    )


def _chance_of_words(line: Line, below: list[Line], numeric: list[int]) -> float:
    corner = line.corner
    column = [row.corner for row in below]
    if corner in column or not below:
        return 1.0
    if COLUMN_WORD.fullmatch(corner):
        return 0.0
    if not corner:  # Programs leave it blank above the rows' names, numbers or times.
        return 0.004 if 0 not in numeric or _could_name_rows(column) else 0.1
    words = [line.cells[at].strip() for at in numeric if line.kinds[at : at + 1] == ["text"]]
    if not all(map(PLACEHOLDER.fullmatch, words)) or is_out_of_place(line, below):
        return 0.004
    shapes = set(map(_shape, column))
    are_alike = len(shapes) == 1 or (all("9" in shape for shape in shapes) and "9" not in _shape(corner))
    return 0.1 if 0 not in numeric and are_alike and _shape(corner) not in shapes else 1.0


def _could_name_rows(numbers: list[str]) -> bool:
    """Whether they are distinct whole numbers, or run in order as times do."""
    if all(map(str.isdigit, numbers)):
        return len(set(numbers)) == len(numbers)
    steps = np.diff([_value(number) for number in numbers])
    is_ordered = (steps > 0).all() or (steps < 0).all()
    return bool(is_ordered and len(numbers) > 4)  # Fewer are often in order by chance.


def is_out_of_place(line: Line, below: list[Line]) -> bool:
    """Whether its first cell is a caption, or a word above dates."""
    if not below or DATE.match(line.corner) or line.kinds[0] != "text":
        return False
    is_caption = line.corner.endswith(":") and not below[0].corner.endswith(":")
    return is_caption or all(DATE.match(row.corner) for row in below[:20])


def _shape(text: str) -> str:
    """Such as Aa9 for Well12."""
    return re.sub(r"[A-Z]+", "A", re.sub(r"[^\W\dA-Z]+", "a", re.sub(r"\d+", "9", text)))


def _are_equal(steps: Array) -> Array:
    return np.asarray(np.isclose(steps, steps[:, :1], rtol=1e-6, atol=0).all(axis=1))


def _value(cell: str) -> float:
    try:
        return float(cell.partition(" ")[0].replace(",", "."))
    except ValueError:
        return np.nan
