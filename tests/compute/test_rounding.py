"""A column that varies only by rounding is constant. One that is merely small, or far from zero, is not."""

import numpy as np
import pytest

from tests.support import close, components, full_svd, lines, planted, save, step_options, variances

DEPTHS = "depth,a,b / 0.1,1,2 / 0.2,3,1 / 0.3,2,5 / 0.4,4,4 / 0.5,9,5 / 0.6,6,9 / 0.7,7,7 / 0.8,2,8"
OTHERS = np.exp(planted(40, 3, seed=4) / 9)
BATCH = np.arange(40) % 4


def test_even_steps_have_no_differences(pca):
    close(variances(pca, lines(DEPTHS), "--step", "diff", "--scale", "-k", "all"), [1.46655361, 0.53344639])


def centred_by_batch(values):
    return values - np.array([values[batch == BATCH].mean(axis=0) for batch in BATCH])


def shares(values):
    return values / values.sum(axis=1, keepdims=True)


MADE_CONSTANT = {
    "diff": (1e6 + 0.1 * np.arange(40), lambda values: np.diff(values, axis=0)),
    "diff diff": (0.01 * np.arange(40) ** 2, lambda values: np.diff(values, 2, axis=0)),
    "returns": (100 * 1.01 ** np.arange(40), lambda values: np.diff(np.log(values), axis=0)),
    "center-by:batch": (np.array([0.1, 0.7, 1.3, 2.9])[BATCH], centred_by_batch),
    "sum": (OTHERS.sum(axis=1) / 9, lambda values: 0.9 * shares(values)),
}


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("solver", ["eigen", "svd", "iterative"])
@pytest.mark.parametrize("steps", MADE_CONSTANT)
def test_what_a_step_makes_constant_is_no_feature(pca, small_blocks, steps, solver, name):
    small_blocks(50)
    column, oracle = MADE_CONSTANT[steps]
    save(name, np.column_stack([column, OTHERS]), batch=[f"b{batch}" for batch in BATCH])
    truth = full_svd(oracle(OTHERS), scale=True)
    pca("fit", name, *step_options(steps), "--scale", "--solver", solver, "--out-dir", "out")
    close(components("out/scores.csv")[-len(truth.scores) :], truth.scores[:, :2], 1e-7)
    assert not components("out/loadings.csv")[0].any()
    close(components(pca("transform", name, "-m", "out/model.json").table), components("out/scores.csv"))
    assert pca.json("outliers", name, "-m", "out/model.json")["flagged"] <= 3


@pytest.mark.parametrize(("size", "offset"), [(1e-30, 0), (1e-3, 1e9), (1, 1.7e15)])
@pytest.mark.parametrize("steps", ["", "diff"])
def test_a_small_or_distant_column_still_counts(pca, size, offset, steps):
    wobble = np.random.default_rng(0).integers(0, 50, 40)
    values = np.column_stack([offset + size * wobble, OTHERS])
    expected = full_svd(np.diff(values, axis=0) if steps else values, scale=True).variances
    close(variances(pca, save("t.parquet", values), "-c", "v*", *step_options(steps), "--scale", "-k", "all"), expected)


def test_a_sum_of_shares_that_was_saved_is_constant(pca):
    values = np.column_stack([shares(OTHERS).sum(axis=1), OTHERS])
    assert np.ptp(values[:, 0]) > 0
    close(variances(pca, save("t.csv", values), "--scale", "-k", "all"), full_svd(OTHERS, scale=True).variances)


def test_merging_does_not_bring_rounding_back(pca):
    values = np.column_stack([OTHERS.sum(axis=1) / 9, OTHERS])
    for name, part in (("a", values[:15]), ("b", values[15:])):
        pca("fit", save(f"{name}.csv", part), "--step", "sum", "--scale", "--mergeable", "--save-model", f"{name}.json")
    close(pca.json("merge", "a.json", "b.json")["explained_variance"], full_svd(shares(OTHERS), True).variances[:2])


def test_thirds_that_a_spreadsheet_saved_have_no_differences(pca):
    rows = (f"{1000 + row / 3:.15g},{a:.4f},{b:.4f}" for row, (a, b) in enumerate(OTHERS[:, :2]))
    result = pca.json("fit", lines("depth,a,b / " + " / ".join(rows)), "--step", "diff", "--scale")
    assert result["constant"] == ["depth"]
