"""Random chains of steps, with scaling, gaps, weights, rotation and transposing, against plain numpy."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter

from tests.support import close, components, planted, step_options

ROWS, COLUMNS = 60, 9
BATCH = np.arange(ROWS) % 3


def earlier(x):
    return np.vstack([np.full(x.shape[1], np.nan), x[:-1]])


def clr(x):
    return np.log(x) - np.log(x).mean(axis=1, keepdims=True)


def top(x, weights):
    deviations = [np.cov(column[has], aweights=weights[has]) for column, has in zip(x.T, ~np.isnan(x.T), strict=True)]
    return x[:, np.sort(np.argsort(deviations)[-5:])]


def centred_by_batch(x, weights):
    weights = weights[:, None] * ~np.isnan(x)
    means = [np.nansum((weights * x)[at == BATCH], axis=0) / weights[at == BATCH].sum(axis=0) for at in range(3)]
    return x - np.array(means)[BATCH]


class Oracle(NamedTuple):
    apply: object  # Of the values and the weights. A gap spreads as numpy's NaN does.
    needs_positive: bool = False
    keeps_positive: bool = True


ORACLES = {
    "sum:50": Oracle(lambda x, _: 50 * x / x.sum(axis=1, keepdims=True), True),
    "l2": Oracle(lambda x, _: x / np.linalg.norm(x, axis=1, keepdims=True)),
    "median": Oracle(lambda x, _: x / np.median(x, axis=1, keepdims=True), True),
    "sqrt": Oracle(lambda x, _: np.sqrt(x), True),
    "log": Oracle(lambda x, _: np.log2(1 + x), True),
    "clr": Oracle(lambda x, _: clr(x), True, False),
    "snv": Oracle(lambda x, _: (x - x.mean(axis=1, keepdims=True)) / x.std(1, ddof=1, keepdims=True), False, False),
    "savgol:5": Oracle(lambda x, _: x @ savgol_filter(np.eye(x.shape[1]), 5, 2), False, False),
    "diff": Oracle(lambda x, _: x - earlier(x), False, False),
    "returns": Oracle(lambda x, _: np.log(x / earlier(x)), True, False),
    "lags": Oracle(lambda x, _: np.hstack([x, earlier(x)])),
    "top:5": Oracle(top),
    "center-by:batch": Oracle(centred_by_batch, False, False),
}
LOGS, SERIES = {"log", "clr", "returns"}, {"diff", "returns", "lags"}
SIZING = {"sum:50", "l2", "median", "clr", "snv"}


def drawn_chain(random, has_gaps):
    """Steps that suit each other. With gaps, those whose spread of a gap numpy's NaN would not mirror are left out."""
    chain, is_positive = [], True
    for name in random.permutation(list(ORACLES))[: random.integers(1, 6)].tolist():
        unsuited = [
            ORACLES[name].needs_positive and not is_positive,
            name in LOGS and LOGS & set(chain),
            name in SERIES and "center-by:batch" in chain,
            name in SIZING | {"savgol:5"} and "lags" in chain,
            has_gaps and name == "savgol:5",
            has_gaps and name == "center-by:batch" and SIZING & set(chain),
        ]
        if not any(unsuited):
            chain.append(name)
            is_positive &= ORACLES[name].keeps_positive
    return chain


def varimax(loadings):
    rows = loadings / np.linalg.norm(loadings, axis=1, keepdims=True)
    complex_rows = rows[:, 0] + 1j * rows[:, 1]
    angle = np.angle(np.sum(complex_rows**4) - np.sum(complex_rows**2) ** 2 / len(rows)) / 4
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def expected_scores(x, weights, scaling, rotates):
    complete = ~np.isnan(x).any(axis=1)
    rows, weights = x[complete], weights[complete]
    kind = {"fweights": weights.astype(int)} if not (weights % 1).any() else {"aweights": weights}
    deviations = np.sqrt(np.cov(rows.T, **kind).diagonal())
    scale = {"sd": deviations, "pareto": np.sqrt(deviations), "range": np.ptp(rows, axis=0), None: 1}[scaling]
    variances, axes = np.linalg.eigh(np.cov((rows / scale).T, **kind))
    variances, axes = variances[:-3:-1], axes[:, :-3:-1]
    scores = (x - np.average(rows, axis=0, weights=weights)) / scale @ axes
    if rotates:
        turn = varimax(axes * np.sqrt(variances))
        explained = variances @ turn**2
        scores = (scores / np.sqrt(variances) @ turn * np.sqrt(explained))[:, np.argsort(-explained)]
    return scores


@pytest.mark.parametrize("seed", range(150))
def test_a_chain_agrees_with_numpy_through_a_saved_model(pca, small_blocks, seed):
    random = np.random.default_rng(seed)
    small_blocks(int(random.choice([70, 200, 5000])))
    has_gaps, transposed, rotates = random.random(3) < [0.5, 0.3, 0.3]
    scaling = random.choice([None, "sd", "pareto", "range"])
    weights = [np.ones(ROWS), random.integers(1, 4, ROWS), random.uniform(0.5, 2, ROWS)][0 if transposed else seed % 3]
    chain = drawn_chain(random, has_gaps)
    x = np.exp(planted(ROWS, COLUMNS, seed=seed) / 12) * random.uniform(5, 50, COLUMNS)
    if has_gaps:
        x[random.choice(ROWS, 4), random.choice(COLUMNS, 4)] = np.nan

    table = pd.DataFrame(x, [f"s{row}" for row in range(ROWS)]).add_prefix("v").rename_axis("name")
    pd.DataFrame({"batch": [f"b{batch}" for batch in BATCH]}, table.index).to_csv("batches.csv")
    (table.T if transposed else table.assign(w=weights)).to_csv("t.csv")
    options = [*step_options(" ".join(chain)), *(["--transpose"] if transposed else ["--weights", "w"])]
    options += ["--scale-by", scaling] if scaling else []
    options += ["--rotate", "varimax"] if rotates else []
    fitted = pca("fit", "t.csv", "--metadata", "batches.csv", *options, "-o", "-", "--save-model", "m.json")
    scores = components(fitted.table)

    for done, name in enumerate(chain, 1):
        x = ORACLES[name].apply(x, weights.astype(float))
        x[: len(SERIES.intersection(chain[:done]))] = np.nan  # Rows without a whole past have no values.
    expected = expected_scores(x, weights, scaling, rotates)
    expected *= np.sign(np.nansum(expected * scores, axis=0))
    close(scores / np.nanstd(expected), expected / np.nanstd(expected), 1e-6)
    close(components(pca("transform", "t.csv", "-m", "m.json", "--metadata", "batches.csv").table), scores)


@pytest.mark.parametrize("seed", range(100))
def test_any_chain_ends_in_a_model_that_opens_or_in_a_clear_error(pca, seed):
    random = np.random.default_rng(seed)
    more = ["size-factors", "vst", "hellinger", "present", "counts:5", "fill-low", "dispersed:6", "lags", "top:2"]
    chain = random.choice([*ORACLES, *more], random.integers(1, 5))
    counts = random.poisson(np.exp(planted(30, 14, seed=seed) / 8 + random.uniform(1, 6, 14))).astype(float)
    counts[random.random(counts.shape) < random.choice([0, 0.01, 0.1])] = np.nan
    pd.DataFrame(counts).add_prefix("v").assign(batch=np.tile(["a", "b"], 15)).to_csv("t.csv", index=False)
    options = [*step_options(" ".join(chain)), "--missing", random.choice(["drop", "mean", "impute", "pairwise"])]
    fitted = pca("fit", "t.csv", *options, *["--scale"] * (seed % 2), "-o", "-", "--save-model", "m.json", code=None)
    assert fitted.code in (0, 1, 2), fitted.err
    if fitted.code == 0:
        close(components(pca("transform", "t.csv", "-m", "m.json").table), components(fitted.table), 1e-7)
