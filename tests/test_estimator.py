"""The estimator beside scikit-learn's own."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import decomposition
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks, estimator_html_repr

import pcatool
from pcatool.estimator import PCA
from tests.support import WINE, close, components, full_svd, planted

ATTRIBUTES = "components_ explained_variance_ explained_variance_ratio_ singular_values_ mean_ noise_variance_"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [PCA(), PCA(1, whiten=True, scale=True)], ids=str)
def test_the_checks_of_scikit_learn(estimator):
    estimator_checks.check_estimator(estimator)
    for check in ("dataframe_column_names_consistency", "set_output_transform_pandas", "get_feature_names_out_error"):
        getattr(estimator_checks, f"check_{check}")("PCA", estimator)
    assert "PCA" in estimator_html_repr(make_pipeline(estimator))


@pytest.mark.parametrize("seed", range(16))
def test_it_agrees_with_the_full_solver(seed):
    random = np.random.default_rng(seed)
    wanted, whiten = [None, 3, 0.9, "mle"][seed % 4], seed % 3 == 0
    rows, columns = sorted(random.integers(6, 120, 2), reverse=wanted in (None, "mle") or seed > 7)
    values = planted(rows + 1, columns, seed=seed) + random.normal(0, 100, columns)
    ours, theirs = PCA(wanted, whiten=whiten), decomposition.PCA(wanted, whiten=whiten, svd_solver="full")
    scores = ours.fit_transform(values)
    close(scores, theirs.fit_transform(values), 1e-6)
    for name in [*ATTRIBUTES.split(), "n_components_", "n_samples_", "n_features_in_"]:
        close(getattr(ours, name), getattr(theirs, name), 1e-6)
    close(ours.inverse_transform(scores), theirs.inverse_transform(scores))
    close(ours.score_samples(values), theirs.score_samples(values), 1e-6)
    assert np.array_equal(pickle.loads(pickle.dumps(ours)).transform(values), scores)


@pytest.mark.parametrize("shape", [(60_000, 40), (2_500, 900), (300, 8_000)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-5)])
def test_large_arrays_are_exact(shape, dtype, tolerance):
    values = (planted(*shape) + 1000).astype(dtype)
    centred = values - values.mean(axis=0, dtype=float)
    truth = np.linalg.eigvalsh(centred.T @ centred if shape[0] > shape[1] else centred @ centred.T)[::-1]
    scores = (model := PCA(5)).fit_transform(values)
    assert scores.dtype == model.components_.dtype == dtype
    for found in (
        model.explained_variance_,
        scores.var(axis=0, ddof=1, dtype=float),
        pcatool.fit(values, 5).variance.variance,
    ):
        np.testing.assert_allclose(found, truth[:5] / (len(values) - 1), rtol=tolerance)


@pytest.mark.parametrize("seed", range(6))
def test_partial_fit_is_exact_however_the_rows_are_split(seed):
    random = np.random.default_rng(seed)
    values = planted(80, [5, 60, 130][seed % 3], seed=seed) * np.geomspace(1, 1e-5, [5, 60, 130][seed % 3]) + 50
    first, *rest = np.split(values, np.unique(random.integers(1, 80, 5)))
    model = PCA(4, scale=seed == 4)
    model.partial_fit(first[:1])
    for part in [first[1:], *rest]:
        model.partial_fit(part) if len(part) else None
    truth = full_svd(values, scale=seed == 4)
    np.testing.assert_allclose(model.explained_variance_, truth.variances[:4], rtol=1e-8)
    close(model.transform(values), truth.scores[:, :4], 1e-6)


def test_partial_fit_goes_on_from_fit_or_says_why_not():
    values = planted(200, 50)
    close(PCA(2).fit(values[:120]).partial_fit(values[120:]).explained_variance_, full_svd(values).variances[:2])
    with pytest.raises(ValueError, match="must stay"):
        PCA(2).fit(values).set_params(n_components=6).partial_fit(values)
    with pytest.raises(ValueError, match="only the leading"):
        PCA(2).fit(values.T).partial_fit(values.T)
    with pytest.raises(ValueError, match="learns from all"):
        PCA(steps=["top:3"]).partial_fit(values)


def test_components_beyond_the_rank_have_no_variance():
    values = np.column_stack([planted(30, 2), np.ones(30), np.arange(30), 2 * np.arange(30)])
    model = PCA(whiten=True).fit(values)
    close(model.components_ @ model.components_.T, np.eye(5))
    close(model.explained_variance_, np.r_[full_svd(values).variances[:3], 0, 0])
    close(model.inverse_transform(model.transform(values)), values)
    assert PCA().fit(values).score(values) > PCA(1).fit(values).score(values)


def test_steps_and_sparse_input():
    values = np.random.default_rng(0).poisson(np.linspace(0.05, 2, 300), (70, 300))
    steps = ["sum:1000", "log", "top:270"]
    expected = components(pcatool.fit(values, 3, steps=steps, scale=True).transform(values))
    for data in (values, scipy.sparse.csc_matrix(values)):
        close((model := PCA(3, steps=steps, scale=True)).fit_transform(data), expected)
        close(PCA(3).fit(data).transform(data), full_svd(values).scores[:, :3])
    assert model.components_.shape == (3, len(model.features_)) == (3, 270)
    with pytest.raises(ValueError, match='row 2, column "x'):
        model.transform([values[0], -values[1] + 9 * (np.arange(300) == 0) * 1000])
    with pytest.raises(ValueError, match="earlier rows"):
        PCA(steps=["diff"]).fit(values)


def test_no_role_is_guessed():
    frame = pd.DataFrame(planted(20, 3), columns=["id", "a", "Total"]).assign(id=range(20))
    frame.iloc[-1] = frame.iloc[:-1].sum()
    for steps in ((), ["top:3"]):
        scores = PCA(2, steps=steps).set_output(transform="pandas").fit_transform(frame)
        assert list(scores) == ["pca0", "pca1"]
        close(scores, full_svd(frame).scores[:, :2])


def test_a_turned_component_turns_the_scores():
    model = PCA(2).fit(values := planted(20, 4))
    model.components_[0] *= -1
    close(model.transform(values), full_svd(values).scores[:, :2] * [-1, 1])


@pytest.mark.parametrize("method", ["fit", "fit_transform", "partial_fit"])
@pytest.mark.parametrize(
    "wrong", [{"whiten": "False"}, {"copy": "no"}, {"svd_solver": "exact"}, {"tol": -1}, {"n_components": 1.0}], ids=str
)
def test_parameters_are_checked_as_in_scikit_learn(wrong, method):
    (name,) = wrong
    with pytest.raises(ValueError, match=f"The '{name}' parameter of PCA must be") as theirs:
        decomposition.PCA(**wrong).fit(planted(9, 3))
    with pytest.raises(theirs.type, match=f"The '{name}' parameter of PCA must be"):
        getattr(PCA(**wrong), method)(planted(9, 3))


@pytest.mark.parametrize("wrong", [{"scale": "False"}, {"steps": 3}], ids=str)
def test_its_own_parameters_are_checked_too(wrong):
    with pytest.raises(ValueError, match=f"The '{next(iter(wrong))}' parameter of PCA must be"):
        PCA(**wrong).fit(planted(9, 3))


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    "changes",
    [
        {"mean_": np.arange(4.0)},
        {"mean_": np.zeros(4, int)},
        {"components_": np.array([[1, 2, 0, 0], [1, 0, 0, -1.0]])},
        {"explained_variance_": np.array([2.0, 5.0]), "noise_variance_": 0.5},
    ],
    ids=" ".join,
)
def test_changed_attributes_count_in_every_method(changes, whiten):
    values = planted(20, 4) + 0.3
    ours, theirs = (kind(2, whiten=whiten).fit(values) for kind in (PCA, decomposition.PCA))
    vars(ours).update(changes)
    vars(theirs).update(changes)
    close(ours.transform(values), theirs.transform(values))
    close(ours.inverse_transform(values[:, :2]), theirs.inverse_transform(values[:, :2]))
    close(ours.score_samples(values), theirs.score_samples(values))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-8), (np.float32, 1e-4)])
def test_attributes_stand_in_for_a_fit(dtype, tolerance):
    values = (planted(20, 4) + 5).astype(dtype)
    theirs, ours = decomposition.PCA(2).fit(values), PCA()
    ours.components_, ours.mean_ = theirs.components_, theirs.mean_
    scores = ours.transform(values)
    assert scores.dtype == ours.inverse_transform(scores).dtype == dtype
    close(scores, theirs.transform(values), tolerance)
    close(ours.inverse_transform(scores), theirs.inverse_transform(scores), tolerance)
    ours.explained_variance_, ours.noise_variance_ = theirs.explained_variance_, theirs.noise_variance_
    close(ours.score_samples(values), theirs.score_samples(values), tolerance)
    for narrow in (values[:, :3], values[:, :1]):
        with pytest.raises(ValueError, match="expecting 4 features"):
            ours.transform(narrow)
    with pytest.raises(ValueError, match="steps need a call of fit"):
        ours.set_params(steps=["log"]).transform(values)


def test_components_cut_off_and_a_scale_set_by_hand():
    values = planted(20, 4).astype(np.float32)
    model = PCA(3).fit(values)
    model.components_ = model.components_[:2]
    close(model.transform(values), full_svd(values).scores[:, :2], 1e-5)
    model.scale_ = np.full(4, 2.0)
    close(model.transform(values), full_svd(values).scores[:, :2] / 2, 1e-5)


def test_no_components_leave_only_noise():
    values = planted(20, 4)
    close(PCA(0).fit(values).score_samples(values), decomposition.PCA(0).fit(values).score_samples(values))


@pytest.mark.parametrize(("width", "share", "count"), [(2, 0.5, 2), (2, 0.49, 1), (4, 0.25, 2), (4, 0.75, 4)])
def test_a_share_must_be_exceeded(width, share, count):
    values = np.vstack([np.eye(width), -np.eye(width)])
    assert PCA(share).fit(values).n_components_ == decomposition.PCA(share).fit(values).n_components_ == count


def test_in_a_grid_search():
    wine = pd.read_csv(WINE)
    pipeline = make_pipeline(PCA(), LogisticRegression(max_iter=500))
    grid = {"pca__n_components": [1, 3], "pca__scale": [False, True], "pca__whiten": [True]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(
        wine.select_dtypes("number"), wine.select_dtypes(exclude="number").iloc[:, 0]
    )
    assert search.best_params_["pca__scale"] and search.best_score_ > 0.9


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sorted_rows_with_a_long_tail_lose_no_digits(dtype):
    values = -np.sort(-np.random.default_rng(0).lognormal(0, 2, (100_000, 2)), axis=0).astype(dtype)
    tolerance = 1e-5 if dtype == np.float32 else 1e-12
    np.testing.assert_allclose(PCA(1).fit(values).explained_variance_, full_svd(values).variances[0], rtol=tolerance)


@pytest.mark.parametrize("size", [1e-95, 1e95])
def test_the_iterative_solver_takes_any_magnitude(size):
    values = planted(80, 60)
    model = pcatool.fit(size * values, 3, solver="iterative")
    close(model.variance.variance / size**2, full_svd(values).variances[:3])


@pytest.mark.parametrize("width", range(45, 56))
def test_equal_variances(width):
    values = np.eye(width)[np.arange(5 * width) % width]
    close(PCA(2).fit(values).explained_variance_, full_svd(values).variances[:2])


def test_steps_go_by_position_whatever_the_names():
    frame = pd.DataFrame(np.exp(planted(30, 3)), columns=["column_3", "column_0", "column_1"])
    close(PCA(2, steps=["sqrt"]).fit_transform(frame), full_svd(np.sqrt(frame)).scores[:, :2])


@pytest.mark.parametrize("width", [1, 3, 10, 260])
@pytest.mark.parametrize("levels", [[0.1, 0.7], [0, 1], [0, 0, 0, 0.3]])
def test_float32_values_that_repeat_lose_no_digits(width, levels):
    values = np.random.default_rng(width).choice(np.float32(levels), (max(260_000 // width, 5000), width))
    values[:, 1 + width // 5 :] = np.random.default_rng(0).normal(0, 0.05, values[:, 1 + width // 5 :].shape)
    np.testing.assert_allclose(PCA(1).fit(values).explained_variance_, full_svd(values).variances[0], rtol=3e-7)
