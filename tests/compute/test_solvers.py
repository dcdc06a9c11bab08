"""Every solver and shape against a full SVD, and the identities that define the method."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from tests.support import close, components, full_svd, planted, save

SOLVERS = ["auto", "eigen", "svd", "iterative"]
SHAPES = {
    "tall": planted(3000, 12),
    "wide": planted(25, 1500),
    "square": planted(150, 150),
    "rank-deficient": planted(200, 4) @ np.random.default_rng(1).normal(size=(4, 30)),
    "flat": np.random.default_rng(2).normal(size=(500, 300)),
    "offset": planted(400, 6) + 1e9,
    "graded near the origin": planted(300, 200) * 0.97 ** np.arange(200) + 200 * 0.97 ** np.arange(200),
}


def fitted(pca, name, *options):
    document = pca.json("fit", name, "--out-dir", "out", "--output-format", "parquet", *options)
    return document, components("out/loadings.parquet"), components("out/scores.parquet")


def solved(pca, name, *options):
    """The same without a saved model, whose outlier limits take far longer than the solver."""
    document = pca.json("fit", name, "--loadings", "loadings.parquet", "-o", "scores.parquet", *options)
    return document, components("loadings.parquet"), components("scores.parquet")


@cache
def truth_of(shape, scale):
    return full_svd(SHAPES[shape], scale=scale)


@pytest.mark.parametrize("options", [[], ["--scale"]])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("solver", SOLVERS)
def test_agrees_with_a_full_svd(pca, small_blocks, solver, shape, options):
    small_blocks(20_000)
    truth = truth_of(shape, bool(options))
    run = fitted if solver == "auto" else solved
    document, axes, scores = run(pca, save("t.parquet", SHAPES[shape]), "-k", 3, "--solver", solver, *options)
    assert_allclose(document["explained_variance"], truth.variances[:3], rtol=1e-9)
    assert_allclose(document["total_variance"], truth.variances.sum(), rtol=1e-9)
    assert_allclose(axes, truth.axes[:, :3], atol=1e-7)
    assert_allclose(scores, truth.scores[:, :3], atol=1e-5)


@pytest.mark.parametrize("seed", range(24))
def test_identities(pca, small_blocks, seed):
    random = np.random.default_rng(seed)
    rows, columns = random.integers(8, 70, 2)
    k = int(random.integers(1, 6))
    values = planted(rows, columns, seed=seed) * random.uniform(0.5, 2, columns) + random.normal(0, 50, columns)
    small_blocks(int(random.integers(1, 900)))
    document, axes, scores = fitted(pca, save("t.csv", values), "-k", k, "--solver", SOLVERS[seed % 4])
    variances = np.array(document["explained_variance"])

    close(axes.T @ axes, np.eye(k), 1e-12)
    close(np.atleast_2d(np.cov(scores.T)), np.diag(variances))
    back = pca("reconstruct", "out/scores.parquet", "-m", "out/model.json").table.to_numpy()
    error = np.square(values - back).sum() / (rows - 1)
    close([error, document["reconstruction_error"]], full_svd(values).variances[k:].sum())
    for step in (1e-3, 0.1, 100):
        other = np.linalg.qr(axes + step * random.normal(size=axes.shape))[0]
        assert np.var(values @ other, axis=0, ddof=1).sum() < variances.sum()
    assert np.array_equal(components(pca("transform", "t.csv", "-m", "out/model.json").table), scores)


@pytest.mark.parametrize("seed", range(10))
def test_any_split_order_and_format_give_the_same_answer(pca, small_blocks, seed):
    random = np.random.default_rng(seed)
    values = planted(90, 5, seed=seed) + 10.0 ** random.integers(0, 10)
    parts = np.split(random.permutation(values), np.sort(random.choice(np.arange(1, 90), 4, replace=False)))
    names = [save(f"{at}.{random.choice(['csv', 'parquet'])}", part) for at, part in enumerate(parts)]
    small_blocks(int(random.integers(1, 200)))
    document = pca.json("fit", *names, "-k", 5, "-j", random.integers(1, 5), "--loadings", "l.csv")
    assert_allclose(document["explained_variance"], full_svd(values).variances, rtol=1e-9)
    assert_allclose(components("l.csv"), full_svd(values).axes, atol=1e-7)


@pytest.mark.parametrize("shape", [(3000, 4), (20, 900)])
@pytest.mark.parametrize("solver", SOLVERS)
def test_an_offset_that_leaves_three_digits(pca, solver, shape):
    np.save("t.npy", values := planted(*shape) + 1e13)
    found = pca.json("fit", "t.npy", "--solver", solver)["explained_variance"]
    assert_allclose(found, full_svd(values - 1e13).variances[:2], rtol=1e-9)


def test_scikit_learn_agrees(pca):
    theirs = PCA(3, svd_solver="full", whiten=True)
    scores = theirs.fit_transform(values := planted(100, 7))
    document, axes, ours = fitted(pca, save("t.csv", values), "-k", 3, "--whiten")
    close(document["explained_variance_ratio"], theirs.explained_variance_ratio_)
    close(axes.T, theirs.components_)
    close(ours, scores)


@pytest.mark.parametrize("shape", [(60, 5), (8, 40)])
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("options", [[], ["--scale"]])
def test_no_center(pca, solver, shape, options):
    values = planted(*shape) + 5
    document, axes, _ = fitted(pca, save("t.csv", values), "--no-center", "--solver", solver, *options)
    truth = full_svd(values, scale=bool(options), center=False)
    close(document["explained_variance"], truth.variances[:2])
    close(axes, truth.axes[:, :2], 1e-7)


@pytest.mark.parametrize("shape", [(500, 6), (7, 1200)])
def test_auto_moves_to_svd_before_a_small_component_is_lost(pca, shape):
    random = np.random.default_rng(0)
    turn = np.linalg.qr(random.normal(size=(shape[1], 6)))[0]
    name = save("t.parquet", values := random.normal(size=(shape[0], 6)) * 10.0 ** -np.arange(6) @ turn.T)
    assert pca.json("fit", name, "-k", 2)["solver"] == "eigen"
    document = pca.json("fit", name, "-k", 6)
    assert document["solver"] == "svd"
    assert_allclose(document["explained_variance"], full_svd(values).variances[:6], rtol=1e-9)
    for solver in ("eigen", "iterative"):
        document = pca.json("fit", name, "-k", 6, "--solver", solver)
        warned = any("may lose digits" in warning for warning in document["warnings"])
        assert warned == (shape[1] > 6)
        sure = 5 if warned else 6
        assert_allclose(document["explained_variance"][:sure], full_svd(values).variances[:sure], rtol=1e-9)


@pytest.mark.parametrize("solver", SOLVERS)
def test_all_and_shares_stop_at_the_rank(pca, solver):
    name = save("t.csv", values := SHAPES["rank-deficient"] + 1000)
    for options in (["-k", "all"], ["--keep-variance", 1]):
        assert pca.json("fit", name, "--solver", solver, *options)["k"] == 4
    shares = np.cumsum(full_svd(values).variances) / full_svd(values).variances.sum()
    assert pca.json("fit", name, "--solver", solver, "--keep-variance", shares[1] + 1e-6)["k"] == 3


@pytest.mark.parametrize("falloff", [0.97, 0.8, 0.4])
@pytest.mark.parametrize("offset", [0, 300])
def test_float32_is_exact_to_its_own_tolerance(pca, falloff, offset):
    random = np.random.default_rng(0)
    turn = np.linalg.qr(random.normal(size=(300, 300)))[0]
    values = (random.normal(size=(6000, 300)) * falloff ** np.arange(300) @ turn + offset).astype(np.float32)
    np.save("t.npy", values)
    document, axes, scores = solved(pca, "t.npy", "-k", 6)
    truth = full_svd(values)
    assert_allclose(document["explained_variance"], truth.variances[:6], rtol=1e-5)
    assert_allclose(axes, truth.axes[:, :6], atol=1e-5)
    assert_allclose(scores, truth.scores[:, :6], atol=1e-4)
    assert scores.dtype == np.float32


@pytest.mark.parametrize("seed", range(12))
def test_float32_noise_under_a_strong_signal_keeps_its_variances(pca, seed):
    random = np.random.default_rng(seed)
    signal = random.normal(size=(700, 3)) @ random.normal(size=(3, 310)) * (2 + seed)
    np.save("t.npy", values := (signal + random.normal(size=(700, 310))).astype(np.float32))
    found = pca.json("fit", "t.npy", "-k", 60)["explained_variance"]
    assert_allclose(found, np.linalg.eigvalsh(np.cov(values.T, dtype=float))[:-61:-1], rtol=1e-5)


def test_a_large_square_table_is_solved_iteratively_in_little_memory(pca):
    np.save("t.npy", values := planted(1300, 1100))
    document, axes, _ = fitted(pca, "t.npy", "--memory", "20MiB")
    assert document["solver"] == "iterative"
    assert_allclose(axes, full_svd(values).axes[:, :2], atol=1e-7)
    assert "--memory" in pca.error("fit", "t.npy", "--memory", "20MiB", "--solver", "eigen")


def test_no_convergence_is_an_error(pca, monkeypatch):
    monkeypatch.setattr("pcatool.compute.solvers.iterative.MOST_PASSES", 2)
    assert "did not converge" in pca.error("fit", save("t.parquet", SHAPES["flat"]), "--solver", "iterative")


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_same_command_gives_the_same_bytes(pca, small_blocks, solver):
    small_blocks(500)
    name = save("t.csv", planted(900, 20))
    assert len({pca("fit", name, "--solver", solver, "-j", 3).data for _ in range(3)}) == 1


def test_a_sparse_table_whose_variance_repeats_more_often_than_a_step_has_vectors(pca):
    """One-hot columns of equal counts have one variance many times over."""
    counts = np.r_[np.full(21, 40), np.arange(900) % 23 + 2]
    table = scipy.sparse.csr_array(np.eye(len(counts)))[np.repeat(np.arange(len(counts)), counts)]
    scipy.sparse.save_npz("t.npz", table)
    expected = np.linalg.eigvalsh((np.diag(counts) - np.outer(counts, counts) / counts.sum()) / (counts.sum() - 1))
    found = pca.json("fit", "t.npz", "-k", 20, "--solver", "iterative")["explained_variance"]
    assert_allclose(found, expected[:-21:-1], rtol=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_float32_variances_hold_on_any_spectrum_and_so_do_a_narrow_table_s_smallest(pca, seed):
    random = np.random.default_rng(seed)
    rows, width = int(random.choice([60, 2000, 20_000])), int(random.choice([3, 12, 40]))
    sizes = np.geomspace(1, 10 ** -random.uniform(0, 4), width)
    values = random.normal(size=(rows, width)) * sizes @ np.linalg.qr(random.normal(size=(width, width)))[0]
    np.save("t.npy", values := (values + random.choice([0, 5])).astype(np.float32))
    k = int(random.integers(1, width // 2 + 1))
    pca("fit", "t.npy", "-k", k, "--save-model", "m.json")
    model, truth = json.loads(Path("m.json").read_text()), full_svd(values).variances
    found = model["explained_variance"] + model["further_variance"]
    assert_allclose(found[:k], truth[:k], rtol=1e-5)
    assert_allclose(found, truth, rtol=1e-3)
