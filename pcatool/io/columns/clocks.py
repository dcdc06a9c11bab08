"""Which labels tell a table's time."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import Cure, PcaError
from pcatool.io.notation import NumberStyle
from pcatool.io.times import Calendar, calendar_of
from pcatool.records import Column, Reason
from pcatool.wording import column_name, quoted

LabelCells = Callable[[str], Iterable[pa.Array]]  # Those of a label, some rows at a time.

_YEAR = r"(\w+[ _.])?(year|yr|jahr)"
_PARTS = ("quarter", "month", "week", "day", "hour", "minute", "second")
_TIME = r"t|(\w+[ _.])?(date|time|period|timestamp|datetime|epoch)([ _.]?(stamp|period|m?s))?"
_WITHOUT_MEANING = ("row names", "counts the rows", "sample names", Reason.STORED_INDEX)
_MOST_LOOKED_AT = 30


class Clock(NamedTuple):
    name: str
    calendar: Calendar


def is_year_name(name: str) -> bool:
    return re.fullmatch(_YEAR, name.strip().lower()) is not None


def is_time_name(name: str) -> bool:
    return re.fullmatch("|".join([_YEAR, _TIME, *_PARTS]), name.strip().lower()) is not None


def may_tell_time(label: Column, calendar: Calendar) -> bool:
    """Numbers do only by their column's name, or in the place of the rows' names."""
    if not calendar.is_numeric or is_time_name(label.name) or label.reason == Reason.DATES:
        return True
    return label.reason in _WITHOUT_MEANING and calendar.notation in ("years", "%Y%m", "%Y%m%d")


def named_clock(table: str, name: str, cells: LabelCells, style: NumberStyle) -> Clock:
    if (calendar := calendar_of(cells(name), style)) is None:
        cause = f"{table}: {quoted(column_name(name))} holds neither numbers nor dates in one clear notation"
        raise PcaError(cause, "write dates as 2024-01-31", "--time none takes the rows in the order that they have")
    return Clock(name, calendar)


def clocks_among(table: str, labels: Sequence[Column], cells: LabelCells, style: NumberStyle) -> list[Clock]:
    """Those that tell the time together, the coarsest first: a date and a time of day, or a year and a month."""
    dates, years, parts = list[Clock](), list[Clock](), dict[str, Clock]()
    for label in labels[:_MOST_LOOKED_AT]:
        name = label.name.strip().lower()
        if label.reason == Reason.DATES:
            clock = named_clock(table, label.name, cells, style)
        elif calendar := calendar_of(cells(label.name), style):
            clock = Clock(label.name, calendar)
        else:
            continue
        if not may_tell_time(label, clock.calendar):
            continue
        if clock.calendar.kind == "date":
            dates.append(clock)
        elif is_year_name(name) or (clock.calendar.kind == "year" and not is_time_name(name)):
            years.append(clock)
        elif is_time_name(name) or clock.calendar.kind == "clock":
            parts.setdefault(name if name in _PARTS else "time", clock)
    if "month" in parts:  # Weeks cut across months.
        parts.pop("week", None)
    if dates:
        _require_agreement(table, dates, cells, style)
    coarsest = (dates or years)[:1]
    finer = ["time"]  # Days or hours alone begin again and again.
    if coarsest:
        finer = [*(_PARTS[_PARTS.index("hour") :] if dates else _PARTS), "time"]
    return coarsest + [parts[name] for name in finer if name in parts]


def _require_agreement(table: str, dates: Sequence[Clock], cells: LabelCells, style: NumberStyle) -> None:
    def directions(clock: Clock) -> Array:
        return np.sign(np.diff(clock.calendar.times(next(iter(cells(clock.name))), style)[0]))

    first, *others = dates
    for other in others:
        if not np.array_equal(directions(first), directions(other), equal_nan=True):
            cause = f"{table}: {quoted(first.name)} and {quoted(other.name)} both hold dates, in different orders"
            by_order = sorted(dates, key=lambda clock: -abs(np.nansum(directions(clock))))
            raise PcaError(cause, *(Cure(f"to follow {clock.name}", time=[clock.name]) for clock in by_order))
