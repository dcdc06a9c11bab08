"""A fit for each group, against a pandas loop."""

import os

import numpy as np
import pandas as pd
import pytest

import pcatool
from tests.support import PENGUINS, close, components, files, full_svd, planted, save, write

BY_SPECIES = PENGUINS, "-x", "year", "--scale", "--by", "species"


def by_loop(values, groups, k=2, scale=False):
    """Each group's scores with the signs of the whole table, its variances, and its turns."""
    is_whole = ~np.isnan(values).any(axis=1)
    whole, scores, facts = full_svd(values[is_whole], scale).axes[:, :k], np.full((len(values), k), np.nan), {}
    for group in np.unique(groups[is_whole]):
        own = full_svd(values[is_whole & (groups == group)], scale)
        cosines = (own.axes[:, :k] * whole).sum(axis=0)
        scores[is_whole & (groups == group)] = own.scores[:, :k] * np.sign(cosines)
        facts[group] = own.variances[:k], np.degrees(np.arccos(np.abs(cosines)))
    return scores, facts


def penguins():
    table = pd.read_csv(PENGUINS)
    return by_loop(table.filter(regex="_(mm|g)$").to_numpy(), table.species.to_numpy(str), scale=True)


def test_scores_variances_loadings_and_models(pca):
    scores, facts = penguins()
    told = pca("fit", *BY_SPECIES, "--out-dir", "out").err
    close(components("out/scores.csv"), scores)
    variance, loadings = pd.read_csv("out/variance.csv"), pd.read_csv("out/loadings.csv")
    assert variance.columns[0] == loadings.columns[0] == "species" and loadings.species.tolist() == sorted([*facts] * 4)
    close(variance.variance, np.ravel([variances for variances, _ in facts.values()]))
    assert all(f"{turns[0]:.1f}°" in told for _, turns in facts.values())
    assert sorted(os.listdir("out/models")) == ["_SUCCESS", *(f"species={name}.json" for name in facts)]
    gentoo = pca("transform", PENGUINS, "-m", "out/models/species=Gentoo.json").table
    close(components(gentoo)[gentoo.species == "Gentoo"], scores[gentoo.species == "Gentoo"])
    flagged = pca("outliers", PENGUINS, "-m", "out/models/species=Gentoo.json").table.groupby("species").outlier.mean()
    assert flagged.Gentoo < 0.05 and flagged.Adelie > 0.95


@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_groups_matches_a_loop(pca, small_blocks, seed):
    random = np.random.default_rng(seed)
    groups = random.integers(12, size=600)
    groups = np.sort(groups) if seed % 2 else groups
    values = planted(600, [4, 70][seed // 4], seed=seed) * (1 + groups[:, None]) + 1e6 * groups[:, None] * (seed == 2)
    values[random.integers(600, size=9), 0] = np.nan
    small_blocks(40 * values.shape[1])
    with open(save("t.csv", values, site=groups), "rb") as file:
        result = pca("fit", "--by", "site", stdin=file.read())
    close(components(result.table), by_loop(values, groups)[0], 1e-6)


def test_groups_larger_than_the_memory(pca):
    groups = np.random.default_rng(0).choice(4, 40_000, p=[0.7, 0.1, 0.1, 0.1])
    values = planted(40_000, 40)
    pca("fit", save("t.parquet", values, site=groups), "--by", "site", "--memory", "16MiB", "-o", "s.parquet")
    close(components("s.parquet"), by_loop(values, groups)[0])


def test_weights_count_rows_in_each_group(pca):
    values, groups, counts = planted(60, 3), np.arange(60) % 2, np.arange(60) % 3
    pca("fit", save("t.csv", values, site=groups, n=counts), "--by", "site", "--weights", "n", "--variance", "v.csv")
    facts = by_loop(values.repeat(counts, axis=0), groups.repeat(counts))[1]
    close(pd.read_csv("v.csv").variance, np.ravel([variances for variances, _ in facts.values()]))


@pytest.mark.parametrize(
    ("period", "pattern"),
    [("day", "%Y-%m-%d"), ("week", "%G-W%V"), ("month", "%Y-%m"), ("quarter", ""), ("year", "%Y")],
)
def test_periods_of_a_newest_first_series(pca, period, pattern):
    moments = pd.date_range("2024-12-20", periods=400, freq="3h")[::-1]
    values = planted(400, 3).cumsum(axis=0)
    name = save("t.csv", values, date=moments.strftime("%Y-%m-%dT%H:%M:%S+09:00"))
    groups = np.array(moments.strftime(pattern) if pattern else moments.to_period("Q").strftime("%Y-Q%q"), str)
    scores, facts = by_loop(np.vstack([values[:-1] - values[1:], [np.nan] * 3]), groups)
    found = pca.json("fit", name, "--step", "diff", "--by", f"date:{period}", "-o", "s.csv")["groups"]
    close(components("s.csv"), scores)
    assert [group["name"] for group in found] == list(facts)
    close([group["turned_degrees"] for group in found], [turns for _, turns in facts.values()], 1e-5)


def test_small_groups_and_rows_without_one_get_empty_scores(pca):
    groups = ["a"] * 10 + ["two"] * 2 + ["one", "", "NA"]
    result = pca("fit", save("t.csv", planted(15, 3), site=groups), "--by", "site")
    assert result.table.PC1.isna().tolist() == [False] * 10 + [True] * 5
    assert (
        "2 groups too small to fit, with empty scores: one, two" in result.err and '2 rows had no "site"' in result.err
    )
    assert "no group can be fitted" in pca.error(
        "fit", save("u.csv", planted(9, 3), site=list("abcdefghi")), "--by", "site"
    )


def test_the_folder_of_models_is_replaced_whole_and_holds_nothing_else(pca):
    names = ["../up", "a/b", "A", "a", ".hidden"]
    pca("fit", save("t.csv", planted(50, 3), site=names * 10), "--by", "site", "--save-model", "m/")
    stems = ["%2E.%2Fup", "%2Ehidden", "A", "a%2Fb", "a~2"]
    assert sorted(files()) == ["m/_SUCCESS", *(f"m/site={stem}.json" for stem in stems), "t.csv"]
    pca("fit", "t.csv", "--by", "site", "--drop-rows", "!*A", "--save-model", "m/")
    assert sorted(os.listdir("m")) == ["_SUCCESS", "site=A.json"]
    write("m/mine.json", "{}")
    assert "will not replace" in pca.error("fit", "t.csv", "--by", "site", "--save-model", "m/")


def test_the_chart_names_the_groups(pca):
    pca("fit", *BY_SPECIES, "--report", "groups.svg")
    assert all(word in files()["groups.svg"].decode() for word in ["Adelie", "Gentoo", "Degrees", "PC2"])


@pytest.mark.parametrize(
    "options", [["--missing", "impute"], ["--table", "-"], ["--save-model", "m.json"], ["--cluster", "local"]]
)
def test_refusals(pca, options):
    assert "--by" in pca.error("fit", *BY_SPECIES, *options, code=2)


def test_from_python():
    table, (scores, facts) = pd.read_csv(PENGUINS).drop(columns="year"), penguins()
    with pytest.warns(pcatool.PcaWarning, match="missing cells"):
        groups = pcatool.fit(table, by="species", scale=True)
        close(components(groups.transform(table)), scores)
    close(groups.variance.loc["Gentoo", ["variance", "turned"]].T, facts["Gentoo"], 1e-6)
    assert list(groups) == list(facts) and groups["Adelie"].loadings.equals(groups.loadings.loc["Adelie"])
