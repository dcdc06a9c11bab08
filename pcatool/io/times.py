"""Reading a label as points in time."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.notation import NumberStyle, missing_labels

Kind = Literal["date", "year", "clock", "number"]

DAY = 86_400_000  # In milliseconds.
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")
_SHORT_DAYS = ("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%b %d, %Y", "%d%b%Y")
_CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p", "%H.%M.%S")
_MONTHS = ("%Y-%m", "%Y/%m", "%YM%m", "%Ym%m", "%b %Y", "%Y %b", "%b-%Y")
_DATES = (*_MONTHS, *(f"{day} {clock}".strip() for day in _DAYS + _SHORT_DAYS for clock in ("", *_CLOCKS)))
_QUARTER = r"(?i)^(?:(\d{4})[- ]?Q([1-4])|Q([1-4])[- ](\d{4}))$"
_OPENING = r"(?i)^(\d|q\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_ZONE = r"(:\d\d(?:\.\d+)?) ?(Z|UTC|[-+]\d\d:?(\d\d)?)$"
_YEAR_1000 = -970 * 365 * DAY  # An earlier year was written with two digits.
# What a number means, by the range that all of them lie in.
_NUMBERS = {
    "years": (1000, 2300),
    "spreadsheet days": (3e4, 5.5e4),
    "%Y%m": (180001, 219912),
    "%Y%m%d": (18000101, 21991231),
    "seconds": (5e8, 3e9),
    "milliseconds": (5e11, 3e12),
    "numbers": (-np.inf, np.inf),
}


class Calendar(NamedTuple):
    """How a label writes its times."""

    notation: str
    is_sure: bool = True  # Or day and month could change places, which would leave the rows in the same order.

    @property
    def kind(self) -> Kind:
        if self.notation in ("iso clock", *_CLOCKS):
            return "clock"
        kinds: dict[str, Kind] = {"years": "year", "numbers": "number", "%b": "number"}
        return kinds.get(self.notation, "date")

    @property
    def is_numeric(self) -> bool:
        return self.notation in _NUMBERS

    def times(self, cells: pa.Array, style: NumberStyle, *, local: bool = False) -> tuple[Array, Array]:
        """Milliseconds since 1970 with NaN for a gap, and which cells are neither. `local` ones ignore the zone."""
        if pa.types.is_date(cells.type) or (pa.types.is_timestamp(cells.type) and not (local and cells.type.tz)):
            return _milliseconds(cells), np.zeros(len(cells), bool)
        texts = arrays.as_texts(cells)
        if local:
            texts = arrays.replaced(texts, _ZONE, r"\1", regex=True)
        with suppress(pa.ArrowInvalid):
            if not np.isnan(times := _read(texts, self.notation)).any():
                return times, np.zeros(len(cells), bool)
        filled = np.flatnonzero(~missing_labels(texts, style))
        texts = arrays.call("utf8_trim_whitespace", arrays.take(texts, filled))
        if self.is_numeric:
            texts = arrays.replaced(texts, ",", ".")
        times, is_bad = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
        times[filled] = _read_each(texts, self.notation)
        is_bad[filled] = np.isnan(times[filled])
        return times, is_bad


def calendar_of(parts: Iterable[pa.Array], style: NumberStyle) -> Calendar | None:
    """From a label's cells, of which it takes as many parts as it needs. A few may be no times."""
    readings: dict[str, Array] = {}
    for cells in parts:
        texts = arrays.call("utf8_trim_whitespace", arrays.as_texts(cells))
        texts = arrays.take(texts, np.flatnonzero(~missing_labels(texts, style)))
        if not len(texts):
            continue
        notations = list(readings) or _notations_for(texts)
        readings = {notation: Calendar(notation).times(texts, style)[0] for notation in notations}
        failures = {notation: np.isnan(times).mean() for notation, times in readings.items()}
        fewest = min(0.5, *failures.values()) if failures else 0
        readings = {notation: readings[notation] for notation in notations if failures[notation] == fewest}
        if len(readings) < 2:
            break
    if len(readings) < 2:
        return next(map(Calendar, readings), None)
    # Day first or month first: only the steps from row to row can tell.
    first, second, *_ = sorted(readings, key=lambda notation: _unevenness(readings[notation]))
    if np.array_equal(readings[first], readings[second], equal_nan=True):
        return Calendar(first)
    if 2 * _unevenness(readings[first]) < _unevenness(readings[second]):
        return Calendar(first)
    one_way, other_way = (np.sign(np.diff(readings[notation])) for notation in (first, second))
    return Calendar(first, is_sure=False) if np.array_equal(one_way, other_way, equal_nan=True) else None


def _unevenness(times: Array) -> float:
    """The wrong reading turns back, or leaps at the turn of a year or a month."""
    steps = np.diff(times[~np.isnan(times)])
    steps = steps[steps != 0]
    if not steps.size:
        return 1
    turns = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    return float(1000 * turns + np.abs(steps).max() / np.abs(steps).min())


def _notations_for(texts: pa.Array) -> list[str]:
    """Those that fit a cell. The first that is tried may be a slip."""
    tried = dict.fromkeys([len(texts) // 2, 0, len(texts) - 1])
    return next(filter(None, (_notations_fitting(texts, at) for at in tried)), [])


def _notations_fitting(texts: pa.Array, at: int) -> list[str]:
    cell = texts[at : at + 1]
    if arrays.matches(cell, r"^[-+]?[\d.,]*\d(e[-+]?\d+)?$")[0]:
        numbers = Calendar("numbers").times(texts, NumberStyle())[0]
        if not np.isnan(numbers[at]):
            return [_meaning_of(arrays.take(texts, np.flatnonzero(numbers == numbers)), numbers[numbers == numbers])]
    if not arrays.matches(cell, _OPENING)[0]:  # Spares most labels a hundred tries.
        return []
    has_digits = arrays.matches(cell, r"\d\d")[0]
    for family in (["iso"], ["quarters"], ["iso clock"], _DATES, _CLOCKS) if has_digits else [["%b"]]:
        if fitting := [notation for notation in family if not np.isnan(_read_each(cell, notation)[0])]:
            return fitting
    return []


def _meaning_of(texts: pa.Array, numbers: Array) -> str:
    for notation, (least, most) in _NUMBERS.items():
        is_in_range = least <= numbers.min() and numbers.max() <= most
        if is_in_range and not (notation.startswith("%") and np.isnan(_read(texts, notation)).any()):
            break
    return notation


def _read_each(texts: pa.Array, notation: str) -> Array:
    """With NaN for each that fails. Arrow's casts fail as a whole, so halves are tried."""
    with suppress(pa.ArrowInvalid):
        return _read(texts, notation)
    if len(texts) == 1:
        return np.array([np.nan])
    return np.append(*(_read_each(half, notation) for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :])))


def _read(texts: pa.Array, notation: str) -> Array:
    if notation == "iso clock":
        return np.asarray(
            _iso(arrays.joined(["1970-01-01 ", texts], "")) + np.where(arrays.matches(texts, ":"), 0, np.nan)
        )
    if notation == "iso":
        return _iso(texts)
    if notation == "quarters":
        numbers = _floats(arrays.replaced(texts, _QUARTER, r"\1\4\2\3", regex=True))
        years, quarters = np.divmod(np.where(arrays.matches(texts, _QUARTER), numbers, np.nan), 10)
        return _months(12 * years + 3 * (quarters - 1))
    if notation.startswith("%"):
        times = _milliseconds(arrays.timestamps(texts, notation))
        return np.where(times >= _YEAR_1000, times, np.nan)
    numbers = _floats(texts)
    if notation == "years":  # R writes the months of a series as fractions.
        months = np.floor(12 * numbers + 0.01)
        return np.asarray(_months(months) + np.maximum(12 * numbers - months - 0.01, 0) * 28 * DAY)
    if notation == "spreadsheet days":
        return np.asarray((numbers - 25_569) * DAY)
    return numbers * 1000 if notation == "seconds" else numbers


def _iso(texts: pa.Array) -> Array:
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns")):
        with suppress(pa.ArrowInvalid):
            arrays.cast(texts[:1], kind)  # A failure is slow, since Arrow goes on to the end.
            return _milliseconds(arrays.cast(texts, kind))
    return _milliseconds(arrays.cast(texts, pa.timestamp("ns", "UTC")))


def _floats(texts: pa.Array) -> Array:
    return np.where(arrays.present(texts), arrays.to_numpy(arrays.cast(texts, pa.float64())), np.nan)


def _milliseconds(moments: pa.Array) -> Array:
    if pa.types.is_date(moments.type):
        moments = arrays.cast(moments, pa.timestamp("ms"))
    per_millisecond = {"s": 1e-3, "ms": 1, "us": 1e3, "ns": 1e6}[moments.type.unit]
    return np.where(arrays.present(moments), arrays.to_numpy(moments) / per_millisecond, np.nan)


def _months(since_year_0: Array) -> Array:
    months = (np.nan_to_num(since_year_0) - 12 * 1970).astype(np.int64).astype("datetime64[M]")
    return np.where(np.isnan(since_year_0), np.nan, months.astype("datetime64[ms]").astype(np.int64))
