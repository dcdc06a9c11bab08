"""How well outliers are found. Every table is seeded, so each run gives the same figures.

python -m benchmarks.outliers [--tep FOLDER]   Accuracy. FOLDER has tep_train.csv and tep_fault04_test.csv.
python -m benchmarks.outliers --speed          The time of a robust fit.
"""

import argparse
import shutil
import subprocess
import tempfile
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import pcatool
from benchmarks.timing import PCATOOL, alternating, scratch
from pcatool.cli.main import execute


def process(random, rows, columns, rank=3, memory=0.0):
    """Factors seen through columns of unequal noise. `memory` is the correlation of one row with the next."""
    shocks = random.normal(size=(rows + 200, rank + columns))
    series = lfilter([(1 - memory**2) ** 0.5], [1, -memory], shocks, axis=0)[200:]
    loadings = random.normal(size=(rank, columns)) * np.linspace(3, 1, rank)[:, None]
    return series[:, :rank] @ loadings + series[:, rank:] * random.uniform(0.1, 1, columns)


def screened(values, *options):
    """The verdicts of `pcatool outliers` with no model."""
    with tempfile.TemporaryDirectory() as folder:
        table, result = f"{folder}/table.npy", f"{folder}/result.csv"
        np.save(table, values)
        execute(["outliers", table, "-q", "-o", result, *options])
        return pd.read_csv(result).outlier.to_numpy()


def seeded(count, *shape):
    return (np.random.default_rng([seed, *shape]) for seed in range(count))


def rrcov_tables():
    for name, columns in (("hbk", "1:3"), ("octane", "-1")):
        script = f"library(rrcov); data({name}); write.table({name}[, {columns}], col.names=FALSE, row.names=FALSE)"
        lines = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True).stdout
        print(
            f"{name}: rows",
            *np.flatnonzero(screened(np.loadtxt(lines.splitlines()), "--scale")) + 1,
            "scaled;",
            end=" ",
        )
        print(*np.flatnonzero(screened(np.loadtxt(lines.splitlines()))) + 1, "unscaled")


def clean_rows():
    for (rows, columns), rank in product(product((8, 20, 100, 1000), (4, 20, 500)), (0, 3)):
        tables = (process(random, rows, columns, rank) for random in seeded(max(1600 // rows, 5), rows, columns))
        share = np.mean([screened(table, "--scale") for table in tables])
        print(f"clean, {rows} x {columns}, {rank} factors: {share:.1%}")


def one_wild_row():
    """Each of its cells is off by five deviations of its column, up or down."""
    for rows, columns in product((8, 20), (4, 20, 2000)):
        found = []
        for random in seeded(50, rows, columns):
            values = process(random, 1000 if columns < 100 else 100, columns)
            values[0] += 5 * values.std(axis=0) * random.choice([-1, 1], columns)
            found.append(screened(values[:rows], "--scale")[0])
        print(f"one wild row, {rows} x {columns}: {np.mean(found):.0%}")


def shifted_cluster():
    """A fifth of the rows move together by so many deviations. Along PC1, only T² can see it."""
    shapes = (100, 10), (1000, 50), (100, 500), (20_000, 20)
    for (rows, columns), along, shift in product(shapes, ("any", "PC1"), (4, 6, 8)):
        found, others = [], []
        for random in seeded(10, rows, columns):
            values, direction = process(random, rows, columns), random.normal(size=columns)
            if along == "PC1":
                direction = np.linalg.svd(values, full_matrices=False)[2][0]
            direction /= np.linalg.norm(direction)
            values[: rows // 5] += shift * (values @ direction).std() * direction
            flags = screened(values, "--scale")
            found.append(flags[: rows // 5])
            others.append(flags[rows // 5 :])
        print(f"cluster, {rows} x {columns}, {shift} along {along}: {np.mean(found):.1%}; others {np.mean(others):.1%}")


def false_alarms():
    shapes = (40, 8, 2), (100, 10, 3), (200, 50, 5), (500, 20, 3), (500, 50, 10), (5000, 30, 5)
    for memory, (rows, columns, k) in product((0, 0.5, 0.9), shapes):
        shares = []
        for random in seeded(20, rows, columns):
            values = process(random, rows + 2000, columns, k, memory)
            model = pcatool.fit(values[:rows], k, scale=True)
            shares.append([model.outliers(values[rows:], persist=run).outlier.mean() for run in (1, 2)])
        print(
            "false alarms, memory {}, {} x {}: {:.1%}; persist 2: {:.1%}".format(
                memory, rows, columns, *np.mean(shares, 0)
            )
        )


def tennessee_eastman(folder):
    model = pcatool.fit(folder / "tep_train.csv", 11, scale=True)
    for limits, persist in (("theory", 1), ("calibrated", 1), ("calibrated", 2)):
        flags = model.outliers(folder / "tep_fault04_test.csv", limits=limits, persist=persist).outlier
        print(f"fault 4, {limits}, persist {persist}: {flags[:160].mean():.1%} false, {flags[160:].mean():.1%} found")


def speed():
    names = {}
    for rows in (100_000, 1_000_000):
        random = np.random.default_rng(0)
        values = process(random, rows, 50)
        values[random.random(rows) < 0.05] += 10 * random.normal(size=50)
        frame, names[rows] = pd.DataFrame(values).add_prefix("v"), scratch(f"wild-{rows}")
        frame.to_csv(f"{names[rows]}.csv", index=False, float_format="%.6g")
        frame.to_parquet(f"{names[rows]}.parquet")
    fit = f"{PCATOOL} fit -k 3 -q --save-model {scratch('wild.json')}"
    for kind in ("csv", "parquet"):
        table = f"{names[1_000_000]}.{kind}"
        plain, robust = alternating({"plain": f"{fit} {table}", "robust": f"{fit} {table} --robust"}, 3).values()
        print(f"1,000,000 x 50, {kind}: plain {plain.seconds:.2f} s, robust {robust.seconds:.2f} s")
    table = f"{names[100_000]}.csv"
    (ours,) = alternating({"robust": f"{fit} {table} --robust"}, 3).values()
    script = f"x <- as.matrix(read.csv('{table}')); cat(system.time(rrcov::PcaHubert(x, k=3))[['elapsed']])"
    theirs = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True).stdout
    print(f"100,000 x 50: the whole command {ours.seconds:.2f} s, PcaHubert without reading {float(theirs):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tep", type=Path)
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    if options.speed:
        return speed()
    warnings.simplefilter("ignore", pcatool.PcaWarning)
    if shutil.which("Rscript"):
        rrcov_tables()
    for measure in (clean_rows, one_wild_row, shifted_cluster, false_alarms):
        measure()
    return options.tep and tennessee_eastman(options.tep)


if __name__ == "__main__":
    main()
