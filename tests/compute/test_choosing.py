import numpy as np
import pytest

from tests.support import save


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
