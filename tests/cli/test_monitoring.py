"""The quiet directions, runs of flags, and row numbers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import pcatool
from tests.support import ROOT, close, full_svd, planted, save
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
    pd.testing.assert_frame_equal(table, pd.read_csv(folder / "plain-outliers.csv"))


@pytest.mark.parametrize("field", ["hawkins", "fingerprint", "set_aside"])
def test_a_damaged_field_is_named(pca, model, field):
    Path(model).write_text(json.dumps(json.loads(Path(model).read_text()) | {field: ["x"]}))
    assert f'"{field}" is missing or wrong' in pca.error("outliers", "reference.csv", "-m", model)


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
