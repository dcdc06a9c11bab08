import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pcatool
from pcatool.estimator import PCA
from tests.support import (
    A_VALUES,
    A_VARIANCES,
    PENGUINS,
    WINE,
    close,
    components,
    full_svd,
    planted,
    save,
    step_options,
)

VALUES = planted(40, 4)
NAMES = list("abcd")


@pytest.mark.parametrize(
    "data",
    [
        VALUES,
        np.asfortranarray(VALUES),
        pd.DataFrame(VALUES),
        pd.DataFrame(VALUES, columns=NAMES).astype({"a": "Float64"}),
        pd.DataFrame(VALUES, columns=NAMES).astype({"a": ">f8", "b": np.longdouble}),
        pa.table(dict(zip(NAMES, VALUES.T, strict=True))),
    ],
)
def test_any_input(data):
    original = VALUES.copy()
    model, truth = pcatool.fit(data, k=3, scale=True), full_svd(VALUES, scale=True)
    close(model.variance["variance"], truth.variances[:3])
    close(model.loadings, truth.axes[:, :3])
    close(model.transform(data), truth.scores[:, :3])
    close(model.transform(VALUES), truth.scores[:, :3])
    assert np.array_equal(VALUES, original)


def test_a_frame_keeps_its_index_and_labels():
    frame = pd.read_csv(PENGUINS).set_axis(pd.Index(np.arange(344) // 2, name="pair")).astype({"island": "category"})
    with pytest.warns(pcatool.PcaWarning, match="2 rows of 344"):
        model = pcatool.fit(frame, "all", scale=True, label="year")
    complete = frame.dropna(subset="body_mass_g")
    scores = model.transform(complete)
    pd.testing.assert_frame_equal(scores.iloc[:, :4], complete[["species", "island", "sex", "year"]])
    pd.testing.assert_frame_equal(model.reconstruct(scores)[frame.columns], complete, check_dtype=False)
    assert model.outliers(complete).index.equals(complete.index)
    assert model.loadings.index.tolist() == model.features == list(frame.columns[2:6])


def test_it_runs_the_same_code_as_the_command(pca, tmp_path):
    pca("fit", WINE, "--scale", "--out-dir", "out")
    pcatool.fit(WINE, scale=True).save(tmp_path / "m.json")
    assert (tmp_path / "m.json").read_bytes() == (tmp_path / "out/model.json").read_bytes()
    model = pcatool.load("out/model.json")
    assert np.array_equal(components(model.transform(WINE)), components("out/scores.csv"))
    expected = pca("outliers", WINE, "-m", "m.json").table
    pd.testing.assert_frame_equal(model.outliers(pd.read_csv(WINE)), expected.fillna({"blame": ""}), check_dtype=False)


def test_samples_in_columns():
    frame = pd.DataFrame(VALUES.T, NAMES, [f"s{number}" for number in range(40)])
    groups = pd.DataFrame({"group": list("xy") * 20}, frame.columns)
    model = pcatool.fit(frame, transpose=True)
    scores = model.transform(frame, metadata=groups)
    assert model.features == NAMES and scores.group.tolist() == list("xy") * 20
    close(components(scores), full_svd(VALUES).scores[:, :2])


def test_an_array_is_transformed_as_it_was_fitted():
    close(pcatool.fit(VALUES, exclude="2").transform(VALUES), full_svd(VALUES[:, [0, 2, 3]]).scores[:, :2])


def test_errors():
    with pytest.raises(TypeError, match="got dict"):
        pcatool.fit({"a": [1, 2]})
    with pytest.raises(pcatool.PcaError, match='row 3, column "b": "oops" is not a number'):
        pcatool.fit(pd.DataFrame({"a": [1, 5, 3, 4], "b": [1.5, 2.5, "oops", 4]}))
    with pytest.raises(pcatool.PcaError, match="needs 4 columns"):
        pcatool.fit(pd.DataFrame(VALUES)).transform(VALUES[:, :3])
    with pytest.raises(pcatool.PcaError, match="--missing must be"):
        pcatool.fit(VALUES, missing="zero")
    with pytest.raises(TypeError, match="sclae"):
        pcatool.fit(VALUES, sclae=True)


def test_sparse_columns_are_features():
    frame = pd.DataFrame({"x": A_VALUES[:, 0], "y": pd.arrays.SparseArray(A_VALUES[:, 1], fill_value=1.0)})
    close(pcatool.fit(frame).variance.variance, A_VARIANCES)


def test_metadata_joins_on_the_index():
    frame = pd.DataFrame(A_VALUES, pd.Index(list("abcde"), name="sample"), ["x", "y"])
    metadata = pd.DataFrame({"sample": list("edcba"), "site": list("vwxyz")})
    scores = pcatool.fit(frame, metadata=metadata).transform(frame, metadata=metadata)
    assert list(scores) == ["site", "PC1", "PC2"] and scores.site["a"] == "z"


def test_an_empty_choice_of_columns_is_refused():
    with pytest.raises(pcatool.PcaError, match="empty"):
        pcatool.fit(A_VALUES, columns=[])


def test_dropped_rows_leave_the_index_too():
    frame = pd.DataFrame(np.insert(A_VALUES, 2, 50, axis=0), list("abQcde"), ["x", "y"])
    scores = pcatool.fit(frame, drop_rows="Q").transform(frame, drop_rows=["Q"])
    assert list(scores) == ["PC1", "PC2"] and scores.index.tolist() == list("abcde")
    close(scores, full_svd(A_VALUES).scores)
    with pytest.raises(pcatool.PcaError, match="oops") as failure:
        pcatool.fit(frame.assign(z=["oops", 1.5, 2, 3, 4, 5]))
    assert failure.value.cure == ["--na-value", "oops"]


@pytest.mark.parametrize("steps", [(), "snv"])
def test_one_row(steps):
    frame = pd.DataFrame(VALUES, columns=NAMES)
    model = pcatool.fit(frame, steps=steps)
    expected, named = model.transform(frame, jobs=1)[:1], dict(zip(NAMES[::-1], VALUES[0, ::-1], strict=True))
    for row in (
        VALUES[0],
        VALUES[:1],
        list(VALUES[0]),
        [tuple(VALUES[0])],
        named,
        [named],
        frame.iloc[0],
        frame[:1],
        [frame.iloc[0]],
        next(frame.itertuples(index=False)),
        frame[:1].to_dict("list"),
    ):
        pd.testing.assert_frame_equal(model.transform(row), expected)
    assert list(model.transform(named | {"site": "x"})) == ["site", "PC1", "PC2"]
    pd.testing.assert_frame_equal(model.outliers(named), model.outliers(frame)[:1])
    with pytest.warns(pcatool.PcaWarning, match="empty scores"):
        assert model.transform([1, None, 2, 3]).isna().all(axis=None)
    with pytest.raises(pcatool.PcaError, match='lacks the column "a"'):
        model.transform({"b": 1, "c": 2, "d": 3, "e": 4})
    with pytest.raises(pcatool.PcaError, match="needs 4 columns"):
        model.transform([1, 2, 3])
    with pytest.raises(pcatool.PcaError, match="must be 4 numbers"):
        model.transform(["x", 1, 2, 3, 4])


@pytest.mark.parametrize("shape", [(60, 5), (30, 80), (60_000, 40)])
def test_the_limits_of_an_array_are_those_of_its_file_even_if_it_changes(pca, shape):
    np.save("t.npy", values := planted(*shape))
    model, expected = pcatool.fit(values), pcatool.fit("t.npy")
    values[:] = 0
    pickled = pickle.dumps(model)
    assert np.load("t.npy")[0].tobytes() not in pickled
    for rows in (np.load("t.npy"), planted(20, shape[1], seed=1)):
        ours, theirs = pickle.loads(pickled).outliers(rows), expected.outliers(rows)
        assert ours.attrs["limits"].pop("kind") == theirs.attrs["limits"].pop("kind")
        is_sampled = shape[0] > 4000  # Which rows are drawn follows from the blocks.
        assert ours.attrs["limits"] == pytest.approx(theirs.attrs["limits"], 0.05 if is_sampled else 1e-6)
        close(ours.t2, theirs.t2)


def test_an_array_is_inspected_as_a_file_is():
    values = np.abs(planted(30, 4)) + 1
    with pytest.raises(pcatool.PcaError, match="totals"):
        pcatool.fit(np.vstack([values, values.sum(axis=0)]))
    assert pcatool.fit(pd.DataFrame(values, columns=NAMES).assign(a=np.arange(30.0))).features == NAMES[1:]
    values[3:6, 1] = -999
    with pytest.warns(pcatool.PcaWarning, match="-999 stands far"):
        pcatool.fit(values, scale=True)


def test_wild_rows_that_come_regularly_are_noticed():
    values = planted(20_000, 4)
    values[7::20] += 200
    assert pcatool.fit(values).outliers(values).outlier[7::20].all()


@pytest.mark.parametrize("seed", range(40))
def test_the_command_the_function_and_the_estimator_give_one_model(pca, small_blocks, seed):
    random = np.random.default_rng(seed)
    small_blocks(int(random.choice([200, 5000])))
    values = np.exp(planted(random.choice([9, 60, 700]), random.choice([5, 12, 90]), seed=seed) / 9)
    values[:, 0] = values[:, 1:].sum(axis=1) / 9 if seed % 4 == 0 else values[:, 0]  # A constant share.
    steps = [[], [], ["sum"], ["sum", "log", "top:4"], ["snv"], ["size-factors", "sqrt"]][random.integers(6)]
    scale, whiten = (random.random(2) < 0.5).tolist()
    options = [*step_options(" ".join(steps)), "--scale" if scale else "--no-scale", *["--whiten"] * whiten]
    pca("fit", save("t.parquet", values), "-k", 3, *options, "--out-dir", "out")
    axes, scores = components("out/loadings.csv"), components("out/scores.csv")

    for running in ({}, {"jobs": 1}):
        model = pcatool.fit(values, 3, steps=steps, scale=scale, whiten=whiten, **running)
        close(model.loadings, axes, 1e-7)
        close(model.transform(values, **running), scores, 1e-7)
    estimator = PCA(3, steps=steps, scale=scale, whiten=whiten)
    close(estimator.fit_transform(values), scores, 1e-7)
    close(estimator.transform(values), scores, 1e-7)
    close(estimator.components_.T, axes, 1e-7)
    close(estimator.explained_variance_, model.variance["variance"])


def test_bare_numbers_are_read_with_the_model_s_words_for_missing():
    values = planted(50, 4)
    model = pcatool.fit(values, na_values=-99, missing="mean")
    coded, gappy = values.copy(), values.copy()
    coded[3, 1], gappy[3, 1] = -99, np.nan
    close(model.transform(coded), model.transform(gappy))
