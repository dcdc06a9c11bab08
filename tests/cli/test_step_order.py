"""Steps run in the order typed, and one that needs other values says how to get them."""

import numpy as np
import pandas as pd
import pytest

from tests.support import ROOT, close, components, full_svd, lines, planted, save, step_options, variances

COUNTS = ROOT / "sample_data/counts.csv"
VALUES = np.exp(planted(20, 6) / 5) * 30
PROPORTIONS = "a,b,c,d / 0.9,0.099,0.001,0 / 0.6,0.39,0,0.01 / 0.7,0.2,0.1,0 / 0.5,0.499,0,0.001"


def test_a_shorthand_stands_where_it_was_typed(pca):
    name = lines("gene,a,b,c,d / g1,10,100,12,130 / g2,200,2100,50,480")
    scores = components(pca("fit", name, "--transpose", "--step", "size-factors", "--log").table)
    close(np.abs(scores[:, 0]), [0.806, 0.855, 0.769, 0.891], 1e-3)


@pytest.mark.parametrize(
    ("typed", "steps"),
    [
        ("--log --normalize sum", "sum log"),
        ("--top-features 3 --log --normalize l2", "l2 log top:3"),
        ("--step sqrt --normalize l2", "sqrt l2"),
        ("--top-features 3 --step snv", "top:3 snv"),
        ("--normalize sum --step sqrt --top-features 4 --step l2", "sum sqrt top:4 l2"),
        ("--step median --top-features=4 --log", "median log top:4"),
        ("--log --step snv --step reset --step sqrt", "sqrt"),
    ],
)
def test_shorthands_are_spellings_of_steps(pca, typed, steps):
    name = save("t.csv", VALUES)
    assert pca("fit", name, *typed.split()).data == pca("fit", name, *step_options(steps)).data


def test_an_order_that_cannot_be_both_is_asked_about(pca):
    name = save("t.csv", VALUES)
    cured = pca.cured("fit", name, "--log", "--step", "sqrt", "--normalize", "l2", code=None)
    close(cured["explained_variance"], variances(pca, name, *step_options("log sqrt l2")))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--log --step vst", "vst"),
        ("--log --step size-factors", "size-factors log"),
        ("--normalize sum --step vst", "vst"),
        ("--step vst --log", "log"),
        ("--log --step clr:0.5", "clr:0.5"),
        ("--step dispersed:9", "log dispersed:9"),
    ],
)
def test_a_step_that_needs_other_values_is_cured(pca, typed, meant):
    cured = pca.cured("fit", COUNTS, "--transpose", *typed.split(), code=None)
    close(cured["explained_variance"], variances(pca, COUNTS, "--transpose", *step_options(meant)))


def test_vst_knows_logarithms_from_counts(pca):
    counts = pd.read_csv(COUNTS, index_col=0)
    counts.loc["g0"] = [1, 0, 1, 2] * 3
    counts.to_csv("t.csv")
    assert "raw counts" in pca.error("fit", "t.csv", "--transpose", "--log", "--step", "vst", code=2)
    np.log2(counts + 1).to_csv("logs.csv")
    assert "give raw counts" in pca.error("fit", "logs.csv", "--transpose", "--step", "vst")


@pytest.mark.parametrize("steps", ["vst", "size-factors", "sum log", "l2", "hellinger"])
def test_all_empty_libraries_are_named_at_once(pca, steps):
    counts = pd.read_csv(COUNTS, index_col=0)
    counts.assign(empty=0, void=0).to_csv("t.csv")
    arguments = ["fit", "t.csv", "--transpose", *step_options(steps)]
    assert pca.cure(*arguments) == ["-x", "empty,void"]
    close(pca.cured(*arguments)["explained_variance"], variances(pca, COUNTS, *arguments[2:]))


def test_empty_barcodes_in_many_blocks_are_named_at_once(pca, small_blocks):
    small_blocks(30)
    values = np.where(np.arange(20)[:, None] % 8 == 1, 0, VALUES)
    name = save("t.csv", values, cell=[f"c{row}" for row in range(20)])
    assert pca.cure("fit", name, "--step", "sum") == ["--drop-rows", "c1,c9,c17"]


def test_the_offset_that_is_offered_suits_the_data(pca):
    name = lines(PROPORTIONS)
    logs = np.log(pd.read_csv(name).to_numpy() + 0.0005)
    expected = full_svd(logs - logs.mean(axis=1, keepdims=True)).variances[:2]
    close(pca.cured("fit", name, "--step", "clr")["explained_variance"], expected)


def test_lags_of_lags_open_or_are_refused(pca):
    values = planted(30, 3)
    for scales in ([9, 8, 1], [9, 1, 1]):
        name = save("t.csv", values * scales)
        result = pca("fit", name, *step_options("lags:1 top:2 lags:1"), "--save-model", "m.json", code=None)
        if result.code:
            assert result.code == 1 and "two features would be called" in result.err
        else:
            pca("show", "m.json")
