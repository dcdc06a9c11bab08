"""Numbers that are right as arithmetic, and would not be what the user meant."""

import numpy as np
import pandas as pd
import pytest

import pcatool
from tests.support import PENGUINS, ROOT, close, full_svd, lines, planted, save, variances

SURVEY = "a,b,w / 2,2,1000000 / 1,3,2500000 / 5,4,800000 / 4,9,1200000"
FIRMS = "revenue,cost,rating,visits / 9000,2000,1,3 / 2000,3000,5,8 / 5000,7000,2,9 / 7000,4000,4,1"


def test_rotation_shares_out_each_row(pca):
    arguments = ["fit", PENGUINS, "--scale", "--label", "year", "--diagnostics"]
    plain = pca(*arguments).table.filter(like="cos2").dropna()
    rotated = pca(*arguments, "--rotate", "varimax").table.filter(like="cos2").dropna()
    close(rotated.sum(axis=1), plain.sum(axis=1))
    assert rotated.max().max() <= 1
    assert "oblique" in pca.error(*arguments, "--rotate", "promax", code=2)


def test_the_names_of_a_matrix_s_rows_count(pca):
    assert 'row 1 is called "c"' in pca.error("fit", lines(",a,b,c / c,1,, / b,0.6,1, / a,0.3,0.4,1"), "--matrix", 100)
    shuffled = lines(",a,b,c / c,0.3,0.4,1 / a,1,0.6,0.3 / b,0.6,1,0.4")
    expected = np.linalg.eigvalsh([[1, 0.6, 0.3], [0.6, 1, 0.4], [0.3, 0.4, 1]])[:0:-1]
    close(variances(pca, shuffled, "--matrix", 100), expected)
    assert "looks like a correlation matrix" in pca.error("fit", shuffled)


def test_a_triangle_beside_zeros_is_a_matrix(pca):
    name = lines("a,b,c / 1,0,0 / 0.6,1,0 / 0.3,0.4,1")
    assert "looks like a correlation matrix" in pca.error("fit", name)
    expected = np.linalg.eigvalsh([[1, 0.6, 0.3], [0.6, 1, 0.4], [0.3, 0.4, 1]])[:0:-1]
    close(variances(pca, name, "--matrix", 100), expected)


def test_huge_whole_weights_are_asked_about(pca):
    table = pd.read_csv(lines(SURVEY))
    relative = pca.cured("fit", "t.csv", "--weights", "w")
    close(relative["n"], table["w"].sum() ** 2 / (table["w"] ** 2).sum())
    close(relative["explained_variance"], np.linalg.eigvalsh(np.cov(table[["a", "b"]].T, aweights=table["w"]))[::-1])
    counted = pca("fit", "t.csv", "--weights", "w", "--weights-are", "counts", "--save-model", "m.json")
    assert "n = 5,500,000" in counted.err
    expected = np.linalg.eigvalsh(np.cov(table[["a", "b"]].T, fweights=table["w"]))[::-1]
    close(pca.json("show", "m.json")["explained_variance"], expected)
    close(pcatool.fit(table, weights="w", weights_are="relative").variance["variance"], relative["explained_variance"])


def test_the_kind_of_weights_survives_a_merge(pca):
    values, weights = planted(30, 3), np.arange(30) % 4 + 1
    options = ["--weights", "w", "--weights-are", "relative"]
    for name, rows in (("a", slice(12)), ("b", slice(12, 30))):
        pca(
            "fit", save("t.csv", values[rows], w=weights[rows]), *options, "--mergeable", "--save-model", f"{name}.json"
        )
    expected = np.linalg.eigvalsh(np.cov(values.T, aweights=weights))[:0:-1]
    close(pca.json("merge", "a.json", "b.json")["explained_variance"], expected)


def test_columns_without_a_say_are_named(pca):
    [warning] = pca.json("fit", lines(FIRMS))["warnings"]
    assert "rating, visits" in warning and warning.endswith("add --scale")
    assert not pca.json("fit", "t.csv", "--no-scale")["warnings"]


@pytest.mark.parametrize("kind", ["spectra", "pixels", "counts"])
def test_faint_columns_of_one_unit_are_no_warning(pca, kind):
    random, place = np.random.default_rng(0), np.linspace(-3, 3, 64)
    values = {
        "spectra": random.random((30, 1)) * np.exp(-(place**2)) + random.normal(0, 1e-4, (30, 64)),
        "pixels": np.round(random.random((30, 64)) * 255 * np.exp(-(place**2))),
        "counts": random.poisson(np.exp(np.linspace(-3, 7, 64)), (30, 64)),
    }[kind]
    names = [f"{a}{b}" for a in "bcdfghjk" for b in "lmpqrvwz"] if kind == "counts" else range(400, 464)
    pd.DataFrame(values, columns=[f"x{name}" for name in names]).to_csv("t.csv", index=False)
    assert pca.json("fit", "t.csv")["warnings"] == []


@pytest.mark.parametrize(("top", "codes"), [(5, [9]), (4, [8, 9]), (7, [9]), (10, [98, 99])])
def test_codes_beside_a_scale_are_noticed(pca, top, codes):
    random = np.random.default_rng(top)
    answers = random.integers(1, top + 1, (200, 6)).astype(float)
    is_coded = random.random(answers.shape) < 0.03
    name = save("t.csv", np.where(is_coded, random.choice(codes, answers.shape), answers))
    cure = pca.cure("fit", name, "--strict")
    close(variances(pca, name, *cure), full_svd(answers[~is_coded.any(axis=1)]).variances[:2])


@pytest.mark.parametrize("seed", range(10))
def test_counts_and_full_scales_have_no_codes(pca, seed):
    random = np.random.default_rng(seed)
    for values in (random.poisson(2.5, (100, 30)), random.integers(1, 10, (12, 8)), random.geometric(0.5, (60, 40))):
        assert not any("apart" in warning for warning in pca.json("fit", save("t.csv", values))["warnings"])
    assert not pca.json("fit", ROOT / "sample_data/survey.csv", "--missing", "impute", "--scale")["warnings"]
