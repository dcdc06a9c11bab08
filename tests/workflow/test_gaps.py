"""A gap in any cell that a step reads is a gap, and a row without any value is never a sample."""

import numpy as np
import pandas as pd
import pytest

from tests.support import close, components, full_svd, lines, planted, save, step_options, variances

TWINS = "name,big,a,b / s1,900,60,40 / s2,900,40,60 / s3,900,70,30 / s4,900,30,70 / s5,900,55,45 / s6,,55,45"
SIZED = ["--normalize", "sum", "--top-features", 2, "-k", 1]
EMPTY = "id,a,b / s1,1,2 / s2,2,1 / s3,3,5 / s4,4,3 / s5,,"


def test_a_gap_in_a_dropped_column_drops_the_row(pca):
    result = pca("fit", lines(TWINS), *SIZED, "-o", "-", "--save-model", "m.json")
    assert "missing cells in big (1)" in result.err
    close(result.table["PC1"][:5], (np.array([60, 40, 70, 30, 55]) - 51) * 2**0.5 / 1000)
    assert np.isnan(components(result.table)[5, 0])
    assert np.isnan(components(pca("transform", "t.csv", "-m", "m.json").table)[5, 0])
    assert 'line 7, column "big"' in pca.error("fit", "t.csv", *SIZED, "--missing", "error")


@pytest.mark.parametrize("policy", ["mean", "impute"])
def test_a_gap_in_a_dropped_column_is_allowed_for(pca, policy):
    scores = components(pca("fit", lines(TWINS), *SIZED, "--missing", policy).table)[:, 0]
    close(scores[5], scores[4], 2e-3)


@pytest.mark.parametrize("steps", ["sum top:3", "l2 log top:3", "clr top:3", "snv top:3", "sum log dispersed:3"])
def test_no_row_is_scored_from_a_part_of_what_sized_it(pca, small_blocks, steps):
    small_blocks(100)
    values = np.exp(planted(60, 8, seed=2) / 20) * np.array([900, *range(10, 17)])
    pca("fit", save("whole.csv", values), *step_options(steps), "--save-model", "m.json")
    for column in range(8):
        values[column * 7, column] = np.nan
    scores = components(pca("transform", save("gaps.csv", values), "-m", "m.json").table)
    assert np.flatnonzero(np.isnan(scores[:, 0])).tolist() == list(range(0, 56, 7))


def test_a_gap_that_no_step_reads_is_none(pca):
    result = pca("fit", lines(TWINS), "--top-features", 2, "-k", 1, "--strict")
    assert np.isfinite(components(result.table)).all()


@pytest.mark.parametrize("policy", ["mean", "impute"])
def test_an_empty_row_is_not_an_average_sample(pca, policy):
    result = pca("fit", lines(EMPTY), "--missing", policy, "-o", "-", "--save-model", "m.json")
    assert "1 row had no value at all, and got empty scores: s5" in result.err
    close(components(result.table), [*full_svd([[1, 2], [2, 1], [3, 5], [4, 3]]).scores, [np.nan, np.nan]])
    assert np.isnan(components(pca("transform", "t.csv", "-m", "m.json").table)[4]).all()
    assert np.isnan(pca("outliers", "t.csv", "-m", "m.json").table["t2"][4])
    assert pca("impute", "t.csv").rows[5] == ["s5", "", ""]


def test_a_mostly_empty_sample_is_named(pca):
    values = planted(30, 6)
    values[7, 1:] = values[9, 0] = np.nan
    name = save("t.csv", values, name=[f"s{row}" for row in range(30)])
    assert pca.json("fit", name, "--missing", "impute")["warnings"] == ["most cells had to be estimated in 1 row: s7"]


def test_a_pair_without_a_correlation_is_named(pca):
    name = lines("a,b,c / 1,5,2 / 2,5,1 / 3,5,7 / ,1,3 / ,9,4 / ,4,9")
    assert '"b" is constant in the rows that have "a"' in pca.error("fit", name, "--missing", "pairwise", "--scale")


def test_the_fewest_columns_are_offered(pca):
    values = planted(100, 12)
    values[:70, 3] = np.nan
    for column in range(4, 11):
        values[column * 4 : column * 4 + 12, column] = np.nan
    assert pca.cure("fit", save("t.csv", values)) == ["-x", "v3"]


def test_rare_proteins_can_be_dropped_first(pca):
    values = np.exp(planted(12, 200) / 10)
    values[:, 100:][np.random.default_rng(0).random((12, 100)) < 0.6] = np.nan
    name = save("t.csv", values.T, protein=[f"p{row}" for row in range(200)])
    assert "add --step present --missing impute" in pca.error("fit", name, "--transpose")


def test_one_rule_for_missing_words_in_labels(pca):
    groups = ["a", "b", "?", "a", "b", "unknown", "None", "a", "b", "None", " NA", "99.0"]
    name, words = save("t.csv", planted(12, 3), group=groups), ["--na-value", "unknown", "--na-value", "99"]
    label = pca.json("columns", name, *words)["columns"][0]
    assert (label["name"], label["missing"]) == ("group", 4)
    levels = pca.json("fit", name, *words, "--categorical", "group")["features"][3:]
    assert levels == ["group=None", "group=a", "group=b"]
    known = [0, 1, 3, 4, 6, 7, 8, 9]
    scores = pd.Series(full_svd(planted(12, 3)).scores[known, 0])
    means = scores.groupby(np.take(groups, known)).transform("mean")
    close(pca.json("fit", name, *words)["label_association"][0]["eta_squared"][0], means.var() / scores.var())


def test_text_alone_is_cured_by_categories(pca):
    name = lines("colour,size / red,big / blue,big / red,small / blue,small / red,big / red,big")
    close(pca.cured("fit", name)["explained_variance"], variances(pca, name, "--categorical", "colour,size"))


def test_a_row_that_lacks_most_of_its_total_gets_its_size(pca):
    values = np.exp(planted(200, 6, rank=1, noise=0.02) / 30) * [5000, 10, 20, 30, 40, 50]
    options = ["--step", "sum", "--step", "log", "-k", 1, "--missing", "impute"]
    whole = pca("fit", save("t.csv", values), *options, "-o", "-", "--save-model", "m.json").table["PC1"]
    values[:, 0] = np.nan
    gappy = pca("transform", save("gaps.csv", values), "-m", "m.json").table["PC1"]
    assert np.abs(gappy - whole).max() < 0.5 * whole.std()
