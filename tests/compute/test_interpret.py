import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from sklearn.decomposition import PCA

import pcatool
from tests.support import PENGUINS, WINE, close, components, full_svd, planted, save, write


@pytest.mark.parametrize(
    ("kind", "value"),
    [("weights", 0.946), ("scaled", 1.849), ("correlation", 0.961), ("cos2", 0.924), ("contribution", 89.468)],
)
def test_kinds_of_loading(pca, a_csv, kind, value):
    assert round(pca("fit", a_csv, "--loadings", "-", "--loadings-kind", kind).table.PC1[0], 3) == value


@pytest.mark.parametrize("options", [[], ["--whiten"]])
def test_diagnostics(pca, options):
    table = pca("fit", save("t.csv", values := planted(30, 5)), "--diagnostics", *options).table
    squares = full_svd(values).scores ** 2
    close(table.filter(like="cos2"), squares[:, :2] / squares.sum(axis=1, keepdims=True))
    close(table.filter(like="contribution"), 100 * squares[:, :2] / squares[:, :2].sum(axis=0))
    close(table.reconstruction_error, squares[:, 2:].sum(axis=1))


def test_label_association(pca, small_blocks):
    small_blocks(200)
    document = pca.json("fit", PENGUINS, "--scale", "--label", "year", "-o", "s.csv")
    found, scores = {entry["label"]: entry for entry in document["label_association"]}, pd.read_csv("s.csv")
    for label in ("species", "sex"):
        known = scores.dropna(subset=[label, "PC1"])
        close(found[label]["eta_squared"][0], known.groupby(label).PC1.transform("mean").var() / known.PC1.var())
    close(found["year"]["correlation"], [scores.year.corr(scores.PC1), scores.year.corr(scores.PC2)])


@pytest.mark.parametrize("columns", ["1-13", "1,2"])
def test_varimax_finds_the_best_angle(pca, columns):
    options = [WINE, "-c", columns, "--scale", "--loadings", "-"]
    plain = components(pca("fit", *options, "--loadings-kind", "scaled").table)
    rotated = pca("fit", *options, "--rotate", "varimax", "-o", "s.csv").table

    def criterion(loadings):
        return np.var(loadings**2 / (loadings**2).sum(axis=1, keepdims=True), axis=0).sum()

    def loss(angle):
        return -criterion(plain @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])

    start = min(np.linspace(0, np.pi / 2, 50), key=loss)
    close(criterion(components(rotated)), -minimize_scalar(loss, (start - 0.04, start, start + 0.04)).fun)
    assert list(rotated) == ["feature", "RC1", "RC2"]
    close(np.cov(components("s.csv").T), np.diag((components(rotated) ** 2).sum(axis=0)))
    close(np.corrcoef(pd.read_csv(WINE).alcohol, components("s.csv")[:, 0])[0, 1], rotated.RC1[0])


@pytest.mark.filterwarnings("ignore::pcatool.PcaWarning")
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("wide", [False, True])
def test_auto_recovers_a_planted_rank_as_often_as_mle(scale, wide):
    random, ours, theirs = np.random.default_rng(0), 0, 0
    for rows, columns in [(30, 120), (50, 200)] if wide else [(200, 12), (100, 40)]:
        for strength in np.repeat([0.22, 0.3, 1.0], 8):
            values = strength * random.normal(size=(rows, 3)) @ random.normal(size=(3, columns))
            values += random.normal(size=values.shape)
            ours += len(pcatool.fit(values, "auto", scale=scale).variance) == 3
            standard = (values - values.mean(axis=0)) / (values.std(axis=0) if scale else 1)
            # mle refuses wide tables, so it is given the transpose, less the direction that centring removed.
            theirs += (
                PCA("mle").fit((standard.T @ np.linalg.svd(standard)[0][:, :-1]) if wide else standard).n_components_
                == 3
            )
    assert ours >= theirs and ours >= 24


def test_auto_shows_the_other_rules_and_admits_to_noise(pca):
    result = pca("fit", save("t.csv", planted(200, 20)), "-k", "auto", "--verbose")
    assert len(result.rows[0]) == 3
    for rule in ("noise edge 3", "parallel analysis", "Gavish–Donoho 3", "Kaiser", "broken stick", "90% of variance"):
        assert rule in result.err
    noise = save("noise.csv", np.random.default_rng(0).normal(size=(200, 20)))
    assert "no component rises above noise" in pca("fit", noise, "-k", "auto").err
    assert pca.json("fit", save("exact.csv", planted(50, 12, noise=0)), "-k", "auto")["k"] == 3


def test_groups_of_one_row_explain_nothing(pca):
    name = write("t.csv", "s,x,y\nA,1,5\n,2,3\n,4,4\nB,3,1\n,5,9\n,2,2\n")
    assert pca.json("fit", name)["label_association"] == []
