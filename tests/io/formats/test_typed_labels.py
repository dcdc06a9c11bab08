"""Values of the types that only some formats have come out as they went in."""

import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import A_VALUES, X, Y, arrow_file, close, components, full_svd, parquet


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow"])
def test_periods_and_categories_of_numbers_are_labels(pca, name):
    months, doses = pd.period_range("2026-01", periods=5, freq="M"), pd.Categorical([10, 50, 10, 200, 50], ordered=True)
    frame = pd.DataFrame({"x": X, "month": months, "dose": doses, "y": Y})
    frame.to_parquet(name) if name == "t.parquet" else arrow_file(pa.table(frame), name)
    scores = pca("fit", name, stdin=b"").table  # In a process that has not imported pandas.
    assert scores.month.tolist() == list(map(str, months)) and scores.dose.tolist() == list(doses)
    close(components(scores), full_svd(A_VALUES).scores)
    pca("fit", name, "-o", "s.parquet")
    assert pd.read_parquet("s.parquet").month.tolist() == list(months)
    assert pca("fit", "s.parquet", stdin=b"").rows[1][:2] == ["2026-01", "10"]
    pca("fit", name, "-o", "s.xlsx")
    assert openpyxl.load_workbook("s.xlsx").active["A2"].value == "2026-01"
    assert pca.json("fit", name, "-c", "x,dose")["features"] == ["x", "dose"]


@pytest.mark.parametrize(
    ("moment", "unit", "noted"),
    [(datetime.datetime(9999, 12, 31), "us", False), (pd.Timestamp("2026-01-02 03:04:05.123456789"), "ns", True)],
)
def test_int96_timestamps(pca, moment, unit, noted):
    options = {"use_deprecated_int96_timestamps": True, "store_schema": noted}
    pca("fit", parquet(options=options, until=pa.array([moment] * 5, pa.timestamp(unit)), x=X, y=Y), "-o", "s.parquet")
    assert pq.read_table("s.parquet")["until"].to_pylist() == [moment] * 5


@pytest.mark.parametrize(("digits", "scale"), [(4, 2), (12, 2), (14, 9), (18, 3), (30, 25)])
def test_a_decimal_is_the_float_that_its_text_is(pca, digits, scale):
    random = np.random.default_rng(digits)
    texts = [f"{''.join(map(str, random.integers(10, size=digits)))}e-{scale}" for _ in range(300)]
    name = parquet(x=pa.array(map(Decimal, texts), pa.decimal128(digits, scale)), y=random.normal(size=300))
    document = pca.json("fit", name, *(f"--na-value={text}" for text in texts[:100]))
    assert document["rows_used"] == sum(text not in texts[:100] for text in texts)


@pytest.mark.parametrize(
    "column",
    [
        pa.array([datetime.date(2026, 1, day) for day in range(1, 6)]),
        pa.array(range(5), pa.timestamp("s", "UTC")),
        pa.array(range(5), pa.duration("s")),
        pa.array(list("abcab")).dictionary_encode(),
        pa.array([b"\xff"] * 5),
        pa.array([{"a": 1}] * 5),
        pa.array([["a"]] * 5),
    ],
    ids=lambda column: str(column.type),
)
def test_a_typed_label_chosen_as_a_feature_is_named(pca, column):
    arguments = "fit", parquet(x=X, y=Y, day=column), "-c", "x,y,day"
    assert 'row 1, column "day"' in pca.error(*arguments)
    close(pca.cured(*arguments)["explained_variance"], full_svd(A_VALUES).variances)
