"""What SPSS, Stata and SAS files declare."""

import datetime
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


def test_a_date_that_starts_late_is_a_label(pca, monkeypatch):
    monkeypatch.setattr("pcatool.io.formats.statistical._FIRST_CELLS", 2)
    values = planted(50, 2)
    frame = pd.DataFrame({"x": values[:, 0], "y": values[:, 1], "seen": [None] * 49 + [datetime.date(2026, 3, 1)]})
    pyreadstat.write_sav(frame, "t.sav")
    result = pca("fit", "t.sav")
    assert result.rows[-1][0] == "2026-03-01"
    close(components(result.table), full_svd(values).scores)


def test_a_transport_file_cut_between_records(pca):
    pyreadstat.write_xport(pd.DataFrame(np.arange(90.0).reshape(30, 3) ** 2, columns=[*"abc"]), "t.xpt")
    assert "cut off" in pca.error("fit", write("t.xpt", Path("t.xpt").read_bytes()[:-80]))
