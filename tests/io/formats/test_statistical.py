"""What SPSS, Stata and SAS files declare."""

import datetime
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.support import A_VALUES, A_VARIANCES, X, Y, close, components, full_svd, planted, variances, write

WORDS = {"y": {1: "never", 5: "always"}}


def test_spss_codes_are_missing_and_labelled_numbers_are_numbers(pca):
    frame = pd.DataFrame({"x": [*X, 99, 1], "y": [*Y, 1, -5]})
    codes = {"x": [99], "y": [{"lo": -9, "hi": -1}]}
    pyreadstat.write_sav(frame, "t.sav", missing_ranges=codes, variable_value_labels=WORDS)
    close(variances(pca, "t.sav"), A_VARIANCES)


def test_stata_codes_are_missing(pca):
    frame = pd.DataFrame({"x": [*X.tolist(), "a"], "y": [*Y.astype(int), 1]})
    pyreadstat.write_dta(frame, "t.dta", missing_user_values={"x": ["a"]}, variable_value_labels=WORDS)
    close(variances(pca, "t.dta"), A_VARIANCES)


@pytest.mark.parametrize("version", [114, 118])
def test_stata_files_of_another_writer(pca, version):
    pd.DataFrame(A_VALUES.astype("i1"), columns=["x", "y"]).to_stata("t.dta", version=version)
    close(variances(pca, "t.dta"), A_VARIANCES)
    write("t.dta", Path("t.dta").read_bytes() * 2)
    assert "more than one table" in pca.error("fit", "t.dta")


def test_a_date_that_starts_late_is_a_label(pca):
    values = planted(50, 2)
    frame = pd.DataFrame({"x": values[:, 0], "y": values[:, 1], "seen": [None] * 49 + [datetime.date(2026, 3, 1)]})
    pyreadstat.write_sav(frame, "t.sav")
    result = pca("fit", "t.sav")
    assert result.rows[-1][0] == "2026-03-01"
    close(components(result.table), full_svd(values).scores)


def test_a_transport_file_cut_between_records(pca):
    pyreadstat.write_xport(pd.DataFrame(np.arange(90.0).reshape(30, 3) ** 2, columns=[*"abc"]), "t.xpt")
    assert "cut off" in pca.error("fit", write("t.xpt", Path("t.xpt").read_bytes()[:-80]))


def declared(name, display_format, values):
    """A table with a first column `WHEN`, which holds these numbers and then missing cells."""
    frame = pd.DataFrame({"WHEN": pd.Series(values, dtype=float).reindex(range(5)), "x": X, "y": Y})
    writer = {"xpt": "xport"}.get(name[2:], name[2:])
    getattr(pyreadstat, f"write_{writer}")(frame, name, variable_format={"WHEN": display_format})
    return name


SPSS_DAY = (datetime.date(2020, 3, 1) - datetime.date(1582, 10, 14)).total_seconds()
SAS_DAY = (datetime.date(2020, 3, 1) - datetime.date(1960, 1, 1)).days


@pytest.mark.parametrize(
    ("name", "display_format", "value", "shown"),
    [
        ("t.dta", "%tdDD/NN/CCYY", SAS_DAY, "2020-03-01"),
        ("t.dta", "%-dM_d,_CY", -1, "1959-12-31"),
        ("t.dta", "%tcCCYY.NN.DD_HH:MM", 1_479_735_722_213, "2006-11-21 13:42:02.213000"),  # From Stata's manual.
        ("t.dta", "%tC", 1_479_735_745_213, "2006-11-21 13:42:02.213000"),
        ("t.dta", "%tcHH:MM", 30 * 3_600_000, "30:00:00"),
        ("t.dta", "%tcHH:MM", 1_479_735_722_213, "2006-11-21 13:42:02.213000"),
        ("t.dta", "%ty", 2020, "2020"),
        ("t.sav", "MOYR8", SPSS_DAY, "2020-03-01"),
        ("t.sav", "QYR8", SPSS_DAY, "2020-03-01"),
        ("t.sav", "DATETIME22.1", SPSS_DAY + 61.5, "2020-03-01 00:01:01.500000"),
        ("t.sav", "TIME5", 30 * 3600, "30:00:00"),
        ("t.sav", "DTIME12", -130 * 3600 - 0.25, "-130:00:00.25"),
        ("t.sav", "WKDAY9", 3, "3"),
        ("t.por", "ADATE10", SPSS_DAY, "2020-03-01"),
        ("t.xpt", "MONYY7.", SAS_DAY, "2020-03-01"),
        ("t.xpt", "YYMM.", SAS_DAY, "2020-03-01"),
        ("t.xpt", "DTDATE9.", SAS_DAY * 86_400, "2020-03-01 00:00:00.000000"),
        ("t.xpt", "TIME12.2", 30 * 3600, "30:00:00"),
    ],
)
def test_the_display_format_says_what_is_a_date(pca, name, display_format, value, shown):
    result = pca("fit", declared(name, display_format, [value] * 4))
    assert [row[0] for row in result.rows[1:]] == [shown] * 4 + [""]
    close(components(result.table), full_svd(A_VALUES).scores)


@pytest.mark.parametrize("display_format", ["%tw", "%tm", "%tq", "%th"])
def test_statas_periods_are_their_first_days(pca, display_format):
    name = declared("t.dta", display_format, [-53, -1, 0, 51, 241])
    assert [row[0] for row in pca("fit", name).rows[1:]] == pd.read_stata(name)["WHEN"].astype(str).tolist()


@pytest.mark.parametrize(("name", "display_format"), [("t.dta", "%td"), ("t.dta", "%tc"), ("t.sav", "DATE11")])
def test_a_date_beyond_the_calendar_is_no_damage(pca, name, display_format):
    declared(name, display_format, [1, 72_850_000, 1e30, -1e30])
    assert "warning" not in pca("fit", name, "-x", "WHEN").err
    assert "outside the years 1 to 9999" in pca("fit", name, "-o", "s.xlsx").err
    close(variances(pca, name), A_VARIANCES)


@pytest.mark.parametrize("writer", [pyreadstat.write_sav, pyreadstat.write_por])
def test_spss_files_are_read_whole_or_refused(pca, writer):
    writer(pd.DataFrame(np.tile(A_VALUES, (20, 1)), columns=["x", "y"]), "t")
    whole = Path("t").read_bytes().replace(b"@(#) SPSS DATA FILE - ht", b"@(#) IBM SPSS STATISTICS")
    close(variances(pca, write("t", whole)), full_svd(np.tile(A_VALUES, (20, 1))).variances)
    assert "more than one table" in pca.error("fit", write("t", whole * 2))
    assert "cut off" in pca.error("fit", write("t", whole[:-96]))


def renamed(name, replacement, count):
    """A table whose last `count` variables have one name, which no writer would give them."""
    others = [f"QQQ{number}" for number in range(count)]
    frame = pd.DataFrame({"X": X, "Y": Y} | {other: X**number for number, other in enumerate(others, 2)})
    getattr(pyreadstat, f"write_{name[2:]}")(frame, name)
    return write(name, re.sub(rb"(?<![=\t])QQQ\d", replacement, Path(name).read_bytes()))


@pytest.mark.parametrize(
    ("name", "replacement", "count", "cause"),
    [
        ("t.dta", bytes(4), 1, "variable 3 has no name"),
        ("t.dta", bytes(4), 2, "have no name"),
        ("t.sav", b"    ", 1, "variable 3 has no name"),
    ],
)
def test_a_nameless_variable(pca, name, replacement, count, cause):
    assert cause in pca.error("fit", renamed(name, replacement, count))


@pytest.mark.filterwarnings("ignore:.*is duplicated")
def test_the_last_variable_of_one_name(pca):
    close(variances(pca, renamed("t.dta", b"same", 3), "-x", "3,4"), full_svd(np.c_[X, Y, X**4]).variances[:2])
