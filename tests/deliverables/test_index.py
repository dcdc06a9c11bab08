"""An index: a component that points a known way, cut into groups of equal weight."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import pcatool
from tests.support import ROOT, WINE, close, components, full_svd, planted, save

HOUSEHOLDS = ROOT / "sample_data/households.csv"
WEALTH = HOUSEHOLDS, "--categorical", "all", "--weights", "weight", "--scale"


def by_hand(scores, weights, count):
    scores = scores.round(9)
    cuts = np.quantile(scores, np.arange(1, count) / count, weights=weights, method="inverted_cdf")
    return 1 + np.searchsorted(cuts, scores)


@pytest.mark.parametrize(("level", "sign"), [("yes", 1), ("no", -1)])
def test_new_households_fall_into_the_same_fifths(pca, level, sign):
    table = pca("fit", *WEALTH, "--orient", f"tv={level}", "--quantiles", 5, "-o", "-", "--save-model", "m.json").table
    households = pd.read_csv(HOUSEHOLDS)
    assert sign * table["PC1"].corr(households["tv"] == "yes") > 0.5
    assert table["PC1_quantile"].tolist() == by_hand(table["PC1"], table["weight"], 5).tolist()
    model = pcatool.load("m.json")
    for rows in (households[::-7], households[5:6]):
        assert model.transform(rows)["PC1_quantile"].tolist() == table["PC1_quantile"][rows.index].tolist()


@pytest.mark.parametrize("seed", range(6))
def test_cut_points_are_exact_in_any_blocks(pca, small_blocks, monkeypatch, seed):
    monkeypatch.setattr("pcatool.workflow.jobs.quantiles._BINS", 30)
    small_blocks(500)
    random = np.random.default_rng(seed)
    values, count = np.exp(planted(1000, 3, seed=seed) / 4).round(seed % 3), int(random.choice([2, 5, 10, 100]))
    weights = [np.ones(1000), random.integers(0, 4, 1000), random.random(1000)][seed // 2]
    values[7, 1] = np.nan
    table = pca("fit", save("t.csv", values, w=weights), "--weights", "w", "--quantiles", count).table
    assert np.flatnonzero(table["PC1_quantile"].isna()).tolist() == [7]
    table = table.dropna()
    assert table["PC1_quantile"].tolist() == by_hand(table["PC1"], table["w"], count).tolist()


def test_ties_that_leave_a_quantile_empty_are_told(pca):
    assert "quantiles are empty" in pca("fit", *WEALTH, "-c", "tv,car", "--quantiles", 10).err


@pytest.mark.parametrize("rotate", [None, "varimax", "promax"])
def test_orienting_changes_only_signs(rotate):
    wine = pd.read_csv(WINE)
    plain = pcatool.fit(wine, 3, scale=True, rotate=rotate)
    lowest = plain.loadings.idxmin().tolist()
    turned = pcatool.fit(wine, 3, scale=True, rotate=rotate, orient=[lowest[0], None, lowest[2]])
    close(turned.loadings, plain.loadings * [-1, 1, -1])
    close(components(turned.transform(wine)), components(plain.transform(wine)) * [-1, 1, -1])


def test_an_array_gets_its_quantiles():
    values = planted(50, 4)
    table = pcatool.fit(values, quantiles=5).transform(values)
    assert table["PC1_quantile"].tolist() == by_hand(table["PC1"], None, 5).tolist()


def test_what_cannot_be_done(pca, a_csv, a_model):
    assert 'did you mean "tv=yes"' in pca.error("fit", *WEALTH, "--orient", ",tv=Yes")
    assert "more components" in pca.error("fit", a_csv, "-k", 1, "--orient", "x,y", code=2)
    assert "--align-to" in pca.error("fit", a_csv, "--orient", "x", "--align-to", a_model, code=2)
    assert "from 2 to 100" in pca.error("fit", a_csv, "--quantiles", 1, code=2)
    assert "--quantiles cannot" in pca.error("fit", *WEALTH, "--quantiles", 5, "--by", "floor", code=2)


def test_a_yes_or_no_column_is_one_line_as_if_it_were_coded(pca):
    households = pd.read_csv(HOUSEHOLDS)[["radio", "tv", "fridge", "rooms"]]
    words = pcatool.fit(households, scale=True, categorical="all", orient="rooms,rooms")
    coded = households.replace({"yes": 1, "no": 0}).astype(float)
    numbers = pcatool.fit(coded, scale=True, orient="rooms,rooms")
    close(words.table(), numbers.table().drop(columns="MSA"))
    assert [*words.table().index[:4]] == [
        name if name == "rooms" else f"{name}=yes" for name in numbers.table().index[:4]
    ]


def test_equal_rows_stay_together_in_either_precision():
    values = (planted(2000, 5) > 0).astype(np.float32)
    for fitted, scored in permutations([values, values.astype(float)]):
        model = pcatool.fit(fitted, quantiles=5)
        assert model.transform(scored)["PC1_quantile"].equals(model.transform(fitted)["PC1_quantile"])


def test_a_merge_keeps_the_orientation(pca):
    values = planted(80, 4)
    lowest = f"v{full_svd(values).axes[:, 0].argmin()}"
    for part in (0, 1):
        pca("fit", save("t.csv", values[part::2]), "--orient", lowest, "--mergeable", "--save-model", f"{part}.json")
    close(components(pca("merge", "0.json", "1.json", "--loadings", "-").table)[:, 0], -full_svd(values).axes[:, 0])


def test_a_faint_anchor_is_told(pca):
    assert "hardly loads on PC1" in pca("fit", WINE, "--scale", "--orient", "ash").err
