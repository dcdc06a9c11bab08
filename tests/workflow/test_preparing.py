"""Samples in columns, normalising, logs, top features, metadata and weights."""

import numpy as np
import pandas as pd
import pytest

from tests.support import A_VALUES, close, components, full_svd, planted, save, write

COUNTS = np.random.default_rng(0).poisson(np.exp(planted(9, 300, noise=1) / 5 + 3))
SAMPLES = [f"s{number}" for number in range(9)]


def expression(name="counts.csv", counts=COUNTS, order=slice(None)):
    genes = pd.Index(["ID1", "Id", *(f"g{number}" for number in range(298))], name="gene")
    pd.DataFrame(counts.T, genes, SAMPLES[: len(counts)])[order].to_csv(name)
    return name


@pytest.mark.parametrize("cells", [100, 1000, 100_000])
def test_transpose(pca, small_blocks, cells):
    small_blocks(cells)
    table = pca("fit", expression(), "--transpose").table
    assert table["sample"].tolist() == SAMPLES
    close(components(table), full_svd(COUNTS).scores[:, :2])


def test_annotations_are_no_samples(pca):
    rows = "7157,100,801,5,9,2\n1956,2000,1501,50,41,70\n672,400,301,7,0,3\n"
    result = pca("fit", write("t.csv", "gene,Start,Length,A,B,C\n" + rows), "--transpose", "--loadings", "-")
    assert result.table.feature.tolist() == [7157, 1956, 672] and "3 samples" in result.err
    assert "--label thing" in pca.error("fit", write("t.csv", "thing,A,B,C,D,E\n" + rows), "--transpose")
    assert pca.json("fit", "t.csv", "--transpose", "-c", "1-")["rows_used"] == 6


def test_each_step_is_recorded_and_repeated(pca):
    logs = np.log2(COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e6 + 1)
    expected = full_svd(logs[:, np.sort(np.argsort(-logs.var(axis=0))[:50])]).scores[:, :2]
    steps = ["--transpose", "--normalize", "sum", "--log", "--top-features", 50]
    close(components(pca("fit", expression(), *steps, "--save-model", "m.json", "-o", "-").table), expected)
    shuffled = expression("new.csv", COUNTS[:2] * 3, slice(None, None, -1))
    close(components(pca("transform", shuffled, "-m", "m.json").table), expected[:2])


@pytest.mark.parametrize(("kind", "order"), [("sum", 1), ("l2", 2)])
def test_normalize(pca, kind, order):
    expected = full_svd(COUNTS / np.linalg.norm(COUNTS, order, axis=1, keepdims=True)).scores[:, :2]
    close(pca("fit", save("t.csv", COUNTS), "--normalize", kind).table, expected)


def test_top_features_need_only_themselves_later(pca):
    values = planted(20, 4) * [1, 100, 0.01, 50]
    pca("fit", save("t.csv", values), "--top-features", 2, "--out-dir", "out")
    pd.read_csv("t.csv")[["v3", "v1"]].to_csv("new.csv", index=False)
    close(pca("transform", "new.csv", "-m", "out/model.json").table, components("out/scores.csv"))


def test_a_row_that_a_step_cannot_take_is_named(pca):
    name = write("t.csv", "x,y\n1,2\n0,0\n3,-1\n")
    assert 'line 4, column "y": the logarithm' in pca.error("fit", name, "--log")
    assert "line 3: scaling by the length" in pca.error("fit", name, "--normalize", "l2")


def test_metadata_is_joined_by_name(pca):
    rows = "".join(f"{name},{'ab'[at % 2]},{at}\n" for at, name in enumerate(["stray", *SAMPLES[:0:-1]]))
    result = pca("fit", expression(), "--transpose", "--metadata", write("meta.csv", "name,group,age\n" + rows))
    assert [row[:3] for row in result.rows[:3]] == [["sample", "group", "age"], ["s0", "", ""], ["s1", "a", "8"]]
    assert "lacks 1 sample: s0" in result.err and "no sample: stray" in result.err
    for content, cause in (("name,g\nq,a\nr,b\n", "no sample name matches"), ("name,g\ns1,a\ns1,b\n", "more than one")):
        assert cause in pca.error("fit", "counts.csv", "--transpose", "--metadata", write("meta.csv", content))


@pytest.mark.parametrize("solver", ["eigen", "svd", "iterative"])
@pytest.mark.parametrize("shape", [(40, 5), (12, 60)])
def test_weights_repeat_rows(pca, small_blocks, solver, shape):
    small_blocks(100)
    values, weights = planted(*shape) + 20, np.random.default_rng(0).integers(0, 5, shape[0])
    options = ["--weights", "w", "--scale", "--solver", solver, "--loadings", "l.csv"]
    document = pca.json("fit", save("t.csv", values, w=weights), *options)
    truth = full_svd(np.repeat(values, weights, axis=0), scale=True)
    close(document["explained_variance"], truth.variances[:2])
    close(components("l.csv"), truth.axes[:, :2], 1e-7)


def test_transform_weighs_contributions_as_the_fit_did(pca):
    name = save("t.csv", planted(5, 2), w=[1, 3, 0, 2, 1])
    fitted = pca("fit", name, "--weights", "w", "--diagnostics", "-o", "-", "--save-model", "m.json")
    assert pca("transform", name, "-m", "m.json", "--diagnostics").data == fitted.data
    close(fitted.table.contribution_PC1.sum(), 100)


def test_bad_weights(pca):
    assert 'line 3, column "w"' in pca.error("fit", save("t.csv", planted(3, 2), w=[1, -1, 1]), "--weights", "w")


@pytest.mark.parametrize("solver", ["eigen", "svd", "iterative"])
@pytest.mark.parametrize("factor", [1, 1e-6, 1000])
def test_weights_that_are_not_whole_are_relative(pca, solver, factor):
    weights = np.array([0.4, 0.3, 0.15, 0.1, 0.050009]) * factor
    expected = np.linalg.eigvalsh(np.cov(A_VALUES.T, aweights=weights))[::-1]
    options = ["--weights", "w", "--solver", solver]
    close(pca.json("fit", save("t.csv", A_VALUES, w=weights), *options)["explained_variance"], expected)
    close(pca("fit", "t.csv", *options, "--diagnostics").table.contribution_PC1.sum(), 100)


def test_relative_weights_merge(pca):
    values, weights = planted(30, 3), np.append(np.arange(1.0, 16), np.random.default_rng(0).random(15))
    for at, rows in enumerate((slice(15), slice(15, None))):
        name = save("t.csv", values[rows], w=weights[rows])
        pca("fit", name, "--weights", "w", "--mergeable", "--save-model", f"{at}.json")
    expected = np.linalg.eigvalsh(np.cov(values.T, aweights=weights))[:0:-1]
    close(pca.json("merge", "0.json", "1.json")["explained_variance"], expected)
