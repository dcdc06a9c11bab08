import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support import A_VALUES, PENGUINS, close, components, full_svd, planted, save, write


@pytest.mark.parametrize("options", [[], ["--scale", "--whiten"], ["--missing", "impute"], ["--missing", "mean"]])
def test_transform_repeats_the_fit_byte_for_byte(pca, options):
    pca("fit", PENGUINS, "--label", "year", "--out-dir", "out", *options)
    assert pca("transform", PENGUINS, "-m", "out/model.json").data == Path("out/scores.csv").read_bytes()


def test_columns_are_matched_by_name(pca, a_model):
    pd.DataFrame({" Y ": A_VALUES[:, 1], "X": A_VALUES[:, 0], "extra": 7.5}).to_csv("new.csv", index=False)
    close(pca("transform", "new.csv", "-m", a_model).table, full_svd(A_VALUES).scores)
    assert 'lacks the column "y"' in pca.error("transform", write("b.csv", "x,z\n1,2\n"), "-m", a_model)


def test_the_mean_scores_zero(pca, a_model):
    close(pca("transform", write("mean.csv", "x,y\n3.2,2.4\n"), "-m", a_model).table, [[0, 0]], 1e-14)


def test_a_model_never_guesses_again(pca):
    pca("fit", save("t.csv", planted(30, 2), dose=range(30, 0, -1)), "--label", "dose", "--save-model", "m.json")
    counter_like = save("new.csv", np.column_stack([np.arange(30), np.ones(30)]), dose=np.arange(30) / 7)
    document = pca.json("transform", counter_like, "-m", "m.json")
    assert (document["features"], document["labels"]) == (["v0", "v1"], ["dose"])


def test_a_model_remembers_its_missing_values(pca, a_csv):
    pca("fit", a_csv, "--na-value", "-999", "--save-model", "m.json")
    result = pca("transform", write("new.csv", "x,y\n-999.0,1\n1,1\n"), "-m", "m.json")
    assert result.rows[1] == ["", ""] and "x (1)" in result.err


@pytest.mark.parametrize("options", [[], ["--scale"], ["--whiten"], ["--scale", "--rotate", "varimax"], ["--log"]])
def test_all_components_reconstruct_the_table(pca, options):
    name = save("t.csv", values := planted(40, 4) + 30, name=[f"n{row}" for row in range(40)])
    scores = pca("fit", name, "-k", "all", "--save-model", "m.json", "-o", "-", *options).data
    back = pca("reconstruct", write("s.csv", scores), "-m", "m.json").table
    assert list(back) == ["name", "v0", "v1", "v2", "v3"]
    close(back.iloc[:, 1:], values)


@pytest.mark.parametrize("k", [1, 2])
def test_rows_without_scores_keep_their_place_in_a_reconstruction(pca, k):
    pca("fit", write("t.csv", "x,y\n1,2\n2,\n3,5\n4,3\n6,1\n"), "-k", k, "--out-dir", "out")
    rows = pca("reconstruct", "out/scores.csv", "-m", "out/model.json").rows
    assert len(rows) == 6 and rows[2] == ["", ""]


def test_show_repeats_the_summary_and_tables(pca):
    pca("fit", PENGUINS, "--scale", "--out-dir", "out")
    assert "centred, scaled" in pca("show", "out/model.json").out
    for table in ("loadings", "variance"):
        assert pca("show", "out/model.json", f"--{table}", "-").data == Path(f"out/{table}.csv").read_bytes()


def test_a_model_that_cannot_be_used_says_why(pca, a_csv, a_model):
    text = Path(a_model).read_text()
    assert "cut off" in pca.error("show", write("m.json", text[:200]))
    assert "upgrade" in pca.error("show", write("m.json", text.replace('"version": 3', '"version": 4')))
    assert "not a pcatool model" in pca.error("show", a_csv)
    assert '"components"' in pca.error("show", write("m.json", text.replace("0.9458", "0.1458")))


@pytest.mark.parametrize("damage", ["remove", "text", [], [[1, "a"]], {"a": 1}])
def test_damage_to_any_field_is_never_a_crash(pca, a_csv, damage):
    pca("fit", a_csv, "--mergeable", "--rotate", "varimax", "--normalize", "l2", "--save-model", "good.json")
    good = json.loads(Path("good.json").read_text())
    for key in good:
        model = {name: value for name, value in good.items() if name != key}
        write("m.json", json.dumps(model if damage == "remove" else model | {key: damage}))
        harmless = good[key] == damage or (key in ("solver", "weights", "sample_column") and damage == "text")
        harmless |= key == "steps" and damage == []  # That is another model, and a sound one.
        assert pca("transform", a_csv, "-m", "m.json", code=None).code == (0 if harmless else 1), key


def test_the_documented_formula_applies_a_model(pca):
    name = save("t.csv", values := planted(30, 5))
    pca("fit", name, "--scale", "--rotate", "varimax", "--out-dir", "out")
    model = {key: np.array(value) for key, value in json.loads(Path("out/model.json").read_text()).items()}
    scores = (values - model["mean"]) / model["scale"] @ model["components"].T
    rotated = scores / np.sqrt(model["explained_variance"]) @ model["rotation"]
    close(rotated * np.sqrt(model["explained_variance"] @ model["rotation"] ** 2), components("out/scores.csv"))


def test_a_feature_of_the_model_cannot_be_excluded(pca, a_csv, a_model):
    assert "the model needs this column" in pca.error("transform", a_csv, "-m", a_model, "-x", "x")
    result = pca("transform", write("t.csv", "n,x,y\na,3.2,2.4\n"), "-m", a_model, "-x", "*")
    assert list(result.table) == ["PC1", "PC2"] and "set aside  n (" in result.err


@pytest.mark.parametrize("option", [["--diagnostics"], ["--vector-output", "z"], ["--loadings-kind", "cos2"]])
def test_an_option_without_its_output_is_a_warning(pca, a_csv, option):
    assert f"{option[0]} has no effect" in pca("fit", a_csv, "--save-model", "m.json", *option).err
