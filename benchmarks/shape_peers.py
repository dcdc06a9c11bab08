"""The scripts for series, long tables and groups: python -m benchmarks.shape_peers NAME INPUT OUTPUT."""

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


if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    globals()[name](source, target)
