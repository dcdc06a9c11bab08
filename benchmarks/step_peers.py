"""Each step as a Polars and NumPy script: python -m benchmarks.step_peers NAME INPUT OUTPUT K.

The script reads, prepares, takes an exact PCA by hand, and writes the scores. It checks nothing.
"""

import sys

import numpy as np
import polars as pl

from benchmarks.peers import exact_scores, write


def size_factors(x):
    logs = np.log(x[:, (x > 0).all(axis=0)])
    return x / np.exp(np.median(logs - logs.mean(axis=0), axis=1))[:, None]


def vst(x):
    """With dispersions from moments, which costs less than DESeq2's likelihoods and gives another answer."""
    x = size_factors(x)
    mean = x.mean(axis=0)
    b, a = np.abs(np.polyfit(1 / mean[mean > 5], ((x.var(axis=0, ddof=1) - mean) / mean**2)[mean > 5], 1))
    return np.log2((1 + b + 2 * a * x + 2 * np.sqrt(a * x * (1 + b + a * x))) / (4 * a))


def savgol(x):
    from scipy.signal import savgol_filter

    return savgol_filter(x, 11, 2, deriv=1)


def msc(x):
    offsets, slopes = np.linalg.pinv(np.vander(x.mean(axis=0), 2, increasing=True)) @ x.T
    return (x - offsets[:, None]) / slopes[:, None]


def dispersed(x):
    genes = pl.DataFrame({"level": np.log1p(x.mean(axis=0)), "d": np.log(x.var(axis=0, ddof=1) / x.mean(axis=0))})
    level, d = pl.col("level"), pl.col("d")
    bins = ((level - level.min()) / (level.max() - level.min()) * 20).floor().clip(0, 19)
    merits = genes.with_columns(bin=bins).select(((d - d.mean()) / d.std()).over("bin").fill_null(1)).to_series()
    return np.log2(1 + x)[:, np.argsort(-merits.to_numpy())[:2000]]


def centred_logs(x):
    logs = np.log(x)
    return logs - logs.mean(axis=1, keepdims=True)


ON_MATRICES = {
    "sum": lambda x: x / x.sum(axis=1, keepdims=True),
    "median": lambda x: x / np.median(x, axis=1, keepdims=True),
    "l2": lambda x: x / np.linalg.norm(x, axis=1, keepdims=True),
    "size-factors": size_factors,
    "log": lambda x: np.log2(x + 1),
    "sqrt": np.sqrt,
    "vst": vst,
    "clr": centred_logs,
    "hellinger": lambda x: np.sqrt(x / x.sum(axis=1, keepdims=True)),
    "snv": lambda x: (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=1, keepdims=True),
    "msc": msc,
    "standardize": lambda x: np.clip((x - x.mean(axis=0)) / x.std(axis=0, ddof=1), -3, 3),
    "savgol": savgol,
    "diff": lambda x: np.diff(x, axis=0),
    "returns": lambda x: np.diff(np.log(x), axis=0),
    "lags": lambda x: np.hstack([x[2:], x[1:-1], x[:-2]]),
    "top": lambda x: x[:, np.argsort(-x.var(axis=0))[:2000]],
    "dispersed": dispersed,
    "present": lambda x: x[:, (x > 0).mean(axis=0) >= 0.99],
    "counts": lambda x: x[:, (x >= 50).sum(axis=0) >= 3],
    "fill-low": lambda x: np.where(x > 0, x, 0.2 * np.where(x > 0, x, np.inf).min(axis=0)),
    "pareto": lambda x: x / np.sqrt(x.std(axis=0, ddof=1)),
    "range": lambda x: x / np.ptp(x, axis=0),
}


def prepared(name, table):
    """The labels that travel, and the matrix."""
    labels, numbers = table.select(pl.col(pl.String)), table.select(pl.exclude(pl.String).cast(pl.Float64))
    if name == "center-by":
        return labels, table.select(pl.exclude("batch") - pl.exclude("batch").mean().over("batch")).to_numpy()
    if name == "categorical":
        x, dummies, rows = numbers.to_numpy(), labels.to_dummies().to_numpy(), len(table)
        return None, np.hstack([x / x.std(axis=0, ddof=1), dummies / np.sqrt(dummies.mean(axis=0) * rows / (rows - 1))])
    return None, ON_MATRICES[name](numbers.to_numpy().T if "gene" in labels.columns else numbers.to_numpy())


if __name__ == "__main__":
    name, source, target, k = sys.argv[1:]
    labels, values = prepared(name, pl.read_csv(source))
    write(target, exact_scores(values, int(k)), labels)
