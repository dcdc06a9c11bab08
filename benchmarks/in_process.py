"""Inside one Python process, beside scikit-learn's default PCA: python -m benchmarks.in_process [SEED]."""

import statistics
import sys
import time
import warnings

import numpy as np
import scipy.sparse
from sklearn.decomposition import PCA as TheirPCA

import pcatool
from benchmarks.results import header, row
from benchmarks.sweep import SPECTRA, Case, values_of
from pcatool.estimator import PCA

SHAPES = [
    (2_000, 50, 5), (20_000, 30, 5), (400, 250, 10), (100_000, 10, 2), (600_000, 64, 10), (60_000, 784, 50),
    (1_000, 600, 10), (5_000, 1_000, 20), (200, 5_000, 10), (500, 20_000, 10), (10_000, 2_000, 10),
    (20_000, 1_536, 128),
]  # fmt: skip


def seconds(work):
    """The median of several runs. Each contestant runs alone, since idle BLAS threads spin for a while."""
    time.sleep(0.2)
    work()
    times = []
    while len(times) < 3 or (sum(times) < 0.3 and len(times) < 2000):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def milliseconds(time):
    return f"{1000 * time:.3g} ms" if time < 1 else f"{1000 * time:,.0f} ms"


def compare(title, values, k):
    theirs, ours = TheirPCA(k).fit(values), PCA(k).fit(values)
    error = np.abs(theirs.explained_variance_ / ours.explained_variance_ - 1).max()
    their_time, our_time, api_time = map(
        seconds,
        [
            lambda: TheirPCA(k).fit_transform(values),
            lambda: PCA(k).fit_transform(values),
            lambda: pcatool.fit(values, k).transform(values),
        ],
    )
    leads = (f"{milliseconds(time)}, {their_time / time:.1f}×" for time in (our_time, api_time))
    row(title, f"{milliseconds(their_time)}, {theirs._fit_svd_solver}", *leads, f"{error:.0e}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", pcatool.PcaWarning)
    seed = int(sys.argv[1]) if sys.argv[1:] else 2
    draw = np.random.default_rng(seed)
    header("Array", "scikit-learn", "`estimator.PCA`", "`pcatool.fit`", "Variances differ by")
    for rows, columns, k in SHAPES:
        cells, spectrum = (
            draw.choice(["float64", "float64", "float32"]),
            draw.choice(SPECTRA[:: 1 + (columns > 2000) * 2]),
        )
        values = values_of(Case("array", cells, rows, columns, k, spectrum, "", seed))
        compare(f"{rows:,} × {columns:,} {cells}, {spectrum}, k {k}", values, k)
    counts = scipy.sparse.random_array((20_000, 30_000), density=0.003, format="csr", rng=draw)
    compare("20,000 × 30,000 sparse, 0.3 % filled, k 20", counts @ scipy.sparse.diags_array(draw.pareto(5, 30_000)), 20)

    values = values_of(Case("array", "float64", 1_000, 30, 5, "factors", "", seed))
    theirs, ours, model = TheirPCA(5).fit(values), PCA(5).fit(values), pcatool.fit(values, 5)
    cells = values[0].tolist()
    named = dict(zip(model.features, cells, strict=True))
    header("One row of 30 features", "Time")
    row("scikit-learn", milliseconds(seconds(lambda: theirs.transform(values[:1]))))
    row("`estimator.PCA`", milliseconds(seconds(lambda: ours.transform(values[:1]))))
    for title, data in {"an array": values[:1], "a list": cells, "a dict": named}.items():
        row(f"`model.transform`, {title}", milliseconds(seconds(lambda data=data: model.transform(data))))
