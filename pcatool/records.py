"""Plain records that pass between the layers."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import reduce
from typing import Literal, NamedTuple

from pcatool.errors import Cure

Role = Literal["feature", "label", "ignored"]


class Reason(StrEnum):
    """Those reasons for a column's role that the code acts on. Model files store these words."""

    EMPTY = "empty"
    EXCLUDED = "excluded with -x"
    NOT_TOP = "not among the top features"
    OTHER_KIND = "another kind of feature"
    CHOSEN_LABEL = "--label"
    METADATA = "--metadata"
    WEIGHTS = "weights"
    ANNOTATION = "annotation"
    STORED_INDEX = "stored index"
    CATEGORICAL = "categorical"
    TEXT = "text"
    TRUTHS = "true or false"
    CATEGORY = "category"
    TIME_NAME = "time, by its name"
    WHOLE_NUMBERS = "whole numbers"
    DATES = "date or time"


class Column(NamedTuple):
    name: str
    role: Role
    reason: str


class Notation(NamedTuple):
    """How a text wrote its numbers."""

    delimiter: str
    decimal: str
    thousands: str | None


@dataclass
class Log:
    """A run's warnings, each once, and the options that would settle them."""

    warnings: list[str] = field(default_factory=list)
    cures: list[Cure] = field(default_factory=list)
    tell: Callable[[str], object] | None = None  # How to show one before the run ends.
    told: set[str] = field(default_factory=set)

    def warn(self, text: str, cure: Cure | None = None) -> None:
        text = f"{text}; {cure}" if cure else text
        if text not in self.warnings:
            self.warnings.append(text)
            self.cures += [cure] if cure else []

    def warn_at_once(self, text: str) -> None:
        self.warn(text)
        if self.tell:
            self.tell(text)
            self.told.add(text)

    @property
    def cure(self) -> Cure | None:
        """For all the warnings, if each has one."""
        if not self.cures or len(self.cures) < len(self.warnings):
            return None
        return reduce(Cure.followed_by, self.cures)


def positions_of(names: Sequence[str]) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}


def items_in(lists: Sequence[str], known: Collection[str]) -> list[str]:
    """A known name is one item, whatever commas and spaces it holds. Empty items keep their places."""
    items = (item for text in lists for item in ([text] if text in known else text.split(",")))
    return [item if item in known else item.strip() for item in items]
