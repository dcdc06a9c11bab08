import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support import close, components, files, full_svd, planted, save, write

VALUES = planted(90, 5)


def part(pca, name, values, *options):
    pca("fit", save(f"{name}.csv", values), "--mergeable", "--save-model", f"{name}.json", *options)
    return f"{name}.json"


@pytest.mark.parametrize("seed", range(12))
def test_merging_equals_fitting_everything(pca, seed):
    random = np.random.default_rng(seed)
    values = planted(60, [5, 90][seed % 2], seed=seed) + [0, 3, 1e9][seed % 3]
    pieces = np.split(values, np.sort(random.choice(np.arange(5, 56, 5), 3, replace=False)))
    models = [part(pca, f"p{at}", piece) for at, piece in enumerate(pieces)]
    scale, center = seed % 4 > 1, seed % 3 != 1
    options = ["-k", 4, "--scale" if scale else "--no-scale", "--center" if center else "--no-center"]
    pca("merge", *models[:2], "--save-model", "all.json")
    document = pca.json("merge", "all.json", *models[2:], *options, "--save-model", "all.json", "--loadings", "l.csv")
    truth = full_svd(values, scale, center)
    assert document["rows_used"] == 60
    assert_allclose(document["explained_variance"], truth.variances[:4], rtol=1e-9)
    assert_allclose(components("l.csv"), truth.axes[:, :4], atol=1e-7)


def test_small_variances_and_constants_survive_a_merge(pca):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 5)))[0]
    values = np.column_stack([planted(90, 5, noise=3) * 20.0 ** -np.arange(5) @ turn, np.full(90, 0.1)])
    document = pca.json("merge", part(pca, "a", values[:40]), part(pca, "b", values[40:]), "-k", "all")
    assert_allclose(document["explained_variance"], full_svd(values).variances[:5], rtol=1e-9)
    assert document["constant"] == ["v5"]


def test_settings_carry_over_and_columns_match_by_name(pca):
    first = part(pca, "a", VALUES[:40], "-k", 3, "--scale")
    pd.read_csv(save("b.csv", VALUES[40:])).iloc[:, ::-1].to_csv("b.csv", index=False)
    pca("fit", "b.csv", "--scale", "--mergeable", "--save-model", "b.json")
    document = pca.json("merge", first, "b.json", "--save-model", "all.json")
    close(document["explained_variance"], full_svd(VALUES, scale=True).variances[:3])
    assert pca.json("outliers", "b.csv", "-m", "all.json")["limits"]["kind"] == "theory"


def test_data_is_never_counted_twice(pca):
    pca("merge", part(pca, "a", VALUES[:40]), part(pca, "b", VALUES[40:]), "--save-model", "all.json")
    pca("fit", save("again.parquet", VALUES[:40][::-1]), "--mergeable", "--save-model", "again.json")
    pca("fit", "b.csv", save("c.csv", VALUES + 1), "--mergeable", "--save-model", "overlap.json")
    joined, before = part(pca, "joined", VALUES), files()
    for repeat in ("b.json", "all.json", "again.json", "overlap.json", joined):
        assert "already counted" in pca.error("merge", "all.json", repeat, "--save-model", "all.json")
    assert "already counted" in pca.error("fit", "a.csv", "again.parquet", "--mergeable", "--save-model", "all.json")
    assert files() == before


def test_unlike_models_are_refused(pca, a_model):
    first = part(pca, "first", VALUES[:40] + 50)
    assert "--mergeable" in pca.error("merge", first, a_model)
    assert "different features: v4" in pca.error("merge", first, part(pca, "b", VALUES[40:, :4]))
    assert "--log" in pca.error("merge", first, part(pca, "b", VALUES[40:] + 50, "--log"))
    assert "--no-scale" in pca.error("merge", first, part(pca, "b", VALUES[40:], "--scale"))


def test_an_update_that_was_overtaken_is_refused(pca, monkeypatch):
    from pcatool.workflow.outputs.model_files import ModelFiles

    first, second, original = part(pca, "a", VALUES[:40]), part(pca, "b", VALUES[40:]), ModelFiles.write
    monkeypatch.setattr(ModelFiles, "write", lambda *given: (original(*given), write(first, "the other run's")))
    assert "changed" in pca.error("merge", first, second, "--save-model", first)
    assert Path(first).read_text() == "the other run's"


@pytest.mark.parametrize("command", ["fit", "merge"])
def test_align_to_keeps_signs_and_reports_the_turn(pca, command):
    earlier = json.loads(Path(part(pca, "old", VALUES[:45])).read_text())
    earlier["components"] = (-np.array(earlier["components"])).tolist()
    write("old.json", json.dumps(earlier))
    part(pca, "new", VALUES[45:])
    source = "new.csv" if command == "fit" else "new.json"
    document = pca.json(command, source, "--align-to", "old.json", "--save-model", "old.json", "--loadings", "l.csv")
    cosines = np.diag(earlier["components"] @ components("l.csv"))
    assert (cosines > 0).all()
    close(document["turned_degrees"], np.degrees(np.arccos(cosines)))
    assert "turned by  PC1 0.0°" in pca(command, source, "--align-to", "old.json").err


def test_a_day_with_a_dead_sensor_is_named(pca):
    pca("fit", write("1.csv", "x,y,z\n1,2,3\n2,1,5\n4,4,1\n"), "--mergeable", "--save-model", "1.json")
    dead = pca("fit", write("2.csv", "x,y,z\n1,3,\n2,1,\n5,4,\n"), "--mergeable", "--save-model", "2.json")
    assert "no value at all in z" in dead.err
    assert "the rows of 2.json have no value there" in pca.error("merge", "1.json", "2.json")
