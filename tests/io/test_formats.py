import datetime
import uuid
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import A_VALUES, A_VARIANCES, A, close, components, full_svd, planted, save, write

X, Y = A_VALUES.T


def parquet(name="t.parquet", options=None, **columns):
    pq.write_table(pa.table(columns), name, **(options or {}))
    return name


def arrow_file(table, name):
    with pa.ipc.new_file(name, table.schema) as writer:
        writer.write_table(table)
    return name


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def variances(pca, *arguments, **options):
    return pca.json("fit", *arguments, **options)["explained_variance"]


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


def test_a_workbook_is_searched_for_its_table(pca):
    rows = [
        [None, number, datetime.date(2026, 1, number), *row]
        for number, row in zip([7, 3, 9, 1, 2], A_VALUES.tolist(), strict=True)
    ]
    name = workbook(
        About=[["Notes"], ["version", 3]], Data=[[None, "Survey"], [], [None, "id", "day", "x", "y"], *rows]
    )
    result = pca("fit", name)
    assert result.rows[1][:2] == ["7", "2026-01-07"] and 'sheet "Data"' in result.err
    close(components(result.table), full_svd(A_VALUES).scores)
    close(variances(pca, "--sheet", 2, stdin=Path(name).read_bytes()), A_VARIANCES)
    assert 'did you mean "Data"' in pca.error("fit", name, "--sheet", "Dta")


def test_workbook_doubts_are_errors(pca):
    table = [["x", "y"], *A_VALUES.tolist()]
    assert "--sheet" in pca.error("fit", workbook(One=table, Two=table))
    close(variances(pca, "t.xlsx", "--sheet", "two"), A_VARIANCES)
    formulas = workbook(About=[["Notes"]], One=[["x", "y", "z"], *([*row, "=A2*B2"] for row in table[1:])])
    assert 'line 2, column "z": a formula whose result was never saved' in pca.error("fit", formulas)
    close(variances(pca, formulas, "-x", "z"), A_VARIANCES)
    assert 'line 7, column "y": "#DIV/0!"' in pca.error("fit", workbook(One=[*table, [1, "#DIV/0!"]]))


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
    readers = {".parquet": pd.read_parquet, ".feather": pd.read_feather, ".xlsx": pd.read_excel}
    if not name.endswith("zst"):
        read = readers.get(
            Path(name).suffix, lambda path: pd.read_csv(path, sep="\t" if "tsv" in name.lower() else ",")
        )
        close(components(read(name)), components("plain.csv"), 1e-15)


def test_a_table_larger_than_memory_is_read_from_a_pipe(pca):
    values = planted(150_000, 20).round(2)
    np.savetxt("t.csv", values, fmt="%.2f", delimiter=",", header=",".join("abcdefghijklmnopqrst"), comments="")
    result = pca("fit", "--memory", "16MiB", stdin=Path("t.csv").read_bytes())
    close(result.table, full_svd(values).scores[:, :2])


def test_a_file_is_read_again_when_blocks_cannot_be_stored(pca, small_blocks, monkeypatch):
    small_blocks(4)
    monkeypatch.setattr("os.pwritev", lambda *arguments: 0)  # As on a full disk.
    from pcatool.io.source import Source

    keep = Source.keep_blocks
    monkeypatch.setattr(Source, "keep_blocks", lambda source, share, **options: keep(source, 4e-8, **options))
    close(pca("fit", write("t.csv", A)).table, full_svd(A_VALUES).scores)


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


def test_what_pandas_merges_in_a_workbook_is_read_whole(pca):
    index = pd.MultiIndex.from_arrays([list("aaabb"), list("pqrpq")], names=["site", "plot"])
    values = planted(5, 6)
    pd.DataFrame(values, index, pd.MultiIndex.from_product([["N", "P"], [2018, 2019, 2020]])).to_excel("t.xlsx")
    table = pca("fit", "t.xlsx", "--loadings", "l.csv", "-o", "-").table
    assert list(zip(table.site, table["plot"], strict=True)) == list(index)
    assert pd.read_csv("l.csv").feature[4] == "P 2019"
    close(components(table), full_svd(values).scores[:, :2])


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


@pytest.mark.parametrize("seed", range(12))
def test_blocks_come_back_from_the_disk_exactly(pca, small_blocks, monkeypatch, seed):
    from pcatool.io.source import Source

    random = np.random.default_rng(seed)
    values = (planted(300, 3, seed=seed) * 10.0 ** random.integers(-3, 8)).round(random.integers(3, 9))
    values[random.integers(300, size=4), 0] = [np.nan, 1 / 3, 2**31, 2147.483647]
    small_blocks(30)
    from_memory, keep = pca("fit", save("t.csv", values), "-k", 3).data, Source.keep_blocks
    monkeypatch.setattr(Source, "keep_blocks", lambda source, share, **options: keep(source, 0, **options))
    assert pca("fit", "t.csv", "-k", 3).data == from_memory


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("index", [pd.RangeIndex(3, name="row"), pd.Index([1, 5, 6])])
def test_files_may_differ_in_pandas_row_numbering(pca, index, order):
    pd.DataFrame({"x": X[2:], "y": Y[2:]}, index).to_parquet("2.parquet")
    close(variances(pca, *[parquet(x=X[:2], y=Y[:2]), "2.parquet"][::order]), A_VARIANCES)


def test_an_open_range_leaves_out_what_a_file_only_implies(pca):
    close(variances(pca, str(Path(save("d/year=2025/0.parquet", A_VALUES)).parents[1]), "-c", "1-"), A_VARIANCES)


def test_a_sample_merged_over_two_lines_counts_once(pca):
    book = openpyxl.load_workbook(workbook(One=[["x", "y"], [1, 2], [], *A_VALUES[1:].tolist()]))
    for cells in ("A2:A3", "B2:B3"):
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    close(variances(pca, "t.xlsx"), A_VARIANCES)


def test_an_open_document_sheet_with_a_gap(pca):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ["xy", *A_VALUES.tolist(), [9]]
    )
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="s">{rows}</table:table></office:body>')
    document = pca.json("fit", "t.ods")
    assert document["rows_read"] == 6
    close(document["explained_variance"], A_VARIANCES)
