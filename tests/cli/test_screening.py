"""Robust fits, and tables that are judged by their own rows."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pcatool
from tests.support import close, components, full_svd, planted, save

WILD = list(range(14))


def masked(rows=75, columns=3, wild=14, seed=0):
    """Like the table of Hawkins, Bradu and Kass: a far group that owns the first component."""
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    values[:wild] += np.linspace(9, 30, columns)
    return values


def flagged(result):
    return np.flatnonzero(result.table.outlier).tolist()


def test_a_group_cannot_hide_itself(pca):
    name = save("t.csv", masked())
    result = pca("outliers", name, "--only-flagged")
    assert result.table.row.tolist()[:14] == [row + 1 for row in WILD] and len(result.table) <= 15
    assert "without 14 wild rows" in result.err
    assert pca("outliers", name).out == pca("outliers", stdin=Path(name).read_bytes()).out


def test_spectra_with_a_band_of_their_own(pca):
    values = planted(39, 226, noise=0.05)
    values[33:, 150:] += np.linspace(20, 40, 6)[:, None]
    assert flagged(pca("outliers", save("t.csv", values))) == list(range(33, 39))


@pytest.mark.parametrize(("rows", "columns"), [(8, 5), (8, 300), (20, 5), (20, 300)])
def test_one_wild_row_among_few(pca, rows, columns):
    for seed in range(3):
        values = planted(rows, columns, seed=seed)
        values[4] += 8 * values.std(axis=0) * np.random.default_rng(seed).choice([-1, 1], columns)
        assert 4 in flagged(pca("outliers", save("t.parquet", values), "--scale"))


@pytest.mark.parametrize(("rows", "columns"), [(200, 6), (100, 150), (6000, 12)])
def test_a_shifted_fifth(pca, rows, columns):
    for seed in range(3):
        values, direction = planted(rows, columns, seed=seed), np.random.default_rng(seed + 9).normal(size=columns)
        values[::5] += 8 * (values @ direction).std() * direction / (direction @ direction)
        outlier = pca("outliers", save("t.parquet", values)).table.outlier
        assert outlier[::5].mean() > 0.99 and outlier[outlier.index % 5 > 0].mean() < 0.05


@pytest.mark.parametrize(("rows", "columns"), [(20, 5), (20, 200), (100, 120), (1000, 10)])
def test_clean_rows_pass(pca, rows, columns):
    tables = (planted(rows, columns, seed=seed) for seed in range(max(600 // rows, 2)))
    assert np.mean([pca.json("outliers", save("t.parquet", values))["flagged_share"] for values in tables]) < 0.02


def test_confidence_holds_for_rows_set_aside_too(pca):
    values = np.random.default_rng(0).normal(size=(300, 2))
    values[:2] = [[6, 0], [0, 40]]
    assert {0, 1} <= set(flagged(pca("outliers", name := save("t.csv", values))))
    assert flagged(pca("outliers", name, "--confidence", 1 - 1e-12)) == [1]


def test_an_indicator_is_not_a_fault(pca):
    values = np.column_stack([planted(500, 4), np.arange(500) % 8 == 0, np.ones(500)])
    assert pca.json("outliers", save("t.csv", values), "--scale")["flagged_share"] < 0.05


@pytest.mark.parametrize("options", [[], ["--scale"], ["--solver", "svd"], ["--solver", "iterative"]])
def test_a_robust_fit_is_exact_on_the_rows_it_keeps(pca, small_blocks, options):
    small_blocks(200)
    values = masked(150, 5) * [5, 4, 3, 2, 1]
    arguments = "fit", save("t.csv", values, id=[f"s{row}" for row in range(150)]), "--robust", *options
    aside = pca.json(*arguments)["set_aside"]
    kept = np.delete(np.arange(150), np.subtract(aside["rows"], 1))
    assert aside["rows"][:14] == list(range(1, 15)) and aside["names"][:2] == ["s0", "s1"] and aside["count"] < 17
    result = pca(*arguments)
    close(components(result.table)[kept], full_svd(values[kept], "--scale" in options).scores[:, :2], 1e-6)
    assert "set aside: rows 1 (s0), 2 (s1)" in result.err


def test_weights_and_gaps(pca):
    values, weights = masked(), np.arange(75) % 3
    values[20, 1] = np.nan
    document = pca.json("fit", name := save("t.csv", values, w=weights), "--weights", "w", "--robust")
    assert document["set_aside"]["rows"] == [row + 1 for row in WILD if row % 3]
    kept = [row for row in range(14, 75) if row != 20]
    close(document["explained_variance"], full_svd(np.repeat(values[kept], weights[kept], axis=0)).variances[:2])
    pca("fit", name, "--weights", "w", "--save-model", "m.json")
    for options in (["--weights", "w"], ["-m", "m.json"]):
        result = pca("outliers", name, *options)
        assert flagged(result)[:14] == WILD and result.table.t2.notna().all() and not result.table.outlier[20]


def test_a_failed_library(pca):
    random = np.random.default_rng(0)
    means = random.lognormal(4, 1.5, size=(400, 1)) * random.lognormal(0, 0.1, size=(400, 8))
    means[:, 5] = random.permutation(means[:, 5])
    name = save("t.csv", random.poisson(means), gene=[f"g{row}" for row in range(400)])
    options = "--transpose", "--normalize", "sum", "--log", "--top-features", 200
    pca("fit", name, *options, "--save-model", "m.json")
    assert flagged(pca("outliers", name, *options)) == flagged(pca("outliers", name, "-m", "m.json")) == [5]


@pytest.mark.parametrize("robust", [[], ["--robust"]])
def test_any_part_of_a_table_gets_the_verdicts_of_the_whole(pca, robust):
    values = masked()
    pca("fit", name := save("t.csv", values), *robust, "--scale", "--save-model", "m.json", "--strict")
    whole = pca("outliers", name, "-m", "m.json").table
    assert np.flatnonzero(whole.outlier).tolist() == WILD
    pd.testing.assert_frame_equal(pca("outliers", name, "--scale").table, whole)
    clean = full_svd(values[14:], scale=True)
    close(whole.t2[14:], (clean.scores[:, :2] ** 2 / clean.variances[:2]).sum(axis=1))
    for rows in (np.arange(1, 75), np.arange(75)[::-3], [5]):
        part = pca("outliers", save("part.parquet", values[rows] + 1e-12), "-m", "m.json").table
        assert part.outlier.tolist() == whole.outlier[rows].tolist()
    assert flagged(pca("outliers", "-m", "m.json", stdin=Path(name).read_bytes())) == WILD


def test_a_plain_fit_keeps_the_wild_rows_in_its_components_only(pca):
    values = np.random.default_rng(0).normal(size=(9000, 5))
    values[::5, 0] += 7
    document = pca.json("fit", name := save("t.parquet", values), "--save-model", "m.json")
    close(document["explained_variance"], full_svd(values).variances[:2])
    outlier = pca("outliers", name, "-m", "m.json").table.outlier
    assert outlier[::5].mean() > 0.99 and outlier[outlier.index % 5 > 0].mean() < 0.02


def test_a_gross_row_outside_the_sample_does_not_blind_the_monitor(pca):
    values = planted(60_000, 6)
    values[31_111, 2] = 1e7
    pca("fit", save("t.parquet", values), "--scale-by", "pareto", "--save-model", "m.json")
    later = save("later.parquet", values[:500] + 5 * np.eye(6)[2])
    assert pca.json("outliers", later, "-m", "m.json")["flagged_share"] > 0.95


def correlated(random, rows, columns):
    values = planted(rows, columns, seed=random.integers(99), noise=1.5)
    return values / values.std(axis=0)


ORDINARY = {
    "lognormal": lambda random, x: np.exp(x),
    "falling tails": lambda random, x: 100 - np.exp(x),
    "counts": lambda random, x: random.poisson(np.exp(x / 2 + np.linspace(-1, 3, x.shape[1]))),
    "mostly zero": lambda random, x: np.exp(x / 2) * (random.random(x.shape) < np.tile([1, 0.2], x.shape[1] // 2)),
    "rare levels": lambda random, x: np.c_[x, np.eye(4)[random.choice(4, len(x), p=[0.94, 0.02, 0.02, 0.02])]],
    "sparse counts": lambda random, x: random.poisson(np.exp(np.tile(x, 40) / 2 + random.normal(-3, 1, 400))),
    "Student's t": lambda random, x: x / np.sqrt(random.chisquare(5, (len(x), 1)) / 5),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_a_long_tail_is_ordinary(kind):
    shares = []
    for seed in range(3):
        random = np.random.default_rng(seed)
        values = ORDINARY[kind](random, correlated(random, 3000, 10))
        shares.append(pcatool.fit(values[:1000], scale=True).outliers(values).outlier.mean())
    assert np.mean(shares) < (0.05 if kind == "Student's t" else 0.03)


def test_a_column_that_is_mostly_zero_keeps_its_rows_in_any_unit():
    random = np.random.default_rng(0)
    values = ORDINARY["mostly zero"](random, correlated(random, 800, 6))
    plain, other = (pcatool.fit(table, scale=True, robust=True) for table in (values, values * [1, 1e4, 1, 1e-4, 1, 1]))
    assert len(plain.set_aside) < 24 and plain.set_aside == other.set_aside
    close(plain.outliers(values).q, other.outliers(values * [1, 1e4, 1, 1e-4, 1, 1]).q, 1e-6)


def test_rows_that_are_too_small_are_found_among_long_tails():
    random = np.random.default_rng(0)
    values = np.exp(correlated(random, 1000, 9))
    values[::20, :3] *= np.exp([-4, 4, -4])
    outlier = pcatool.fit(values, scale=True).outliers(values).outlier
    assert outlier[::20].mean() > 0.9 and outlier[outlier.index % 20 > 0].mean() < 0.03


@pytest.mark.parametrize(("rows", "columns"), [(400, 8), (3000, 20)])
def test_a_near_group_along_the_first_component(rows, columns):
    """Only T² can see it, and its nearest rows touch the tail of the others."""
    found = []
    for seed in range(8):
        values = planted(rows, columns, seed=seed, noise=0.6)
        truth = full_svd(values)
        values[: rows // 5] += 6 * truth.variances[0] ** 0.5 * truth.axes[:, 0]
        found.append(np.isin(range(rows // 5), pcatool.fit(values, scale=True, robust=True).set_aside).mean())
    assert np.mean(found) > 0.95


def test_a_small_group_that_a_category_explains_is_not_wild():
    random = np.random.default_rng(0)
    group = random.choice(3, 900, p=[0.6, 0.3, 0.1])
    values = planted(900, 6) + np.array([0, 3, 40])[group, None] * random.normal(size=6)
    values[5, 2] += 1e6
    table = pd.DataFrame(values).add_prefix("v").assign(kind=np.array(["a", "b", "c"])[group])
    set_aside = pcatool.fit(table, scale=True, robust=True, categorical="kind").set_aside
    assert 5 in set_aside and len(set_aside) < 10


def test_the_result_is_the_same_for_any_jobs(pca, small_blocks):
    small_blocks(2000)
    name = save("t.parquet", masked(6000, 4, 600))
    assert pca("outliers", name, "-j", 1).data == pca("outliers", name, "-j", 3).data


@pytest.mark.parametrize("seed", range(25))
def test_awkward_tables_get_verdicts(pca, seed):
    random = np.random.default_rng(seed)
    shape = random.choice([3, 6, 7, 12, 40, 90]), random.choice([1, 2, 5, 30])
    values = random.poisson(random.choice([0.2, 5]), shape) * 10.0 ** random.integers(-40, 40)
    values[0] += values.max() + 1e-40
    table = pca("outliers", save("t.parquet", values), *["--scale"] * (seed % 2)).table
    assert np.isfinite(table.t2).all() and table.outlier.mean() <= 0.5


@pytest.mark.parametrize(
    "options", [["--categorical", "kind"], ["--step", "lags:1"], ["--scale-by", "range"], ["--rotate", "varimax"]]
)
def test_with_other_options(pca, options):
    name = save("t.csv", masked(150, 4), kind=list("abc") * 50)
    pca("fit", name, *options, "--save-model", "m.json")
    alone = flagged(pca("outliers", name, *options))
    assert set(WILD[1:]) <= set(alone) and len(alone) < 20 and flagged(pca("outliers", name, "-m", "m.json")) == alone


def test_from_python():
    assert pcatool.fit(masked()).outliers(masked()).outlier[:14].all()
    model = pcatool.fit(masked(), robust=True)
    assert model.set_aside == WILD and model.outliers(masked(seed=1)).outlier[:14].all()


def test_refusals(pca, a_csv, a_model):
    assert "cannot go with --robust" in pca.error("fit", a_csv, "--robust", "--mergeable", "--save-model", "m", code=2)
    assert "leave out -m" in pca.error("outliers", a_csv, "-m", a_model, "--scale", code=2)
    assert "impute" in pca.error("outliers", a_csv, "--missing", "pairwise", code=2)
    assert "--persist" in pca.error("outliers", a_csv, "--persist", 0, code=2)


def test_a_fit_does_not_load_scipy():
    arguments = ["fit", save("t.csv", masked(columns=5)), "--save-model", "m.json"]
    code = f"import sys; from pcatool.cli.main import execute; sys.exit(execute({arguments}) or 'scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def share_set_aside(values, rows=None, **options):
    return np.isin(rows or range(len(values)), pcatool.fit(values, robust=True, **options).set_aside).mean()


def test_a_group_that_no_axis_shows():
    """The table varies alike in every direction, so only its skew gives the group away."""
    found = []
    for random in map(np.random.default_rng, range(5)):
        values = random.normal(size=(600, 12))
        values[:120, 0] += 8
        values[:, 0] /= values[:, 0].std()
        found.append(share_set_aside(values @ np.linalg.qr(random.normal(size=(12, 12)))[0], range(120)))
    assert np.mean(found) > 0.75


def test_columns_that_are_mostly_zero_make_no_row_wild():
    for seed in range(10):
        random, values = np.random.default_rng(seed), planted(400, 6, seed=seed)
        values[:, :3] = np.exp(1.5 * random.normal(size=(400, 3))) * (random.random((400, 3)) < 0.3)
        assert share_set_aside(values, scale=True) < 0.005


def test_a_wider_quarter_of_the_rows_is_a_tail_and_no_group():
    shares = []
    for random in map(np.random.default_rng, range(10)):
        values = random.normal(size=(300, 5))
        values[:75] *= 2.2
        values[-1] = 90
        shares.append(share_set_aside(values))
    assert np.mean(shares) < 0.03


def test_a_strong_direction_beyond_k_seldom_makes_a_row_wild():
    tables_with_wild_rows = 0
    for random in map(np.random.default_rng, range(60)):
        factors = random.normal(size=(20, 3)) @ (random.normal(size=(3, 500)) * [[3], [2], [1]])
        values = factors + random.normal(size=(20, 500)) * random.uniform(0.1, 1, 500)
        tables_with_wild_rows += share_set_aside(values, scale=True) > 0
    assert tables_with_wild_rows <= 7


def test_wild_rows_do_not_take_their_far_category_with_them():
    values, is_far = np.random.default_rng(0).normal(size=(400, 5)), np.arange(400) < 60
    values[is_far] += 300
    values[:12, 1] += 50
    table = np.column_stack([values, is_far])
    assert share_set_aside(table, range(12), scale=True) == 1
    assert share_set_aside(table, range(12, 60), scale=True) < 0.05


@pytest.mark.parametrize("size", [1e3, 1e12])
def test_a_gross_row_of_a_wide_table_hides_no_other(size):
    values = planted(40, 600)
    values[0] *= size
    values[1] += 3 * np.random.default_rng(1).normal(size=600)
    assert list(pcatool.fit(values, 3, scale=True, robust=True).set_aside) == [0, 1]
