import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import A_VALUES, A_VARIANCES, X, Y, close, components, full_svd, parquet, save, variances, write


def test_files_are_matched_by_name(pca):
    write("d/part-2.csv", "x,y\n1,2\n2,1\n")
    write("d/part-10.csv", "Y;x\n5;3\n3;4\n1;6\n")
    for given in ("d", "d/*.csv", "**/part*"):
        close(pca("fit", given).table, full_svd(A_VALUES).scores)
    assert 'less.csv lacks the column "y"' in pca.error("fit", "d", write("less.csv", "x\n1\n"))
    assert "more.csv has columns that" in pca.error("fit", "d", write("more.csv", "x,y,z\n1,2,3\n"))
    assert pca.json("fit", "d", "more.csv", "-c", "x,y")["rows_used"] == 6
    assert "twice" in pca.error("fit", "d", "d/part-2.csv", code=2)
    assert "no file matches" in pca.error("fit", "d/*.tsv")


def test_partition_keys_are_labels(pca):
    save("d/year=2025/site=a%20b/0.parquet", A_VALUES[:2])
    save("d/year=2026/site=c/0.parquet", A_VALUES[2:])
    write("d/_SUCCESS", "")
    write("d/year=2026/site=c/.0.parquet.crc", "x")
    table = pca("fit", "d").table
    assert table.year.tolist() == [2025] * 2 + [2026] * 3 and table.site[0] == "a b"
    close(components(table), full_svd(A_VALUES).scores)


DAY = datetime.datetime(2026, 1, 2, 19, 30)


@pytest.mark.parametrize("output", ["s.parquet", "parts/"])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (pa.array([7], pa.int32()), pa.array([2**40]), [7, 2**40]),
        (pa.array([1.5], pa.float32()), pa.array([16777217.25]), [1.5, 16777217.25]),
        (pa.array([2**60 + 1]), pa.array([None], pa.float64()), [2**60 + 1, None]),
        (pa.array([7]), pa.array([0.5]), [7.0, 0.5]),
        (pa.array([-1]), pa.array([2**63], pa.uint64()), ["-1", str(2**63)]),
        (pa.array([7]), pa.array(["007"]), ["7", "007"]),
        (pa.array([True]), pa.array([7]), ["true", "7"]),
        (pa.array([None]), pa.array(["hi"]), [None, "hi"]),
        (pa.array([None], pa.float64()), pa.array(["hi"]), [None, "hi"]),
        (pa.array([DAY], pa.timestamp("ms")), pa.array([DAY], pa.timestamp("ns")), [DAY, DAY]),
        (pa.array([DAY.date()]), pa.array([DAY], pa.timestamp("ms")), ["2026-01-02", "2026-01-02 19:30:00.000"]),
    ],
)
def test_labels_that_differ_in_type_between_files_lose_nothing(pca, a_model, first, second, expected, output):
    names = [parquet(f"{at}.parquet", t=label, x=[1.0], y=[2.0]) for at, label in enumerate([first, second])]
    pca("transform", *names, "-m", a_model, "--label", "t", "-o", output, "--output-format", "parquet")
    assert pq.read_table(output)["t"].to_pylist() == expected


@pytest.mark.parametrize("order", [1, -1])
def test_a_column_that_only_some_files_have_can_be_left_out(pca, order):
    names = [parquet("1.parquet", x=X[:2], y=Y[:2]), parquet("2.parquet", x=X[2:], y=Y[2:], note=list("abc"))][::order]
    assert "-x note" in pca.error("fit", *names)
    for cure in (["-x", "note"], ["-c", "x,y"]):
        close(variances(pca, *names, *cure), A_VARIANCES)
        pca("fit", *names, *cure, "-o", "s.parquet")
    assert "has no column" in pca.error("fit", *names, "-x", "nowhere")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("index", [pd.RangeIndex(3, name="row"), pd.Index([1, 5, 6])])
def test_files_may_differ_in_pandas_row_numbering(pca, index, order):
    pd.DataFrame({"x": X[2:], "y": Y[2:]}, index).to_parquet("2.parquet")
    close(variances(pca, *[parquet(x=X[:2], y=Y[:2]), "2.parquet"][::order]), A_VARIANCES)


def test_an_open_range_leaves_out_what_a_file_only_implies(pca):
    close(variances(pca, str(Path(save("d/year=2025/0.parquet", A_VALUES)).parents[1]), "-c", "1-"), A_VARIANCES)
