"""Reading a label as points in time."""

import re
from datetime import UTC, datetime

import numpy as np

from pcatool.compute.rows import Array
from pcatool.report.row_sample import SampledLabel

_DAYS = ("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y")
_NAMED_DAYS = ("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_MONTHS = ("%Y-%m", "%Y/%m", "%YM%m", "%b %Y", "%B %Y", "%b-%Y")
_DAY = 86_400_000  # In milliseconds.
_ISO, _QUARTERS = "iso", "quarters"
_PATTERNS = (_ISO, _QUARTERS, *_MONTHS, *(day + time for day in _DAYS + _NAMED_DAYS for time in _TIMES))


def times_of(label: SampledLabel) -> Array | None:
    """Milliseconds since 1970, with NaN for a gap; None unless every text is a date, in one clear notation."""
    first = next((text for text in label.texts if text), "")
    if not re.search(r"\d\d", first) or (label.numbers is not None and not label.is_date):
        return None
    readings: list[Array] = []
    for pattern in _PATTERNS:
        try:
            times = np.array([_time(text.strip(), pattern) if text else np.nan for text in label.texts])
        except ValueError:
            continue
        if pattern == _ISO:
            return times
        if not any(np.array_equal(times, other, equal_nan=True) for other in readings):
            readings.append(times)
    if len(readings) > 1:  # Day first or month first: only the order of the rows can tell.
        readings = list(filter(_is_monotonic, readings))
    return readings[0] if len(readings) == 1 else None


def _is_monotonic(times: Array) -> bool:
    directions = set(np.sign(np.diff(times[~np.isnan(times)]))) - {0}
    return len(directions) == 1


def days_spanned(times: Array) -> str:
    first, last = (np.datetime64(int(time // _DAY), "D") for time in (np.nanmin(times), np.nanmax(times)))
    return str(first) if first == last else f"{first} to {last}"


def _time(text: str, pattern: str) -> float:
    if pattern == _QUARTERS and (match := re.fullmatch(r"(\d{4})[- ]?Q([1-4])", text)):
        moment = datetime(int(match[1]), 3 * int(match[2]) - 2, 1)
    else:
        moment = datetime.fromisoformat(text) if pattern == _ISO else datetime.strptime(text, pattern)
    return 1000 * moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
