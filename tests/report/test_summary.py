"""The summary says what was found in plain words, and at most one thing to try next."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.support import PENGUINS, ROOT, WINE, planted

SAMPLES = ROOT / "sample_data"


def words(result):
    return " ".join(result.err.split())


def next_steps(result):
    return re.findall(r"^  next +(.*(?:\n {13}.*)*)", result.err, re.MULTILINE)


def test_the_details_wait_for_verbose(pca):
    arguments = "fit", PENGUINS, "--scale", "--label", "year"
    plain, verbose = words(pca(*arguments)), words(pca(*arguments, "--verbose"))
    assert "PC1 rises with flipper_length_mm, body_mass_g and bill_length_mm, and falls with bill_depth_mm" in plain
    for detail in ("solver", "KMO 0.69", "communalities", "Kaiser 1", "+0.58 flipper_length_mm"):
        assert detail in verbose and detail not in plain
    assert pca.json(*arguments)["kmo"] == pytest.approx(0.69, abs=0.005)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([WINE, "--scale"], "add -k 3"),
        ([WINE, "--scale", "-k", 2], "--report"),
        ([PENGUINS, "--scale"], "--label year"),
        ([SAMPLES / "counts.csv"], "--transpose"),
        ([SAMPLES / "prices.csv"], "--step returns"),
        ([SAMPLES / "spectra.csv", "-k", 3], "--report"),
    ],
)
def test_the_next_step(pca, arguments, advice):
    (step,) = next_steps(pca("fit", *arguments))
    assert advice in " ".join(step.split())


def test_a_warning_with_a_cure_is_the_next_step(pca):
    result = pca("fit", WINE)
    assert "add --scale" in result.err and next_steps(result) == []


@pytest.mark.parametrize(
    ("corner", "stem", "columns", "is_suggested"),
    [
        ("", "ENSG0000012", "S1 S2 S3", True),
        ("Gene Symbol", "x", "wt_1 wt_2 ko_1", True),
        ("gene", "x", "logFC AveExpr pvalue", False),
        ("patient", "x", "visit1 visit2 visit3", False),
    ],
)
def test_samples_in_columns_are_noticed_by_their_names(pca, corner, stem, columns, is_suggested):
    names = pd.Index([f"{stem}{at}" for at in range(30)], name=corner)
    pd.DataFrame(planted(30, 3), names, columns.split()).to_csv("t.csv")
    assert ("--transpose" in (pca.json("fit", "t.csv")["suggestion"] or "")) == is_suggested


def test_estimated_counts_are_counts(pca):
    random = np.random.default_rng(0)
    counts = random.poisson(random.lognormal(2, 2.5, (300, 1)), (300, 6)) * random.uniform(0.9, 1.1, (300, 6))
    pd.DataFrame(counts).add_prefix("s").rename(index="g{}".format).to_csv("t.csv")
    assert "raw counts" in pca.json("fit", "t.csv", "--transpose")["suggestion"]


def test_transposed_samples_are_never_called_rows(pca):
    table = pd.read_csv(SAMPLES / "counts.csv")
    table.loc[3, "S02"] = None
    table.to_csv("t.csv", index=False)
    told = pca("fit", "t.csv", "--transpose", "--log", "--robust", "--save-model", "m.json", "--table", "t.md").err
    told += "".join(pca(command, "t.csv", "-m", "m.json").err for command in ("transform", "outliers"))
    assert "11 of 12 samples" in told and not re.search(r"\brows?\b", told + pca("show", "m.json").out)


def test_long_names_are_cut_where_they_differ(pca):
    endings = ["delivery", "price", "staff"]
    names = [f"On the whole, how satisfied were you last month with the {ending}" for ending in endings]
    pd.DataFrame(np.arange(30)[:, None] + planted(30, 3) / 50, columns=names).to_csv("t.csv", index=False)
    told = words(pca("fit", "t.csv", "-k", 1))
    assert all(told.count(ending) == 2 for ending in endings)
