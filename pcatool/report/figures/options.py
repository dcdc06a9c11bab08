"""What the user asks of a figure."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pcatool.settings import require

MOST_COMPONENTS = 10
MOST_AXES = 6
NONE = "none"  # In place of a label, it turns colours or names off.
_PIXELS_IN = {"px": 1.0, "in": 96.0, "pt": 96 / 72, "cm": 96 / 2.54, "mm": 96 / 25.4}


class Size(NamedTuple):
    width: float
    height: float
    unit: str

    @property
    def pixels(self) -> tuple[float, float]:
        return self.width * _PIXELS_IN[self.unit], self.height * _PIXELS_IN[self.unit]


class Figure(NamedTuple):
    chart: str | None = None  # None for the whole report.
    axes: tuple[int, ...] = ()  # Counted from 0.
    color_by: str | None = None
    shape_by: str | None = None
    name_by: str | None = None
    ellipses: bool = False
    title: str | None = None
    size: Size | None = None
    arrows: Sequence[str] = ()  # Comma lists of features and numeric labels.
    has_reference: bool = False
    is_page: bool = False
    tests_labels: bool = False  # Whether a table of the labels' associations is wanted beside it.

    @property
    def needs_all_labels(self) -> bool:
        return self.tests_labels or bool(self.arrows) or self.chart == "associations"

    def components(self, k: int) -> list[int]:
        """Those that can be drawn: the first few, and any asked for."""
        return sorted({*range(min(k, MOST_COMPONENTS)), *self.axes})

    def labels(self) -> dict[str, str | None]:
        return {"--color-by": self.color_by, "--shape-by": self.shape_by, "--name-by": self.name_by}


def parse_axes(text: str | None) -> tuple[int, ...]:
    if text is None:
        return ()
    found = [re.fullmatch(r"(?i)\s*(?:[PR]C)?([1-9][0-9]{0,8})\s*", part) for part in text.split(",")]
    axes = tuple(int(match[1]) - 1 for match in found if match)
    require(len(set(axes)) == len(found), f"--axes {text}: give different components, counted from 1", "as in 1,3")
    require(len(axes) <= MOST_AXES, f"--axes takes at most {MOST_AXES} components")
    return axes


def parse_size(text: str | None) -> Size | None:
    if text is None:
        return None
    number = r"\s*([0-9]+(?:\.[0-9]+)?)\s*"
    match = re.fullmatch(rf"{number}[x×]{number}({'|'.join(_PIXELS_IN)})", text.lower().strip())
    require(match, f"--size {text}: give a width, a height and a unit", "as in 89x70mm, 4x3in or 800x600px")
    assert match
    size = Size(float(match[1]), float(match[2]), match[3])
    require(
        all(96 <= side <= 4800 for side in size.pixels),
        f"--size {text}: each side must be from 1 to 50 inches (25.4 to 1270 mm, 96 to 4800 px)",
    )
    return size
