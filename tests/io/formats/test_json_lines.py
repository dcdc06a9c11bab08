"""JSON Lines, in and out."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from tests.support import A_VALUES, A_VARIANCES, close, components, full_svd, parquet, planted, variances, write


def lines(rows, name="t.jsonl"):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def read(data):
    return [json.loads(line, parse_constant=pytest.fail) for line in data.splitlines()]


@pytest.mark.parametrize("seed", range(6))
def test_order_gaps_and_blank_lines_are_free(pca, small_blocks, seed):
    random, values = np.random.default_rng(seed), planted(60, 3, seed=seed)
    values[:20] = values[:20].round()
    values[random.integers(1, 60, 5), random.integers(3, size=5)] = np.nan
    ids = [2**64 + row if row % 9 == 8 else 10**12 + row for row in range(60)]
    text = ["", "\ufeff", "// a remark\n"][seed % 3]
    for row, name in zip(values.tolist(), ids, strict=True):
        a, b, c = (
            [None, "NA", np.nan][random.integers(3)] if cell != cell else int(cell) if cell % 1 == 0 else cell
            for cell in row
        )
        cells = [("id", name), ("a", a), ("in", {"b": b, "c": c, "at": "2026-01-01T10:00:00"})]
        cells = [cells[at] for at in (random.permutation(3) if "{" in text else range(3)) if cells[at][1] is not None]
        text += json.dumps(dict(cells)) + random.choice(["\n", "\r\n", "\n\n// a remark\n"], p=[0.8, 0.15, 0.05])
    small_blocks([8, 40, 10_000][seed % 3])
    result, complete = pca("fit", write("t", text), "--loadings", "l.csv", "-o", "-"), ~np.isnan(values).any(axis=1)
    assert [row[:2] for row in result.rows] == [["id", "in.at"], *([str(name), "2026-01-01T10:00:00"] for name in ids)]
    close(components(result.table)[complete], full_svd(values[complete]).scores[:, :2])
    assert "in.b" in Path("l.csv").read_text()


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('{"x": 1, "v": [1, 2]', "not valid JSON"),
        ('{"x": 1, "x": 2}', "given twice"),
        ('{"x": 1}{"x": 2}', "not valid JSON"),
        ("[1, 2]", "not an object"),
        ('{"x": true}', '"true" is not a number'),
        ('{"x": "soon"}', '"soon" is not a number'),
        ('{"x": [1]}', "is not a number"),
        ('{"x": 1, "v": [1, 2, 3]}', "a list of 3"),
        ('{"x": 1, "v": 7}', "is not a list"),
        ('{"x": 1, "v": [1, "a"]}', "is not a list"),
        ('{"x": 1, "late": 7}', '"late" is on none of the first lines'),
    ],
)
def test_a_late_fault_is_located(pca, monkeypatch, line, complaint):
    monkeypatch.setattr("pcatool.io.formats.json_lines._START_BYTES", 600)
    good = Path(lines({"x": x, "v": v} for x, *v in planted(50, 3).tolist())).read_text()
    error = pca.error("fit", write("t.jsonl", f"{good}{line}\n"))
    assert "t.jsonl, line 51" in error and complaint in error


def test_lines_above_and_below_can_be_skipped(pca):
    rows = ["exported today", *({"x": x, "y": y} for x, y in A_VALUES.tolist()), {"rows": 5}]
    close(variances(pca, lines(rows), "--skip-rows", 1, "--skip-footer", 1), A_VARIANCES)


def test_a_whole_document_is_refused(pca):
    assert "JSON Lines" in pca.error("fit", lines([[{"x": 1, "y": 2}, {"x": 2, "y": 1}]]))


def test_written_rows_keep_their_types(pca):
    labels = {"id": [1, None, 2**62, 4, 5, 6], "t": ['a"\\\n', "é", None, "=1", "", "\x01"], "ok": [True, False] * 3}
    x, y = [*A_VALUES[:, 0], None], [*A_VALUES[:, 1], 1]
    table = parquet(**labels, x=x, y=y)
    pca("fit", table, "-o", "s.ndjson.gz", "--save-model", "m.json")
    rows = read(gzip.decompress(Path("s.ndjson.gz").read_bytes()))
    assert {name: [row[name] for row in rows] for name in labels} == labels and rows[5]["PC1"] is None
    close([[row["PC1"], row["PC2"]] for row in rows[:5]], full_svd(A_VALUES).scores)

    pca("transform", table, "-m", "m.json", "--vector-output", "z", "-o", "z.jsonl")
    assert [row["z"] for row in read(Path("z.jsonl").read_text())] == [[r["PC1"], r["PC2"]] for r in rows[:5]] + [None]
    back = read(pca("reconstruct", "z.jsonl", "-m", "m.json", "--output-format", "jsonl").data)
    close([[row["x"], row["y"]] for row in back[:5]], A_VALUES)
    assert read(pca("outliers", table, "-m", "m.json", "--output-format", "jsonl").data)[0]["outlier"] is False


def test_impute_writes_numbers_as_numbers(pca):
    rows = [{"name": f"s{at}", "x": x, "v": v} for at, (x, *v) in enumerate(planted(30, 4, rank=1).tolist())]
    given = lines([*rows, {"name": "gap", "x": None, "v": rows[0]["v"]}])
    *kept, filled = read(pca("impute", given, "--output-format", "jsonl").data)
    assert kept == rows and filled["x"] == pytest.approx(rows[0]["x"], abs=1)
