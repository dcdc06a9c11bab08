"""The scripts for whole jobs: python -m benchmarks.job_peers NAME INPUT OUTPUT."""

import sys

from benchmarks.peers import exact_scores, split, write


def changes(source, target, owner=None):
    import polars as pl

    table = pl.read_csv(source).with_row_index().sort("date", maintain_order=True)
    steps = pl.col(pl.Float64).diff()
    labels, values = split(
        table.with_columns(steps.over(owner) if owner else steps).sort("index").drop("index").drop_nulls()
    )
    write(target, exact_scores(values, 2), labels)


def within(source, target):
    changes(source, target, "firm")


def pivot(source, target):
    import polars as pl

    table = pl.read_parquet(source) if source.endswith(".parquet") else pl.read_csv(source)
    labels, values = split(table.pivot("sensor", index="date", values="value"))
    write(target, exact_scores(values, 2), labels)


def loop(source, target):
    import pandas as pd
    from sklearn.decomposition import PCA

    table = pd.read_csv(source)
    scores = [
        pd.DataFrame(PCA(2).fit_transform(rows.drop(columns=["date", "firm"])), rows.index, ["PC1", "PC2"])
        for _, rows in table.groupby("firm")
    ]
    table[["date", "firm"]].join(pd.concat(scores)).to_csv(target, index=False)


def associations(source, target):
    import numpy as np
    import polars as pl
    from scipy import stats

    table = pl.read_csv(source)
    labels = ["x0", "x1", "x2"]
    scores = exact_scores(table.drop("batch", *labels).to_numpy(), 2)
    write(target, scores, table.select(*labels, "batch"))
    batches = table["batch"].rank("dense").to_numpy()
    print(stats.f_oneway(*(scores[batches == batch] for batch in np.unique(batches))))
    for label in labels:
        print(stats.pearsonr(table[label].to_numpy()[:, None], scores), np.linalg.lstsq(scores, table[label])[1])


def index(source, target):
    import numpy as np
    import polars as pl

    from benchmarks.step_peers import prepared

    scores = exact_scores(prepared("categorical", pl.read_csv(source))[1], 2)
    fifths = np.searchsorted(np.quantile(scores[:, 0], [0.2, 0.4, 0.6, 0.8]), scores[:, 0]) + 1
    pl.from_numpy(scores).with_columns(fifth=fifths).write_csv(target)


def answers(source, target):
    import polars as pl

    codes = {f"level {at}": at + 1.0 for at in range(5)}
    write(target, exact_scores(pl.read_csv(source).select(pl.all().replace_strict(codes)).to_numpy(), 2))


def scanpy(source, target):
    import scanpy as sc

    cells = sc.read_h5ad(source)
    work = cells.copy()
    sc.pp.normalize_total(work, target_sum=10_000)
    sc.pp.log1p(work)
    sc.pp.highly_variable_genes(work, n_top_genes=2000, subset=True)
    sc.pp.scale(work, max_value=10)
    sc.pp.pca(work, 50)
    cells.obsm["X_pca"], cells.uns["pca"] = work.obsm["X_pca"], work.uns["pca"]
    cells.write_h5ad(target)


if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    globals()[name](source, target)
