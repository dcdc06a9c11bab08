"""What goes with the components. The frozen answers are those of vegan's envfit, with 99,999 permutations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pcatool
from tests.support import PENGUINS, ROOT, close, components, planted, save

SPECIES, SOIL = ROOT / "sample_data/species.csv", ROOT / "sample_data/soil.csv"
KEYS = ["statistic", "component", "label"]


def test_numbers_agree_with_envfit(pca):
    options = SPECIES, "--metadata", SOIL, "--associations", "-"
    table = pca("fit", *options, "--step", "hellinger", "-k", 3, "--save-model", "m.json").table
    plane = table.set_index(KEYS).sort_index().loc["r_squared", "PC1+PC2"]
    close(plane["value"], [0.98652916278, 0.41100574975, 0.03559664801])
    assert plane["p"].tolist() == pytest.approx([0.001, 0.002, 0.611], rel=0.1, abs=0.002)
    pd.testing.assert_frame_equal(pca("transform", *options, "-m", "m.json").table, table)
    close(pcatool.load("m.json").associations(SPECIES, metadata=SOIL), table[["value", "p", "n"]])


def test_groups_agree_with_envfit(pca):
    table = pca("fit", PENGUINS, "--scale", "--label", "year", "--associations", "-").table.set_index(KEYS).sort_index()
    close(table.loc["eta_squared", "PC1+PC2"].loc[["species", "island"], "value"], [0.7609530228, 0.3616636455])
    year = table.loc["r_squared", "PC1+PC2", "year"]
    assert (year["value"], year["p"]) == (pytest.approx(0.01065441925), pytest.approx(0.154, abs=0.03))
    assert table.loc[("eta_squared", "PC1", "sex"), "n"] == 333


def test_large_tables_get_f_tests_for_all_their_labels(pca, small_blocks):
    small_blocks(40_000)
    random = np.random.default_rng(0)
    labels = {f"n{at}": random.normal(size=3000) for at in range(33)} | {"kind": random.choice(list("abcd"), 3000)}
    labels["n32"][:100] = -99
    options = "--label", "n*", "--na-value", -99, "--associations", "a.csv", "-o", "-"
    scores = components(pca("fit", save("t.parquet", planted(3000, 5), **labels), *options).table)
    table = pd.read_csv("a.csv", index_col=KEYS)
    close(table.loc["r", "PC2", "n32"], [*stats.pearsonr(labels["n32"][100:], scores[100:, 1]), 2900])
    by_kind = [scores[labels["kind"] == kind, 0] for kind in "abcd"]
    close(table.loc[("eta_squared", "PC1", "kind"), "p"], stats.f_oneway(*by_kind).pvalue)
    plane = table.xs("r_squared")
    close(plane["p"], stats.f.sf(plane["value"] / 2 / ((1 - plane["value"]) / (plane["n"] - 3)), 2, plane["n"] - 3))


def test_weights_that_count_rows_act_as_copies(pca):
    random = np.random.default_rng(1)
    table = pd.DataFrame(planted(700, 4)).add_prefix("v").assign(w=random.integers(1, 4, 700), dose=random.random(700))
    copies = table.loc[table.index.repeat(table["w"])].drop(columns="w")
    weighted = pcatool.fit(table, weights="w", label="dose").associations(table)
    close(weighted.loc["dose"], pcatool.fit(copies, label="dose").associations(copies).loc["dose"])


def test_nothing_to_associate(pca, a_csv):
    assert "no label holds" in pca.error("fit", a_csv, "--associations", "links.csv")
    assert "--by cannot" in pca.error("fit", PENGUINS, "--by", "sex", "--associations", "a.csv", code=2)
