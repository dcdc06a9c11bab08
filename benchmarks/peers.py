"""The scripts that pcatool is timed against: python -m benchmarks.peers NAME INPUT OUTPUT K.

Each imports only what it needs, and uses its libraries' defaults, as a user's script would.
"""

import sys


def read(path):
    import polars as pl

    if path.endswith(".parquet"):
        return pl.read_parquet(path)
    if path.endswith(".jsonl"):
        return pl.read_ndjson(path)
    if path.endswith((".sav", ".dta")):
        import pyreadstat

        return getattr(pyreadstat, f"read_{path[-3:]}")(path, output_format="polars")[0]
    if path.endswith(".npz"):
        import numpy as np

        return pl.from_numpy(np.load(path)["arr_0"])
    if path.endswith("many.csv"):
        return pl.read_csv(f"{path}/*.csv")
    if path.endswith("commas.csv"):
        return pl.read_csv(path, separator=";", decimal_comma=True)
    return pl.read_csv(path, null_values="NA" if "gaps" in path or "holes" in path else None)


def split(table):
    """The label columns, and the rest as a matrix."""
    import polars as pl

    labels = table.select(pl.col(pl.String))
    numbers = table.drop(labels.columns) if labels.width else table
    if numbers.width > 1:
        return labels, numbers.to_numpy()
    vectors = numbers.to_series()
    return labels, (vectors.list.to_array(len(vectors[0])) if vectors.dtype == pl.List else vectors).to_numpy()


def write(path, values, labels=None):
    import polars as pl

    table = pl.DataFrame({"z": values}) if "vectors" in path else pl.from_numpy(values, orient="row")
    table = labels.hstack(table) if labels is not None and labels.width else table
    if path.endswith(".parquet"):
        table.write_parquet(path)
    else:
        table.write_csv(sys.stdout.buffer if path == "-" else path)


def pandas_sklearn(source, target, k):
    import numpy as np
    import pandas as pd
    from sklearn.decomposition import PCA

    table = pd.read_parquet(source) if source.endswith(".parquet") else pd.read_csv(source)
    is_vector = table.shape[1] == 1
    scores = PCA(k).fit_transform(np.stack(table.iloc[:, 0]) if is_vector else table.to_numpy())
    result = pd.DataFrame({"z": list(scores)}) if is_vector else pd.DataFrame(scores).add_prefix("PC")
    if target.endswith(".parquet"):
        result.to_parquet(target)
    else:
        result.to_csv(sys.stdout if target == "-" else target, index=False)


def polars_sklearn(source, target, k, **options):
    from sklearn.decomposition import PCA

    table = read(source)
    labels, values = split(table.drop_nulls() if "gaps" in source else table)
    write(target, PCA(k, **options).fit_transform(values), labels)


def exact_scores(values, k):
    """With no checks: from the covariance or the Gram matrix, whichever is smaller."""
    import numpy as np

    values = values if values.dtype.kind == "f" else values.astype(float)
    mean = values.mean(axis=0, dtype=np.float64).astype(values.dtype)
    centred = np.subtract(values, mean, out=values if values.flags.writeable else None)
    if len(centred) < centred.shape[1]:
        squares, vectors = np.linalg.eigh(centred @ centred.T)
        return vectors[:, : -k - 1 : -1] * np.sqrt(squares[: -k - 1 : -1])
    vectors = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1]
    return centred @ vectors[:, : -k - 1 : -1].astype(values.dtype)


def by_hand(source, target, k):
    write(target, exact_scores(split(read(source))[1], k))


def full_svd(source, target, k):
    polars_sklearn(source, target, k, svd_solver="full")


def exact_arpack(source, target, k):
    polars_sklearn(source, target, k, svd_solver="arpack")


def mle(source, target, k):
    polars_sklearn(source, target, "mle")


def saved_model(source):
    import json
    from pathlib import Path

    import numpy as np

    model = json.loads(Path(source).with_name("model.json").read_text())
    return (np.array(model[key]) for key in ("mean", "components", "explained_variance"))


def transform(source, target, k):
    mean, components, _ = saved_model(source)
    write(target, (read(source).to_numpy() - mean) @ components.T)


def reconstruct(source, target, k):
    mean, components, _ = saved_model(source)
    write(target, read(source).to_numpy() @ components + mean)


def outliers(source, target, k):
    """T² and Q against fixed quantiles, and the column with the largest residual."""
    import numpy as np
    import polars as pl
    from scipy.special import chdtri

    mean, components, variances = saved_model(source)
    table = read(source)
    centred = table.to_numpy() - mean
    scores = centred @ components.T
    squares = (centred - scores @ components) ** 2
    t2, q = (scores**2 / variances).sum(axis=1), squares.sum(axis=1)
    flagged = (t2 > chdtri(k, 0.005)) | (q > np.quantile(q, 0.995))
    blame = pl.Series(table.columns).gather(squares.argmax(axis=1))
    pl.DataFrame({"t2": t2, "q": q, "outlier": flagged, "blame": blame}).write_csv(target)


def describe(source, target, k):
    print(read(source).describe(percentiles=None))


def refit(source, target, k):
    """Without mergeable models, the days are read again."""
    from sklearn.decomposition import PCA

    PCA(k).fit(read(source).to_numpy())


def impute(source, target, k):
    """Ten rounds of filling from a rank-k fit."""
    import numpy as np

    values = read(source).to_numpy(writable=True)
    absent = np.isnan(values)
    values[absent] = np.broadcast_to(np.nanmean(values, axis=0), values.shape)[absent]
    for _ in range(10):
        centred = values - (mean := values.mean(axis=0))
        axes = np.linalg.eigh(centred.T @ centred)[1][:, -k:]
        values[absent] = (centred @ axes @ axes.T + mean)[absent]
    write(target, values)


def report(source, target, k):
    """Scree, scores and loadings with matplotlib."""
    import matplotlib.pyplot as plt
    from sklearn.decomposition import PCA

    _, values = split(read(source))
    model = PCA(k)
    scores = model.fit_transform(values)[:: len(values) // 4000 + 1]
    figure, (scree, points, loadings) = plt.subplots(1, 3, figsize=(15, 5))
    scree.bar(range(k), model.explained_variance_ratio_)
    points.scatter(scores[:, 0], scores[:, 1], s=8)
    loadings.barh(range(values.shape[1]), model.components_[0])
    figure.savefig(target.rpartition(".")[0] + ".png")


def scatter(source, target, k, count=2):
    """Of a saved model's scores, coloured by a label."""
    import matplotlib.pyplot as plt

    (mean, components, _), (labels, values) = saved_model(source), split(read(source))
    step = len(values) // 4000 + 1
    scores, colours = (values[::step] - mean) @ components.T, labels["site"].rank("dense")[::step]
    figure, panels = plt.subplots(count - 1, count - 1, squeeze=False)
    for row in range(count - 1):
        for column in range(row + 1):
            panels[row, column].scatter(scores[:, column], scores[:, row + 1], s=8, c=colours)
    figure.savefig(target, dpi=200)


def pairs(source, target, k):
    scatter(source, target, k, 4)


def screen(source, target, k):
    """Robust distances, learned from a sample."""
    import numpy as np
    import polars as pl
    from scipy.special import chdtri
    from sklearn.covariance import MinCovDet

    values = read(source).to_numpy()
    bulk = MinCovDet().fit(values[:: len(values) // 4000 + 1])
    centred = values - bulk.location_
    distances = np.einsum("ij,ij->i", centred @ bulk.precision_, centred)
    pl.DataFrame({"distance": distances, "outlier": distances > chdtri(values.shape[1], 0.01)}).write_csv(target)


def transposed(source, target, k):
    import numpy as np
    from sklearn.decomposition import PCA

    counts = split(read(source))[1].T
    logs = np.log2(counts / counts.sum(axis=1, keepdims=True) * 1e6 + 1)
    write(target, PCA(k).fit_transform(logs[:, np.argsort(-logs.var(axis=0))[:2000]]))


def frame_sklearn(source, target, k):
    import pandas as pd
    from sklearn.decomposition import PCA

    table = pd.read_parquet(source) if source.endswith(".parquet") else pd.read_csv(source)
    pd.DataFrame(PCA(k).fit_transform(table)).add_prefix("PC").to_parquet(target)


def frame_pcatool(source, target, k):
    import pandas as pd

    import pcatool

    table = pd.read_parquet(source) if source.endswith(".parquet") else pd.read_csv(source)
    pcatool.fit(table, k).transform(table).to_parquet(target)


def scanpy(source, target, k):
    import scanpy as sc

    cells = sc.read_h5ad(source) if source.endswith(".h5ad") else sc.read_10x_mtx(source)
    sc.pp.normalize_total(cells, target_sum=10_000)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=2000)
    sc.pp.pca(cells, k)
    write(target, cells.obsm["X_pca"])


def sparse_sklearn(source, target, k):
    import scipy.sparse
    from sklearn.decomposition import PCA

    write(target, PCA(k).fit_transform(scipy.sparse.load_npz(source)))


if __name__ == "__main__":
    name, source, target, k = sys.argv[1:]
    globals()[name](source, target, int(k))
