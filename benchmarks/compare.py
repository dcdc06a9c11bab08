"""How far results differ from the first: python -m benchmarks.compare OURS THEIRS...

Prints, for each, the largest relative difference between matching columns of numbers, up to sign.
"""

import sys

import numpy as np
import polars as pl


def numbers(path):
    table = pl.read_parquet(path) if path.endswith(".parquet") else pl.read_csv(path)
    if table.dtypes[0].is_nested():
        return table.to_series().explode().to_numpy().reshape(len(table), -1).astype(np.float64)
    return table.select(pl.col(pl.Float64, pl.Float32)).drop_nulls().to_numpy()


if __name__ == "__main__":
    ours = numbers(sys.argv[1])
    for path in sys.argv[2:]:
        theirs = numbers(path)
        count = min(ours.shape[1], theirs.shape[1])
        left, right = ours[:, :count], theirs[:, :count]
        right = right * np.sign(np.einsum("ij,ij->j", left, right))
        print((np.linalg.norm(left - right, axis=0) / np.linalg.norm(left, axis=0)).max())
