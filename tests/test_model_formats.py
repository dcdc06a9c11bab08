"""Model files of every format still open. Those in tests/models must never be regenerated."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pcatool
from pcatool.compute.steps.selection import Chooser
from pcatool.methods import ROTATIONS, STEPS, method_at
from tests.support import ROOT, WINE, close, components, write

FORMAT_2 = ROOT / "tests/models/format-2"
FORMAT_3 = ROOT / "tests/models/format-3"
SINCE_FORMAT_3 = {"resize", "msc", "standardize"}


@pytest.mark.parametrize("model", sorted(FORMAT_3.glob("*.json")), ids=lambda model: model.stem)
def test_format_3(pca, model):
    answers = pd.read_csv(FORMAT_3 / "answers.csv", index_col="model").loc[model.stem].dropna(axis=1, how="all")
    rows = FORMAT_3 / answers.pop("rows").iloc[0]
    scores = pca("transform", rows, "-m", model).table.filter(regex="^[PR]C")
    verdicts = pca("outliers", rows, "-m", model).table.filter(["t2", "q", "hawkins", "outlier"])
    found = pd.concat([scores, verdicts], axis=1).head(len(answers))
    np.testing.assert_allclose(found.astype(float), answers.astype(float), rtol=1e-7, atol=1e-10)
    pcatool.load(model).save("again.json")
    assert json.loads(Path("again.json").read_text()) == json.loads(model.read_text())


@pytest.mark.parametrize(("folder", "later_steps"), [(FORMAT_2, SINCE_FORMAT_3), (FORMAT_3, set())], ids=["2", "3"])
def test_a_format_is_frozen_with_every_step_and_rotation(folder, later_steps):
    documents = [json.loads(model.read_text()) for model in folder.glob("*.json")]
    stored = {name for name, path in STEPS.items() if not issubclass(method_at(path), Chooser)} - later_steps
    assert {step["step"] for document in documents for step in document["steps"]} == stored
    assert {document["rotation_method"] for document in documents} == {None, *ROTATIONS}


@pytest.mark.parametrize("model", sorted(FORMAT_2.glob("*.json")), ids=lambda model: model.stem)
def test_format_2(pca, model):
    rows = write("t.csv", "".join((FORMAT_2 / "rows.csv").read_text().splitlines(keepends=True)[:13]))
    answers = pd.read_csv(FORMAT_2 / "answers.csv", index_col="model").loc[model.stem].astype(float)
    close(components(pca("transform", rows, "-m", model).table), answers[["first", "second", "third"]])
    close(
        pca("outliers", rows, "-m", model).table[["t2", "q", "outlier"]].astype(float), answers[["t2", "q", "outlier"]]
    )
    pcatool.load(model).save("again.json")
    again, released = json.loads(Path("again.json").read_text()), json.loads(model.read_text())
    for step in again["steps"]:
        step.pop("needs_all", None)
    limits = again.pop("monitor")
    for name in ("t2", "q", "hawkins") if limits["calibration"] else ():
        stored = released["calibration"][name]
        assert limits["calibration"][name] == (stored and stored | {"high": 0})
    assert again.pop("discarded_variance") == released["discarded_power_sums"][0]
    again |= {key: limits[key] for key in ("discarded_power_sums", "hawkins")}
    del released["calibration"], released["fingerprint"]
    added = {"sample_column": None, "alleles": [], "rounding": None, "pivot": [], "time": [], "within": []}
    added |= {"levels": {}, "descriptions": {}, "orient": [], "cut_points": [], "noise": None}
    if released["adequacy"]:
        released["adequacy"]["by_feature"] = None
    assert again == released | added | {"version": 3}


@pytest.mark.parametrize("name", ["plain", "prepared"])
def test_format_1(pca, name):
    """These files were written by release 0.1.0."""
    folder = ROOT / "tests/models/format-1"
    model, rows = folder / f"{name}.json", folder / "rows.csv"
    scores, released = components(pca("transform", rows, "-m", model).table), components(folder / f"{name}-scores.csv")
    # The release sized a row with a gap too low after --normalize. That row must now be closer to its true scores.
    is_resized = pd.read_csv(rows).isna().any(axis=1).to_numpy() & (name == "prepared")
    close(scores[~is_resized], released[~is_resized], 1e-9)
    if is_resized.any():
        whole = pd.read_csv(rows).fillna(pd.read_csv(WINE))[is_resized]
        truth = components(pcatool.load(model).transform(whole))
        assert np.linalg.norm(scores[is_resized] - truth) < np.linalg.norm(released[is_resized] - truth) / 2
    expected = pd.read_csv(folder / f"{name}-outliers.csv")[["t2", "q"]]
    close(pca("outliers", rows, "-m", model).table[["t2", "q"]][~is_resized], expected[~is_resized], 1e-9)
    assert pca.json("outliers", rows, "-m", model)["limits"]["kind"] == "calibrated"
    if name == "plain":
        close(pca.json("merge", model)["explained_variance"], pca.json("show", model)["explained_variance"])
