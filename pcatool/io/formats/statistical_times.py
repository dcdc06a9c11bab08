"""The dates and times of SPSS, Stata and SAS: plain numbers, whose display format says what they count."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays

_DAY = 86_400
_UNIX_EPOCH, _SAS_EPOCH, _SPSS_EPOCH = np.array(["1970-01-01", "1960-01-01", "1582-10-14"], "datetime64[D]")
_ONE_DAY = np.timedelta64(1, "D")
_CALENDAR = np.array(["0001-01-01", "10000-01-01"], "datetime64[D]")  # Python and spreadsheets have no other years.
_FARTHEST = 1e12  # In seconds, days or months: beyond the calendar, and within what numpy's dates hold.
_LEAP_JUNES = [1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997, 2012, 2015]
_LEAP_DECEMBERS = [*range(1972, 1980), 1987, 1989, 1990, 1995, 1998, 2005, 2008, 2016]


class TimeFormat(NamedTuple):
    pattern: str
    to_arrow: Callable[[Array], pa.Array]  # NaN, and what lies outside the calendar, become nulls.


def _counts(values: Array) -> Array:
    """Whole numbers, with NaN and absurd values far outside the calendar."""
    return np.asarray(np.floor(np.nan_to_num(values, nan=_FARTHEST).clip(-_FARTHEST, _FARTHEST)), np.int64)


def _is_in_calendar(days: Array) -> Array:
    return np.asarray((_CALENDAR[0] <= days) & (days < _CALENDAR[1]))


def _as_dates(days: Array) -> pa.Array:
    return arrays.from_numpy((days - _UNIX_EPOCH).astype(np.int32), _is_in_calendar(days)).view(pa.date32())


def _sas_dates(days: Array) -> pa.Array:
    """Stata's too."""
    return _as_dates(_SAS_EPOCH + _counts(days) * _ONE_DAY)


def _spss_dates(seconds: Array) -> pa.Array:
    return _as_dates(_SPSS_EPOCH + _counts(seconds / _DAY) * _ONE_DAY)


def _stata_months(months_in_each: int, periods: Array) -> pa.Array:
    months = _SAS_EPOCH.astype("datetime64[M]") + _counts(periods) * np.timedelta64(months_in_each, "M")
    return _as_dates(months.astype("datetime64[D]"))


def _stata_weeks(weeks: Array) -> pa.Array:
    """Each year has 52, and the first starts on 1 January."""
    years, weeks_into_year = np.divmod(_counts(weeks), 52)
    new_years = _SAS_EPOCH.astype("datetime64[Y]") + years * np.timedelta64(1, "Y")
    return _as_dates(new_years.astype("datetime64[D]") + 7 * weeks_into_year * _ONE_DAY)


def _moments(epoch: np.datetime64, seconds: Array, per_second: int = 1) -> pa.Array:
    whole = _counts(seconds / per_second)
    is_valid = _is_in_calendar(epoch + whole // _DAY * _ONE_DAY)
    fraction = np.where(is_valid, seconds - whole * per_second, 0) / per_second
    microseconds = whole * 10**6 + np.rint(fraction * 1e6).astype(np.int64)
    moments = epoch + microseconds.astype("timedelta64[us]")
    return arrays.from_numpy(moments.view(np.int64), is_valid).view(pa.timestamp("us"))


def _stata_moments(milliseconds: Array) -> pa.Array:
    return _moments(_SAS_EPOCH, milliseconds, per_second=1000)


def _stata_utc_moments(milliseconds: Array) -> pa.Array:
    """These count the leap seconds, which Arrow's timestamps do not."""
    days_after = [f"{year}-07-01" for year in _LEAP_JUNES] + [f"{year + 1}-01-01" for year in _LEAP_DECEMBERS]
    midnights = (np.sort(np.array(days_after, "datetime64[ms]")) - _SAS_EPOCH).astype(np.int64)
    leaps = midnights + 1000 * np.arange(len(midnights))
    return _stata_moments(milliseconds - 1000 * np.searchsorted(leaps, milliseconds, "right"))


def _durations(seconds: Array) -> pa.Array:
    """As text, since Arrow's times end at 24 hours and its durations are shown in days."""
    is_valid = np.abs(seconds) < _FARTHEST
    texts = arrays.texts_of([_duration(value) for value in seconds[is_valid].tolist()])
    return arrays.take(texts, np.where(is_valid, np.cumsum(is_valid) - 1, -1))


def _duration(seconds: float) -> str:
    minutes, microseconds = divmod(round(abs(seconds) * 1e6), 60 * 10**6)
    sign = "-" if seconds < 0 else ""
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{microseconds / 1e6:09.6f}".rstrip("0").rstrip(".")


def _clock_times(values: Array, per_second: int = 1) -> pa.Array:
    """A format for the time of day also serves for whole timestamps, whose date it hides."""
    seconds = values / per_second
    timestamps = arrays.as_texts(_moments(_SAS_EPOCH, values, per_second))
    return arrays.choose(np.abs(seconds) < 366 * _DAY, _durations(seconds), timestamps)


def _as_stored(values: Array) -> pa.Array:
    """Years, weekdays and the days of a business calendar."""
    return arrays.from_numpy(_counts(values), np.abs(values) < _FARTHEST)


# In each list, the first pattern that matches counts.
_STATA = (
    TimeFormat(r"%-?t[cC]([Hh]{2}|MM|mm|SS|ss|\.s+|[AaPp]\.?[Mm]|[-:._+]|!.)+", partial(_clock_times, per_second=1000)),
    TimeFormat(r"%-?tc.*", _stata_moments),
    TimeFormat(r"%-?tC.*", _stata_utc_moments),
    TimeFormat(r"%-?t?d.*", _sas_dates),
    TimeFormat(r"%-?tw.*", _stata_weeks),
    TimeFormat(r"%-?tm.*", partial(_stata_months, 1)),
    TimeFormat(r"%-?tq.*", partial(_stata_months, 3)),
    TimeFormat(r"%-?th.*", partial(_stata_months, 6)),
    TimeFormat(r"%-?t[ybg].*", _as_stored),
)
_SPSS = (
    TimeFormat(r"[AEJS]?DATE|MOYR|QYR|WKYR", _spss_dates),
    TimeFormat(r"DATETIME|YMDHMS", partial(_moments, _SPSS_EPOCH)),
    TimeFormat(r"[DM]?TIME", _durations),
    TimeFormat(r"WKDAY|MONTH", _as_stored),
)
_SAS_LANGUAGE = "(EUR|AFR|CAT|CRO|CSY|DAN|DES|DEU|ENG|ESP|FIN|FRA|FRS|HUN|ITA|MAC|NLD|NOR|POL|PTG|RUS|SLO|SVE)"
_SAS = (
    TimeFormat(
        rf"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC|WEEKV)|NLDATM[A-Z]*|{_SAS_LANGUAGE}DFDT"
        r"|(B|E|IS)8601(D[NTXZ]|LX)",
        partial(_moments, _SAS_EPOCH),
    ),
    TimeFormat(r"TIME|HHMM|HOUR|MMSS", _durations),
    TimeFormat(r"TOD|TIMEAMPM|NLTIME|NLTIMAP|(B|E|IS)8601(T[MXZ]|LZ)", _clock_times),
    TimeFormat(
        r"DATE|DAY|DOWNAME|JULDAY|JULIAN|PDJUL[GI]|MONNAME|MONTH|MONYY|QTRR?|YEAR|YYMON|WEEK(DAY|[UVW])|YYWEEK[UVW]"
        r"|(WEEK|WORD)DAT[EX]|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYQZ|(B|E|IS)8601DA|NLDATE[A-Z]*"
        rf"|MINGUO|NENGO|HDATE|HEBDATE|{_SAS_LANGUAGE}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)",
        _sas_dates,
    ),
)
_FORMATS = {"dta": _STATA, "sav": _SPSS, "por": _SPSS, "sas7bdat": _SAS, "xport": _SAS}


def time_converter(kind: str, declared: str | None) -> Callable[[Array], pa.Array] | None:
    """For a variable of this display format in this kind of file, if it is a date or a time."""
    name = declared or ""
    if kind != "dta":
        name = name.upper().rstrip("0123456789.")  # The width and the decimals.
    return next((known.to_arrow for known in _FORMATS[kind] if re.fullmatch(known.pattern, name)), None)
