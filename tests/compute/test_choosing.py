import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris, load_wine

import pcatool
from tests.support import ROOT, planted, save


def rules(pca, values, *options):
    np.save("t.npy", values)
    return pca.json("fit", "t.npy", "-k", "auto", *options)["k_by_rule"]


def test_parallel_analysis_finds_little_in_wide_noise(pca):
    random = np.random.default_rng(1)
    found = [rules(pca, random.normal(size=(600, 470)))["parallel analysis"] for _ in range(6)]
    assert np.count_nonzero(found) <= 1  # It errs in one table of twenty.


@pytest.mark.parametrize("seed", range(3))
def test_parallel_analysis_agrees_with_whole_tables_of_noise(pca, seed):
    def shares(tables):
        squares = np.linalg.svd(tables - tables.mean(axis=-2, keepdims=True), compute_uv=False) ** 2
        return squares / squares.sum(axis=-1, keepdims=True)

    random = np.random.default_rng(seed)
    values = random.normal(size=(150, 12)) * np.append([2.2, 1.9, 1.7, 1.6][: seed + 2], np.ones(10 - seed))
    passed = shares(values) > np.quantile(shares(random.normal(size=(400, 150, 12))), 0.95, axis=0)
    assert rules(pca, values)["parallel analysis"] == passed.argmin() > 0


@pytest.mark.parametrize("scale", [[], ["--scale"]])
def test_curves_without_a_floor_of_noise_keep_their_slope(pca, scale):
    """A level, and a smooth random walk along the columns: the variances fall all the way, as those of yields do."""
    random = np.random.default_rng(0)
    walk = random.normal(size=(500, 12)).cumsum(axis=1).cumsum(axis=1)
    curves = 100 * random.normal(size=(500, 1)) + walk
    assert 2 <= pca.json("fit", save("t.csv", curves), "-k", "auto", *scale)["k"] <= 4


def iris_and_nearly_a_sum():
    iris = load_iris().data
    return np.column_stack([iris, iris[:, 0] + iris[:, 2] + np.random.default_rng(0).normal(0, 0.02, 150)])


@pytest.mark.parametrize(
    ("table", "k"),
    [
        (lambda: load_breast_cancer().data, 5),
        (lambda: load_iris().data, 1),
        (iris_and_nearly_a_sum, 1),
        (lambda: load_wine().data, 3),
        (lambda: load_diabetes().data, 3),
        (lambda: load_digits().data, 16),
    ],
)
def test_real_tables_get_what_shuffled_columns_give(table, k):
    assert len(pcatool.fit(table(), "auto", scale=True).variance) == k


def test_a_mixed_table(pca):
    assert (
        pca.json("fit", ROOT / "sample_data/survey.csv", "--categorical", "all,region", "--scale", "-k", "auto")["k"]
        == 2
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_nearly_redundant_column_changes_nothing_and_the_level_divides_the_variances(pca, seed):
    values = planted(2000, 12, rank=2 + seed % 3, seed=seed)
    twin = values[:, 0] + np.random.default_rng(seed).normal(0, 1e-3, 2000)
    options = "-k", "auto", "--save-model", "m.json", *["--scale"] * (seed % 2)
    k = pca.json("fit", save("t.parquet", np.column_stack([values, twin])), *options)["k"]
    assert k <= pca.json("fit", save("u.parquet", values), *options)["k"] + 1 <= 3 + seed % 3
    model = json.loads(Path("m.json").read_text())
    assert model["further_variance"][0] <= model["noise"]["level"] < model["explained_variance"][-1]


@pytest.mark.parametrize("missing", ["mean", "impute", "pairwise"])
def test_estimated_answers_are_no_signal(pca, missing):
    random = np.random.default_rng(0)
    answers = pd.DataFrame(random.choice(list("abcd"), (900, 20), p=[0.5, 0.3, 0.15, 0.05])).add_prefix("q")
    answers.iloc[:160, 2:] = None
    answers.mask(random.random(answers.shape) < 0.03).to_csv("t.csv", index=False)
    assert pca.json("fit", "t.csv", "--categorical", "all", "--missing", missing, "-k", "auto")["k"] == 1
