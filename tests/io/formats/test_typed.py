import datetime
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import (
    A_VALUES,
    A_VARIANCES,
    X,
    Y,
    arrow_file,
    close,
    components,
    full_svd,
    parquet,
    planted,
    save,
    variances,
    write,
)


@pytest.mark.parametrize(
    "x",
    [
        pa.array([Decimal(int(value)) for value in X], pa.decimal128(20, 2)),
        pa.array(X.astype(np.float16)),
        pa.array(X.astype(np.uint8)),
        pa.array([f"{value + 0.5}" for value in X]),
    ],
)
def test_parquet_number_types(pca, x):
    close(variances(pca, parquet(x=x, y=Y)), A_VARIANCES)


@pytest.mark.parametrize("index", [pd.Index([9, 5, 70, 3, 1]), pd.Index([0.5, 0.1, 7, 3, 1], name="depth")])
def test_a_stored_index_is_a_label(pca, index):
    pd.DataFrame({"x": X, "y": Y}, index).to_parquet("t.parquet")
    close(variances(pca, "t.parquet"), A_VARIANCES)


def test_typed_labels_keep_their_types(pca):
    labels = {
        "when": pa.array([datetime.datetime(2026, 1, day) for day in range(1, 6)], pa.timestamp("us", "UTC")),
        "ok": [True, None, False, True, True],
        "kind": pa.array(list("aabba")).dictionary_encode(),
        "more": [{"a": 1, "b": "c"}] * 5,
        "id": [2**60, 1, None, 3, 4],
        "raw": [b"\xff"] * 5,
    }
    name = parquet(**labels, x=X, y=Y)
    pca("fit", name, "-o", "s.parquet")
    assert pq.read_table("s.parquet").select(list(labels)).equals(pq.read_table(name).select(list(labels)))
    assert pca("fit", name).rows[1][1:6] == ["true", "a", "{'a': 1, 'b': 'c'}", str(2**60), "ff"]
    for other in ("s.xlsx", "s.arrow"):
        pca("fit", name, "-o", other)
        assert pca.json("columns", other)["rows_read"] == 5


@pytest.mark.parametrize(("shape", "group"), [((3000, 4), 7), ((3000, 4), 3000), ((300, 600), 300), ((300, 600), 170)])
def test_row_groups_of_any_size(pca, small_blocks, shape, group):
    small_blocks(shape[1] * 40)
    values, ids = planted(*shape), np.arange(shape[0]) + 2**60
    name = parquet(
        options={"row_group_size": group}, id=ids, **{f"v{at}": column for at, column in enumerate(values.T)}
    )
    table = pca("fit", name).table
    close(components(table), full_svd(values).scores[:, :2], 1e-6)
    assert table.id.tolist() == ids.tolist()


def test_damaged_parquet(pca):
    data = Path(
        parquet(options={"write_page_checksum": True, "compression": None}, x=planted(999, 1)[:, 0])
    ).read_bytes()
    assert "damaged or cut off" in pca.error("fit", write("cut.parquet", data[:-30]))
    assert "damaged" in pca.error("fit", write("flipped.parquet", data[:500] + b"\x00\x01" + data[502:]))


@pytest.mark.parametrize("kind", ["parquet", "feather", "stream", "npy", "fortran"])
@pytest.mark.parametrize("piped", [False, True])
def test_binary_formats_by_content(pca, kind, piped):
    table = pa.table({"x": X, "y": Y})
    with open("data", "wb") as file:
        if kind == "parquet":
            pq.write_table(table, file)
        elif kind in ("feather", "stream"):
            with (pa.ipc.new_file if kind == "feather" else pa.ipc.new_stream)(file, table.schema) as writer:
                writer.write_table(table, max_chunksize=2)
        else:
            np.save(file, A_VALUES if kind == "npy" else np.asfortranarray(A_VALUES.astype(">i4")))
    found = variances(pca, stdin=Path("data").read_bytes()) if piped else variances(pca, "data")
    close(found, A_VARIANCES)


def test_npy_that_is_no_matrix(pca):
    np.save("cube.npy", np.zeros((2, 2, 2)))
    np.save("objects.npy", np.array([{}, {}]))
    for name in ("cube.npy", "objects.npy"):
        assert "not a matrix" in pca.error("fit", name)


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.large_list(pa.float32()), pa.list_(pa.float32(), 2)])
def test_vectors_in_and_out(pca, kind):
    name = parquet(id=[5, 6, 7, 8, 9, 10], e=pa.array([*A_VALUES[:2].tolist(), None, *A_VALUES[2:].tolist()], kind))
    pca("fit", name, "--vector-output", "z", "-o", "z.parquet", "--save-model", "m.json")
    scores = pq.read_table("z.parquet")
    assert scores.schema.field("z").type == pa.list_(pa.float32(), 2)
    assert scores.to_pylist()[2] == {"id": 7, "z": None}
    close(scores["z"].drop_null().to_pylist(), full_svd(A_VALUES).scores, 1e-6)
    pca("reconstruct", "z.parquet", "-m", "m.json", "-o", "back.parquet")
    close(pq.read_table("back.parquet")["e"].drop_null().to_pylist(), A_VALUES, 1e-6)


def test_ragged_vectors_name_the_row(pca):
    name = parquet(e=[[1.0, 2, 3], [1.0], [1.0, 2]], x=[1, 5, 2])
    assert 'row 2, column "e": a list of 1' in pca.error("fit", name)
    assert pca.json("fit", name, "-x", "e")["features"] == ["x"]


@pytest.mark.parametrize(
    "name", ["s.csv", "S.TSV", "s.parquet", "s.feather", "s.xlsx", "s.csv.gz", "s.csv.zst", "s.tsv.bz2", "s.csv.xz"]
)
def test_every_output_format_round_trips_exactly(pca, small_blocks, name):
    small_blocks(40)
    source = save("t.csv", planted(60, 3), name=[f"n,{row}" for row in range(60)])
    pca("fit", source, "-o", name, "--save-model", "m.json")
    pca("fit", source, "-o", "plain.csv")
    ours, plain = (pca("reconstruct", scores, "-m", "m.json").table for scores in (name, "plain.csv"))
    pd.testing.assert_frame_equal(ours, plain, rtol=1e-14)
    readers = {".parquet": pd.read_parquet, ".feather": pd.read_feather}
    readers[".xlsx"] = lambda name: pd.read_excel(name, engine="openpyxl")
    if not name.endswith("zst"):
        read = readers.get(
            Path(name).suffix, lambda path: pd.read_csv(path, sep="\t" if "tsv" in name.lower() else ",")
        )
        close(components(read(name)), components("plain.csv"), 1e-15)


@pytest.mark.parametrize("name", ["t.parquet", "t.feather"])
def test_evenly_spaced_ids_in_a_pandas_index_are_kept(pca, small_blocks, name):
    small_blocks(6)
    table = pa.table(pd.DataFrame({"x": X, "y": Y}, pd.RangeIndex(100, 110, 2, name="run")))
    save_table = pq.write_table if name == "t.parquet" else arrow_file
    save_table(table, name)
    scores = pca("fit", name).table
    assert scores.run.tolist() == [100, 102, 104, 106, 108]
    close(components(scores), full_svd(A_VALUES).scores)
    save_table(table.slice(1), name)  # The description of the index no longer fits the rows.
    assert list(pca("fit", name).table) == ["PC1", "PC2"]


@pytest.mark.parametrize("output", ["s.parquet", "s.arrow", "s.csv"])
def test_string_views_and_uuids_are_labels(pca, a_model, output):
    views, ids = pa.array(list("aabba"), pa.string_view()), [uuid.UUID(int=number) for number in range(5)]
    kinds = pa.DictionaryArray.from_arrays(pa.array([0, 0, 2, 2, 0], pa.uint32()), views)
    keys = pa.array([one.bytes for one in ids], pa.uuid())
    name = arrow_file(pa.table({"text": views, "kind": kinds, "key": keys, "x": X * 100, "y": Y}), "t.arrow")
    pca("outliers", name, "-m", a_model, "--only-flagged", "-o", output)
    rows = pca("transform", name, "-m", a_model).rows
    assert rows[3][:3] == ["b", "b", str(ids[2])]
    assert pca.json("columns", output)["rows_read"] == 5


@pytest.mark.parametrize("options", [[], ["--top-features", 2]])
def test_longer_vectors_than_the_models_are_refused(pca, options):
    values = planted(20, 5) * [100, 50, 1, 1, 1]
    pca("fit", parquet(e=values[:, :4].tolist()), *options, "--save-model", "m.json")
    pca("transform", "t.parquet", "-m", "m.json")
    longer = parquet("longer.parquet", e=values.tolist())
    assert "have 5 numbers, and the model's had 4" in pca.error("transform", longer, "-m", "m.json")
    assert "longer lists" in pca.error("transform", "t.parquet", longer, "-m", "m.json")


def test_rows_cannot_be_skipped_in_a_typed_table(pca):
    assert "for text and workbooks" in pca.error("fit", parquet(x=X, y=Y), "--skip-footer", 1, code=2)
