"""The quiet directions, runs of flags, and row numbers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import pcatool
from tests.support import ROOT, close, full_svd, planted, save, write
from tests.workflow.test_live import answer, running

NOISE = np.random.default_rng(1).normal(size=(900, 8)) * [1, 1, 1, 1, 1, 0.02, 0.02, 0.02]
VALUES = planted(900, 8, rank=2, noise=0) + NOISE
REFERENCE, LATER = VALUES[:600], VALUES[600:]


@pytest.fixture
def model(pca):
    pca("fit", save("reference.csv", REFERENCE), "--save-model", "m.json")
    return "m.json"


@pytest.mark.parametrize("solver", ["auto", "svd", "iterative", "merged"])
def test_hawkins_statistic(pca, solver):
    options = ["--mergeable"] if solver == "merged" else ["--solver", solver]
    pca("fit", save("r.csv", REFERENCE), *options, "--save-model", "m.json")
    if solver == "merged":
        pca("merge", "m.json", "--save-model", "m.json")
    table, truth = pca("outliers", save("t.csv", LATER), "-m", "m.json").table, full_svd(REFERENCE)
    scores = (LATER - REFERENCE.mean(axis=0)) @ truth.axes
    assert list(table) == ["t2", "q", "outlier", "blame", "hawkins"]
    close(table.hawkins, (scores[:, 2:] ** 2 / truth.variances[2:]).sum(axis=1), 0.05)  # The ridge takes a little.


def test_a_fault_that_q_misses(pca, model):
    name = save("t.csv", LATER + 0.6 * np.eye(8)[6])
    table, limits = pca("outliers", name, "-m", model).table, pca.json("outliers", name, "-m", model)["limits"]
    assert (table.q > limits["q"]).mean() < 0.05 and table.outlier.all()
    assert table.blame.str.contains("v6").mean() > 0.95


def test_a_missing_cell_takes_its_least_suspect_value(pca, model):
    row = LATER[:1].copy()
    sweep = row + np.linspace(-0.5, 0.5, 2001)[:, None] * np.eye(8)[6]
    row[0, 6] = np.nan
    least = pca("outliers", save("sweep.csv", sweep), "-m", model).table.hawkins.min()
    close(pca("outliers", save("t.csv", row), "-m", model).table.hawkins[0], least, 1e-3)


def test_short_tables_and_older_models_do_without(pca):
    pca("fit", save("r.csv", REFERENCE[:25]), "--save-model", "m.json")
    assert "hawkins" not in pca("outliers", save("t.csv", LATER), "-m", "m.json").table
    folder = ROOT / "tests/models/format-1"
    table = pca("outliers", folder / "rows.csv", "-m", folder / "plain.json").table
    released = pd.read_csv(folder / "plain-outliers.csv")
    pd.testing.assert_frame_equal(table, released.assign(blame=released.blame.where(released.outlier)), False)


def test_a_damaged_field_of_the_monitor_is_named(pca):
    values = np.column_stack([np.exp(REFERENCE / 9), np.arange(600) % 2])
    values[:30, 0] += 50
    pca("fit", save("t.csv", values), "--step", "savgol:3,order=1", "--save-model", "m.json")
    model = json.loads(Path("m.json").read_text())
    parts = [part for part in model["monitor"].values() if isinstance(part, dict)]
    assert len(parts) == 4
    for part in [model["monitor"], *parts]:
        for key, good in list(part.items()):
            part[key] = ["x"]
            assert f'"{key}" is missing or wrong' in pca.error("show", write("bad.json", json.dumps(model)))
            part[key] = good


@pytest.mark.parametrize(("rows", "k"), [(40, 2), (45, 6)])
def test_hawkins_limit_of_a_short_reference(rows, k):
    """The kept axes are estimated too, and their error adds to a new row's residual."""
    shares = []
    for seed in range(60):
        values = planted(rows + 1000, 10, rank=k, seed=seed)
        verdicts = pcatool.fit(values[:rows], k, scale=False).outliers(values[rows:], limits="theory", confidence=0.9)
        shares.append((verdicts.hawkins > verdicts.attrs["limits"]["hawkins"]).mean())
    assert 0.7 < np.mean(shares) / (1 - 0.9 ** (1 / 3)) < 1.3


def slow(rows, columns, memory, seed=0):
    return lfilter([1], [1, -memory], planted(rows + 500, columns, seed=seed), axis=0)[500:]


def test_a_slow_reference_gets_wide_limits_and_a_warning(pca):
    shares = []
    for seed in range(6):
        values = slow(2500, 12, 0.99, seed)
        pca("fit", save("r.parquet", values[:500]), "-k", 3, "--scale", "--save-model", "m.json", "--strict")
        document = pca.json("outliers", save("t.parquet", values[500:]), "-m", "m.json")
        assert "independent rows" in document["warnings"][0]
        shares.append(document["flagged_share"])
    assert np.mean(shares) < 0.04
    pca("fit", save("r.parquet", slow(500, 12, 0.8)), "--scale", "--save-model", "m.json")
    pca("outliers", "r.parquet", "-m", "m.json", "--strict")


@pytest.mark.parametrize("steps", [[], ["--step", "snv"], ["--step", "diff"]])
@pytest.mark.parametrize(("value", "words"), [(np.nan, "dead: no value in v3 (200 rows)"), (0.5, "v3 (at 0.5 for 200")])
def test_a_dead_or_frozen_sensor_is_named(pca, small_blocks, steps, value, words):
    small_blocks(300)
    pca("fit", save("r.csv", REFERENCE), *steps, "--save-model", "m.json")
    pca("outliers", save("t.csv", LATER), "-m", "m.json", "-q", "--strict")
    later = LATER.copy()
    later[100:, 3] = value
    assert words in pca.error("outliers", save("t.csv", later), "-m", "m.json", "-q", "--strict")


def test_what_the_reference_did_too_is_no_frozen_sensor(pca):
    sun = np.maximum(np.sin(np.arange(900) / 20), 0)
    values = np.column_stack([VALUES, sun, np.arange(900) // 150, np.ones(900)])
    pca("fit", save("r.csv", values), "--save-model", "m.json")
    for end in (125, 299, 900):
        assert not pca.json("outliers", save("t.csv", values[:end]), "-m", "m.json")["warnings"]


def test_a_short_file_with_an_empty_column_is_a_warning(pca, model):
    rows = LATER[:4].copy()
    rows[:, 2] = rows[3, 1:] = np.nan
    result = pca("outliers", save("t.csv", rows), "-m", model)
    assert "no value in v2 (4 rows)" in result.err and "a row needs half its cells" in result.err
    assert result.table.t2.isna().tolist() == [False, False, False, True]


def test_rows_as_empty_as_the_reference_s_are_judged(pca):
    values = planted(400, 20)
    values[np.random.default_rng(0).random(values.shape) < 0.6] = np.nan
    pca("fit", save("r.csv", values[:300]), "--missing", "impute", "--save-model", "m.json")
    table = pca("outliers", save("t.csv", values[300:]), "-m", "m.json").table
    assert table.t2.notna().all() and table.outlier.mean() < 0.1


def test_a_frozen_sensor_is_named_while_the_pipe_is_open(a_model):
    with running("outliers", "-m", a_model) as process:
        process.stdin.write("".join(["x,y\n", *(f"{row / 9},2\n" for row in range(20))]).encode())
        assert b"frozen: no change in y" in process.stderr.readline()
        process.stdin.write(b"1,2\n" * 3)
        process.stdin.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(("rows", "columns", "memory"), [(150, 40, 0), (200, 10, 0.5), (500, 20, 0.9)])
def test_false_alarms(rows, columns, memory):
    shares = []
    for seed in range(8):
        values = lfilter([1], [1, -memory], planted(rows + 1100, columns, seed=seed), axis=0)[100:]
        model = pcatool.fit(values[:rows], 3, scale=True)
        shares.append([model.outliers(values[rows:], persist=run).outlier.mean() for run in (1, 2)])
    assert (np.mean(shares, axis=0) < [0.03, 0.01]).all()


@pytest.mark.parametrize(("run", "cells"), [(1, 64), (2, 8), (3, 100), (12, 40)])
def test_runs_and_row_numbers_cross_blocks_and_files(pca, model, small_blocks, run, cells):
    small_blocks(cells)
    faulty = (np.random.default_rng(run).random(120) < 0.7) | (abs(np.arange(120) - 50) < 10)
    values = LATER[:120] + 50 * faulty[:, None] * np.eye(8)[0]
    arguments = "outliers", save("a.csv", values[:50]), save("b.parquet", values[50:]), "-m", model, "-j", 3
    expected = pca(*arguments).table.outlier.rolling(run).sum() == run
    arguments += "--persist", run
    assert expected.any() and pca(*arguments).table.outlier.tolist() == expected.tolist()
    assert pca.json(*arguments)["flagged"] == expected.sum()
    pca(*arguments, "--only-flagged", "-o", "parts/", "--output-format", "parquet")
    assert pd.read_parquet("parts").row.tolist() == (np.flatnonzero(expected) + 1).tolist()


@pytest.mark.parametrize(("header", "line"), [("x,y\n", "{},2\n"), ("", '{{"x": {}, "y": 2}}\n')])
def test_a_run_is_answered_while_the_pipe_is_open(a_model, header, line):
    with running("outliers", "-m", a_model, "--persist", "2", "--only-flagged") as process:
        process.stdin.write(header.encode())
        for x in (1, 900, 1, 900, 900):  # The first is the fitted table's own first row.
            process.stdin.write(line.format(x).encode())
        assert answer(process).startswith("row,") and answer(process).startswith("5,")
        process.stdin.write(line.format(900).encode())
        assert answer(process).startswith("6,")


def test_a_label_takes_the_place_of_row_numbers(pca, model):
    name = save("t.csv", LATER[:2] + 99, id=["a", "b"])
    assert list(pca("outliers", name, "-m", model, "--only-flagged").table)[:2] == ["id", "t2"]


def test_on_a_cluster(pca):
    pytest.importorskip("distributed")
    values = VALUES + 40 * (abs(np.arange(900) - 450) < 30)[:, None] * np.eye(8)[0]
    arguments = "outliers", save("a.csv", values[:450]), save("b.csv", values[450:]), "--persist", 3, "--only-flagged"
    result = pca(*arguments)
    assert set(range(424, 481)) <= set(result.table.row) <= set(range(422, 483))
    assert pca(*arguments, "--cluster", "local", "-j", 1).data == result.data


def test_lags_are_blamed_on_their_column(pca):
    pca("fit", save("r.csv", REFERENCE), "--step", "lags:2", "-k", 6, "--save-model", "m.json")
    table = pca("outliers", save("t.csv", LATER + 9 * np.eye(8)[1]), "-m", "m.json")
    assert table.table.outlier[2:].all() and table.table.blame[2:].str.startswith("v1").all() and "[t" not in table.out


@pytest.mark.parametrize("others", [planted(400, 6), np.random.default_rng(1).poisson(0.3, (400, 6))])
def test_a_slip_in_a_column_of_rare_counts_hides_no_fault(pca, others):
    values = np.column_stack([others, np.random.default_rng(0).poisson(0.3, 400)])
    values[7, 6] = 60
    pca("fit", save("r.csv", values[:200]), "-k", 3, "--scale", "--save-model", "m.json")
    assert pca.json("outliers", save("t.csv", values[200:]), "-m", "m.json")["flagged_share"] < 0.04
    values[200:, 6] += 6
    assert pca.json("outliers", save("t.csv", values[200:]), "-m", "m.json")["flagged_share"] > 0.95


def test_a_flag_that_was_set_once_does_not_widen_the_limits():
    values = np.column_stack([planted(400, 6), np.arange(400) == 7])
    truth = full_svd(values[:200])
    faulty = values[200:] + 7 * truth.variances[0] ** 0.5 * truth.axes[:, 0]
    assert pcatool.fit(values[:200], 4, scale=True).outliers(faulty).outlier.mean() > 0.9


def test_a_level_of_one_row_in_fifty_is_ordinary():
    shares = []
    for seed in range(4):
        levels = np.random.default_rng(seed).choice(list("abc"), 4000, p=[0.6, 0.38, 0.02])
        table = pd.DataFrame(planted(4000, 6, seed=seed)).add_prefix("v").assign(level=levels)
        model = pcatool.fit(table[:2000], scale=True, categorical="level")
        shares.append(model.outliers(table[2000:]).outlier.mean())
    assert np.mean(shares) < 0.018


def test_bystanders_are_not_blamed():
    values = np.random.default_rng(0).normal(size=(600, 12))
    model, faulty = pcatool.fit(values[:500]), values[500:] + 15 * (np.arange(12) == 4)
    assert model.outliers(faulty).blame.eq("column_5").mean() > 0.9


@pytest.mark.parametrize("cells", [24, 100, 100_000])
def test_a_sensor_that_recovers_is_still_named(pca, model, small_blocks, cells):
    small_blocks(cells)
    rows = LATER.copy()
    rows[33:49, 1], rows[101:171, 3], rows[200:215, 4] = np.nan, 0.25, np.nan
    assert pca.json("outliers", save("t.csv", rows), "-m", model)["warnings"] == [
        "a sensor may be dead: no value in v1 (16 rows)",
        "a sensor may be frozen: no change in v3 (at 0.25 for 70 rows)",
    ]
