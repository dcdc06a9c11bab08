"""Oblique rotation, matrices, pairs, and the table for a paper."""

import html.parser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pcatool
from tests.support import WINE, close, components, planted, save, variances, write

SIX = WINE, "-c", "alcohol:total_phenols", "--scale"
# From R's promax and GPArotation's oblimin with Kaiser normalisation, up to the order and signs of the columns.
PATTERNS = {
    "promax": [[0.0977, 0.6401, 0.6655, 0.8364, 0.0758, 0.4423], [0.7011, 0.0103, 0.6364, 0.1021, 0.7066, 0.5723]],
    "oblimin": [[0.1031, 0.6384, 0.6585, 0.8349, 0.0699, 0.4456], [0.7038, 0.0312, 0.6144, 0.1292, 0.7037, 0.5864]],
}


def read(name):
    return pd.read_csv(name, index_col=0, engine="pyarrow")


@pytest.mark.parametrize("method", PATTERNS)
def test_patterns_agree_with_r(pca, method):
    pca("fit", *SIX, "--rotate", method, "--loadings", "l.csv")
    close(sorted(np.abs(read("l.csv").T.values).tolist()), PATTERNS[method], 1e-4)


@pytest.mark.parametrize("method", PATTERNS)
@pytest.mark.parametrize(
    ("k", "options"), [(1, []), (3, ["--scale"]), (3, ["--whiten"]), (4, ["--align-to", "p/model.json"])]
)
def test_an_oblique_rotation_changes_only_the_axes(pca, method, k, options):
    name = save("t.csv", values := planted(80, 7, seed=k))
    pca("fit", name, "-k", k, *(option for option in options if option == "--scale"), "--out-dir", "p")
    found = pca.json("fit", name, "-k", k, *options, "--rotate", method, "--out-dir", "r")
    scores = components("r/scores.csv")
    close(components(pca("transform", name, "-m", "r/model.json").table), scores)
    close(np.corrcoef(scores.T), np.squeeze(found["component_correlations"]))
    close(scores.var(axis=0, ddof=1), 1 if "--whiten" in options else found["explained_variance"])
    close(sum(found["explained_variance"]), read("p/variance.csv")["variance"].sum())
    pca("show", "r/model.json", "--loadings", "structure.csv", "--loadings-kind", "correlation")
    close(read("structure.csv"), np.corrcoef(values.T, scores.T)[:7, 7:])
    plain, turned = (pca("reconstruct", f"{out}/scores.csv", "-m", f"{out}/model.json").table for out in "pr")
    close(turned, plain)
    plain, turned = (pca("outliers", name, "-m", f"{out}/model.json").table[["t2", "q"]] for out in "pr")
    close(turned, plain)


def test_adequacy_agrees_with_psych(pca):
    pca("fit", *SIX, "--save-model", "m.json")
    found = pca.json("show", "m.json")
    close([found["kmo"], found["bartlett"]["chi_square"], found["bartlett"]["df"]], [0.488008011, 199.3562331, 15])
    close(sum(found["communalities"].values()), sum(found["explained_variance"]))
    assert "KMO 0.49" in pca("show", "m.json", "-v").out and pca.json("fit", *SIX[:-1])["kmo"] is None


@pytest.mark.parametrize("width", [2, 3, 4, 5, 40])
def test_bartletts_p(pca, width):
    found = pca.json("fit", save("t.csv", np.random.default_rng(0).normal(size=(99, width))), "--scale")["bartlett"]
    close(found["p"], stats.chi2.sf(found["chi_square"], found["df"]))


@pytest.mark.parametrize("scale", [[], ["--scale"]])
def test_pairwise_agrees_with_pandas(pca, small_blocks, scale):
    small_blocks(100)
    frame = pd.DataFrame(planted(200, 6, noise=3) + 1e6).mask(np.random.default_rng(0).random((200, 6)) < 0.2)
    expected = np.linalg.eigvalsh((frame - 1e6).corr() if scale else (frame - 1e6).cov())[::-1][:2]
    fit = save("t.csv", frame), "--missing", "pairwise", *scale
    close(variances(pca, *fit, "--save-model", "m.json"), expected)
    scores = pca("fit", *fit).table
    assert scores["PC1"].isna().equals(frame.isna().any(axis=1))
    close(pca("transform", "t.csv", "-m", "m.json").table, scores)
    assert 'both "a" and "b"' in pca.error("fit", write("t.csv", "a,b,c\n1,,2\n3,,1\n,2,5\n,7,7\n"), *fit[1:])


@pytest.mark.parametrize("kind", ["corr", "cov"])
@pytest.mark.parametrize("triangle", [False, True])
def test_a_matrix_is_recognised_and_fitted(pca, kind, triangle):
    frame = pd.read_csv(save("rows.csv", planted(50, 5)))
    getattr(frame, kind)().where(np.tri(5, dtype=bool) | (not triangle)).to_csv("m.csv")
    assert f"looks like a {kind}" in pca.error("fit", "m.csv") and "--matrix N" in pca.error("fit", "m.csv", "--scale")
    found, expected = (
        pca.json("fit", "m.csv", "--matrix", 50, "--out-dir", "out"),
        pca.json("fit", "rows.csv", *["--scale"] * (kind == "corr")),
    )
    close(found["explained_variance"], expected["explained_variance"])
    assert found["rows_used"] == 50 and found["bartlett"] == pytest.approx(expected["bartlett"])
    assert not Path("out/scores.csv").exists()
    assert "lacks the means" in pca.error("transform", "rows.csv", "-m", "out/model.json")
    assert "is square" in pca.error("fit", "rows.csv", "--matrix", 50)
    assert triangle or pca.json("fit", "m.csv", "--matrix", 0)["rows_used"] == 5


def test_a_square_table_is_not_a_matrix(pca):
    assert pca.json("fit", name := save("t.csv", planted(5, 5)))["rows_used"] == 5
    assert "no correlation or covariance matrix" in pca.error("fit", name, "--matrix", 9)


def test_the_table_is_sorted_and_cut(pca):
    pca("fit", *SIX, "--rotate", "oblimin", "--table", "t.csv", "--cutoff", 0.3, "--out-dir", "out")
    table, loadings = read("t.csv"), read("out/loadings.csv")
    ranked = [(loadings.loc[name].abs().argmax(), -loadings.loc[name].abs().max()) for name in table.index[:6]]
    assert ranked == sorted(ranked)
    close(table.loc[loadings.index, ["RC1", "RC2"]], loadings.where(loadings.abs() >= 0.3))
    close(table.loc["Initial variance"][:2], variances(pca, *SIX))
    close(table.loc["Rotated variance"][:2], read("out/variance.csv")["variance"])
    close(abs(table.loc["Correlation with RC1", "RC2"]), 0.06989857, 1e-6)
    pca("show", "out/model.json", "--table", "t.xlsx", "--cutoff", 0.3)
    close(pd.read_excel("t.xlsx", index_col=0, engine="openpyxl"), table)
    close(pcatool.load("out/model.json").table(0.3), table)
    lines = pca("show", "out/model.json", "--table", "-").out.splitlines()
    assert lines[1].split() == [
        table.index[0],
        *(f"{x:.2f}" for x in [*loadings.loc[table.index[0]], *table.iloc[0, 2:]]),
    ]


def test_names_stay_text_in_the_table(pca):
    name = write("t.csv", '<b>x</b>,"a|*b*",=1+1\n1,2,4\n2,1,4\n3,5,1\n4,3,0\n')
    for kind in ("md", "html", "csv"):
        pca("fit", name, "--table", f"table.{kind}")
    assert "| a\\|\\*b\\* |" in Path("table.md").read_text() and "'=1+1" in Path("table.csv").read_text()
    texts, parser = [], html.parser.HTMLParser()
    parser.handle_data = texts.append
    parser.feed(Path("table.html").read_text())
    assert "<b>x</b>" in texts
