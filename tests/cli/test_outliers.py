import numpy as np
import pandas as pd
import pytest

import pcatool
from pcatool.compute.outliers.limits import q_limit, t2_limit
from tests.support import PENGUINS, close, full_svd, planted, save, write

VALUES = planted(800, 10)
REFERENCE, LATER = VALUES[:500], VALUES[500:]


@pytest.fixture
def model(pca):
    pca("fit", save("reference.csv", REFERENCE), "-k", 3, "--save-model", "m.json")
    return "m.json"


def test_statistics(pca, model):
    table = pca("outliers", save("t.csv", REFERENCE, name=[f"n{row}" for row in range(500)]), "-m", model).table
    truth = full_svd(REFERENCE)
    assert list(table) == ["name", "t2", "q", "outlier", "blame", "hawkins"] and table.outlier.dtype == bool
    close(table.t2, (truth.scores[:, :3] ** 2 / truth.variances[:3]).sum(axis=1))
    close(table.q, (truth.scores[:, 3:] ** 2).sum(axis=1))


def test_a_fault_is_flagged_and_blamed(pca, model):
    name = save("t.csv", LATER + np.eye(10)[7] * 4 * (np.arange(300) >= 200)[:, None])
    table = pca("outliers", name, "-m", model).table
    assert table.outlier[:200].mean() < 0.04 and table.outlier[200:].all()
    assert table.blame.notna().equals(table.outlier)
    assert table.blame[200:].str.split(";").str[0].eq("v7").mean() > 0.95
    assert len(pca("outliers", name, "-m", model, "--only-flagged").table) == table.outlier.sum()
    alarm = pca("outliers", name, "-m", model, "--fail-above", 0.1, "-q", "-o", "out.csv", code=3)
    assert "v7" in alarm.err and pca.json("columns", "out.csv")["rows_read"] == 300
    assert pca("outliers", name, "-m", model, "--fail-above", 0.5, "-q", "-o", "out.csv").err == ""


def test_a_verdict_does_not_depend_on_other_rows(pca, model):
    alone = pca("outliers", save("one.csv", LATER[:1]), "-m", model).table
    among = pca("outliers", save("all.csv", LATER * np.arange(1, 301)[:, None]), "-m", model).table[:1]
    close(alone[["t2", "q"]], among[["t2", "q"]], 1e-13)
    assert alone.outlier[0] == among.outlier[0] and pd.isna(alone.blame[0]) and pd.isna(among.blame[0])


def test_a_dead_sensor_sets_off_no_alarm(pca, model):
    name = save("t.csv", np.where(np.arange(10) == 2, np.nan, LATER))
    document = pca.json("outliers", name, "-m", model)
    assert document["flagged_share"] < 0.03 and document["missing_cells"] == 300
    result = pca("outliers", name, "-m", model)
    assert "300 missing cells" in result.err and "v2" not in result.out


@pytest.mark.parametrize("steps", [["--normalize", "sum"], ["--normalize", "l2"], ["--normalize", "sum", "--log"]])
def test_nor_does_one_in_normalised_rows(pca, steps):
    pca("fit", save("r.csv", REFERENCE + 60), "-k", 3, *steps, "--save-model", "m.json")
    name = save("t.csv", np.where(np.arange(10) == 2, np.nan, LATER + 60))
    assert pca.json("outliers", name, "-m", "m.json")["flagged_share"] < 0.03


def test_a_table_of_dead_sensors_does_not_pass(pca, a_model):
    assert "no row has half its cells" in pca.error("outliers", write("t.csv", "x,y\nNA,NA\n"), "-m", a_model)


def test_a_huge_column_does_not_hide_faults_in_the_others(pca):
    values = np.random.default_rng(0).normal(size=(1000, 4)) * [1e7, 1, 1, 1]
    pca("fit", save("t.csv", values), "-k", 1, "--save-model", "m.json")
    assert pca.json("outliers", save("new.csv", values + np.eye(4)[1] * 8), "-m", "m.json")["flagged_share"] > 0.99


def test_blame_is_reconstruction_based(pca):
    random = np.random.default_rng(0)
    line = np.outer(random.normal(size=200), [3, 2, 1]) + 1e-3 * random.normal(size=(200, 3))
    pca("fit", save("line.csv", line - line.mean(axis=0)), "-k", 1, "--save-model", "m.json")
    assert pca("outliers", write("row.csv", "v0,v1,v2\n1,0,0\n"), "-m", "m.json").table.blame[0].startswith("v0")


def test_a_broken_exact_relation_is_an_outlier(pca):
    values = np.column_stack([VALUES[:, :2], VALUES[:, :2].sum(axis=1), np.full(800, 5.0)])
    pca("fit", save("t.csv", values), "--save-model", "m.json")
    rows = np.tile(values.mean(axis=0), (3, 1)) + np.diag([0, 0, 0.01, 0.01])[1:]
    assert pca("outliers", save("new.csv", rows), "-m", "m.json").table.outlier.tolist() == [False, True, True]


def test_textbook_limits(pca, model):
    assert round(t2_limit(20, 3, 0.99), 3) == 18.254
    tables = np.random.default_rng(0).normal(size=(40_000, 21, 3))  # Each has 20 fitted rows and a new one.
    centred = tables - tables[:, :20].mean(axis=1, keepdims=True)
    covariances, new = centred[:, :20].transpose(0, 2, 1) @ centred[:, :20] / 19, centred[:, 20:]
    assert 0.047 < np.mean(new @ np.linalg.inv(covariances) @ new.transpose(0, 2, 1) > t2_limit(20, 3, 0.95)) < 0.053
    variances = np.array([1] + [0.05] * 100)
    q = np.random.default_rng(0).normal(size=(50_000, 101)) ** 2 @ variances
    assert 0.007 < np.mean(q > q_limit(tuple((variances**power).sum() for power in (1, 2, 3)), 0.99)) < 0.013
    limits = pca.json("outliers", save("later.csv", LATER), "-m", model, "--limits", "theory", "--confidence", 0.9)[
        "limits"
    ]
    assert limits["kind"] == "theory"
    close(limits["t2"], t2_limit(500, 3, 0.9 ** (1 / 3)))
    assert "calibrated" in pca("outliers", "later.csv", "-m", model).err


def test_the_iterative_solver_gives_the_same_limits(pca):
    name, limits = save("t.parquet", planted(900, 300)), []
    for solver in ("eigen", "iterative"):
        pca("fit", name, "-k", 3, "--solver", solver, "--save-model", "m.json")
        limits.append(pca.json("outliers", name, "-m", "m.json", "--limits", "theory")["limits"]["q"])
    close(*limits, 0.01)


@pytest.mark.parametrize(("rows", "columns"), [(20, 8), (50, 20), (1000, 10)])
@pytest.mark.parametrize("confidence", [0.99, 0.95])
def test_normal_rows_are_flagged_as_often_as_promised(rows, columns, confidence):
    shares = []
    for seed in range(max(3000 // rows, 30)):  # One short reference in thirty loses a sound row.
        values = planted(rows + 1000, columns, seed=seed)
        shares.append(
            pcatool.fit(values[:rows], 3, scale=True).outliers(values[rows:], confidence=confidence).outlier.mean()
        )
    assert 0.5 < np.mean(shares) / (1 - confidence) < 1.7


def test_one_gross_row_in_the_reference_does_not_blind_the_limits(pca):
    values = planted(50, 5, rank=2)
    values[7, 3] += 12
    pca("fit", save("t.csv", values), "--save-model", "m.json")
    later = values[np.arange(50) != 7] + np.eye(5)[3] * 12
    assert pca("outliers", "t.csv", "-m", "m.json").table.outlier[7]
    assert pca.json("outliers", save("later.csv", later), "-m", "m.json")["flagged_share"] > 0.9


def test_missing_means_what_it_does_elsewhere(pca, a_model):
    arguments = "outliers", write("t.csv", "x,y\n1,2\nNA,2.4\n"), "-m", a_model, "--missing"
    assert 'line 3, column "x"' in pca.error(*arguments, "error")
    assert pca(*arguments, "drop").table.t2.isna().tolist() == [False, True]
    close(pca(*arguments, "mean").table.t2[1], 0)


@pytest.mark.parametrize("kind", ["lognormal", "mixed"])
def test_a_long_tail_in_the_reference_is_not_taken_for_slips(kind):
    shares = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        values = random.normal(size=(3500, 8))
        values = np.exp(values) if kind == "lognormal" else values * np.where(random.random((3500, 1)) < 0.07, 1.7, 1)
        shares.append(pcatool.fit(values[:500]).outliers(values[500:]).outlier.mean())
    assert np.mean(shares) < 0.03


@pytest.mark.parametrize("is_sorted", [True, False])
def test_a_reference_may_be_sorted_by_group(is_sorted):
    birds = pd.read_csv(PENGUINS).dropna()
    reference = birds if is_sorted else birds.sample(frac=1, random_state=0)
    model = pcatool.fit(reference, scale=True, categorical="all", label="year")
    assert model.outliers(birds).outlier.mean() < 0.03
    heavy = model.outliers(birds.assign(body_mass_g=2 * birds.body_mass_g)[::3])
    assert heavy.outlier.all() and heavy.blame.str.startswith("body_mass_g").mean() > 0.9
    renamed = model.outliers(birds.query("species == 'Gentoo'").assign(species="Adelie"))
    assert renamed.outlier.all() and renamed.blame.str.startswith("species").mean() > 0.9


@pytest.mark.parametrize("steps", [["sum"], ["snv"], ["savgol:5"], ["sum", "log"], ["clr", "diff"], ["sum", "top:9"]])
def test_blame_is_traced_through_steps(pca, steps):
    values = VALUES + np.linspace(30, 120, 10)
    model, later = pcatool.fit(values[:500], 3, scale=True, steps=steps), values[500:]
    model.save("m.json")
    for column in range(10):
        faulty = later + 4 * values[:, column].std() * np.eye(10)[column] * (np.arange(300) % 4 == 1)[:, None]
        verdicts = pcatool.load("m.json").outliers(faulty)[1::4]
        assert verdicts.blame.str.split(";").str[0].eq(f"column_{column + 1}").mean() > 0.9


def test_help_has_no_option_that_changes_no_verdict(pca):
    text = pca("outliers", "--help").out
    assert "--confidence" in text and not any(option in text for option in ("--whiten", "--rotate", "--solver"))
