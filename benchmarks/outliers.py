"""How well outliers are found. Every table is seeded, so each run gives the same figures.

python -m benchmarks.outliers [MEASURE]... [--seed N] [--real FOLDER] [--tep FOLDER]
python -m benchmarks.outliers --speed

The folder of --real has tables from Rdatasets, named as in REAL_TABLES. That of --tep has d00.dat and d01_te.dat to
d21_te.dat of the Tennessee Eastman process.
"""

import argparse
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

SEED = []  # Further entries for every seed, from --seed.
# The columns to read, and the rows that are known to be wild, from 1.
REAL_TABLES = {
    "robustbase.hbk": ("X1:X3", range(1, 15)),
    "robustbase.wood": ("x1:x5", [4, 6, 8, 19]),
    "rrcov.octane": ("V1:V226", [25, 26, *range(36, 40)]),
    "modeldata.mlc_churn": (None, []),
    "modeldata.credit_data": (None, []),
    "modeldata.attrition": (None, []),
    "modeldata.concrete": (None, []),
    "MASS.Boston": (None, []),
    "ISLR.Credit": (None, []),
    "Ecdat.BudgetUK": (None, []),
    "Ecdat.Irates": (None, []),
    "psych.bfi": ("A1:O5", []),
    "datasets.iris": (None, []),
    "datasets.quakes": (None, []),
    "AER.CASchools": ("students:math", []),
}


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
    return (np.random.default_rng([seed, *shape, *SEED]) for seed in range(count))


def real_tables(folder):
    for name, (columns, known) in REAL_TABLES.items():
        for scale in (True, False) if known else (True,):
            path = folder / f"{name}.csv"
            flags = pcatool.fit(path, scale=scale, columns=columns, missing="impute").outliers(path).outlier
            rows = set((np.flatnonzero(flags) + 1).tolist())
            found = f"; missed {sorted(set(known) - rows)}, further {sorted(rows - set(known))}" if known else ""
            print(f"{name}, {len(flags):,} rows, {'scaled' if scale else 'unscaled'}: {flags.mean():.1%}{found}")


def skewed(kind, random, rows, columns):
    normal = process(random, rows, columns)
    normal /= normal.std(axis=0)
    if kind == "lognormal":
        return np.exp(normal)
    if kind == "counts":
        return random.poisson(np.exp(normal / 2 + random.uniform(-1, 3, columns)))
    if kind == "mostly zero":
        return np.where((np.arange(columns) % 3 == 0) & (random.random(normal.shape) < 0.8), 0, np.exp(normal / 2))
    if kind == "rare levels":
        return np.column_stack([normal, np.eye(4)[random.choice(4, rows, p=[0.94, 0.02, 0.02, 0.02])]])
    if kind == "sparse counts":
        return random.poisson(np.exp(normal / 2 + random.normal(-3, 1, columns)))
    return normal / np.sqrt(random.chisquare(5, (rows, 1)) / 5)


def long_tails():
    """The share flagged by screening a table, and then that of further rows by its model."""
    shapes = (150, 6), (1200, 14), (9000, 40)
    kinds = "lognormal", "counts", "mostly zero", "rare levels", "Student's t, 5 degrees"
    for kind, (rows, columns) in [
        *product(kinds, shapes),
        ("sparse counts", (300, 900)),
        ("sparse counts", (3000, 900)),
    ]:
        for scale in (True, False):
            shares = []
            for random in seeded(8 if rows * columns < 10**5 else 3, rows, columns):
                values, later = np.split(skewed(kind, random, rows + 2000, columns), [rows])
                model = pcatool.fit(values, scale=scale)
                shares.append([screened(values, *["--scale"] * scale).mean(), model.outliers(later).outlier.mean()])
            print("{}, {} x {}, scale {}: {:.1%}; {:.1%}".format(kind, rows, columns, scale, *np.mean(shares, 0)))


def planted_in_lognormal():
    """A twentieth of the rows are off by 4 deviations of the logarithm, up or down, in a third of the columns."""
    for rows, columns in ((200, 6), (1500, 15), (8000, 30)):
        shares = []
        for random in seeded(8, rows, columns):
            values, is_planted = skewed("lognormal", random, rows, columns), np.arange(rows) % 20 == 0
            signs = random.choice([-1, 1], (is_planted.sum(), columns // 3))
            values[is_planted, : columns // 3] *= np.exp(4 * signs)
            flags = pcatool.fit(values, scale=True).outliers(values).outlier
            shares.append([flags[is_planted].mean(), flags[~is_planted].mean()])
        print("planted in lognormal, {} x {}: {:.1%}; others {:.1%}".format(rows, columns, *np.mean(shares, 0)))


def faults():
    """One column is off by 4 of its deviations. The reference has groups, with a categorical column that tells them."""
    for (rows, columns, groups), order in product(((300, 6, 3), (900, 12, 6), (20_000, 20, 4)), ("sorted", "shuffled")):
        shares = []
        for random in seeded(8, rows, columns):
            group = random.integers(groups, size=rows + 600)
            values = process(random, rows + 600, columns) + 3 * random.normal(size=(groups, columns))[group]
            table = pd.DataFrame(values).add_prefix("v").assign(group=[f"g{at}" for at in group])
            reference, later = table[:rows], table[rows:].copy()
            if order == "sorted":
                reference = reference.sort_values("group", kind="stable")
            model = pcatool.fit(reference, 3, scale=True, categorical="group")
            quiet, wrong = model.outliers(later).outlier.mean(), f"v{random.integers(columns)}"
            mislabelled = model.outliers(later.assign(group=np.roll(later["group"], 1))).query("outlier")
            later[wrong] += 4 * reference[wrong].std()
            verdicts = model.outliers(later)
            shares.append(
                [quiet, verdicts.outlier.mean(), first_blamed(verdicts, wrong), first_blamed(mislabelled, "group")]
            )
        text = "fault, {} x {}, {}: {:.1%} false, {:.1%} found, {:.1%} rightly blamed; a wrong level {:.1%}"
        print(text.format(rows, columns, order, *np.mean(shares, 0)))


def first_blamed(verdicts, name):
    return (verdicts.query("outlier")["blame"].str.split(";").str[0] == name).mean()


def blame_after_steps():
    for step, columns in product(("sum", "snv", "savgol:7", "clr", "l2"), (8, 40)):
        shares = []
        for random in seeded(10, columns):
            table = pd.DataFrame(process(random, 900, columns) + random.uniform(40, 90, columns)).add_prefix("v")
            model, later = pcatool.fit(table[:600], 3, scale=True, steps=step), table[600:].copy()
            wrong = f"v{random.integers(columns)}"
            later[wrong] += 4 * table[wrong].std()
            shares.append(first_blamed(model.outliers(later), wrong))
        print(f"blame after {step}, {columns} columns: {np.nanmean(shares):.1%}")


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
    for memory, (rows, columns, k) in product((0, 0.5, 0.9, 0.99), shapes):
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
    """Each test run has 160 sound rows and then 800 faulty ones. No method of this kind sees faults 3, 9 and 15."""
    model = pcatool.fit(np.loadtxt(folder / "d00.dat").T, 11, scale=True)
    runs = [np.loadtxt(folder / f"d{fault:02}_te.dat") for fault in range(1, 22) if fault not in (3, 9, 15)]
    for limits, persist in (("theory", 1), ("calibrated", 1), ("calibrated", 2)):
        flags = np.array([model.outliers(run, limits=limits, persist=persist).outlier for run in runs])
        print(f"{limits}, persist {persist}: {flags[:, :160].mean():.1%} false, {flags[:, 160:].mean():.1%} found")


def speed():
    random, stem = np.random.default_rng(0), scratch("wild")
    values = process(random, 1_000_000, 50)
    values[random.random(len(values)) < 0.05] += 10 * random.normal(size=50)
    frame = pd.DataFrame(values).add_prefix("v")
    frame.to_csv(f"{stem}.csv", index=False, float_format="%.6g")
    frame.to_parquet(f"{stem}.parquet")
    fit = f"{PCATOOL} fit -k 3 -q --save-model {scratch('wild.json')}"
    for kind in ("csv", "parquet"):
        table = f"{stem}.{kind}"
        plain, robust = alternating({"plain": f"{fit} {table}", "robust": f"{fit} {table} --robust"}, 3).values()
        print(f"1,000,000 x 50, {kind}: plain {plain.seconds:.2f} s, robust {robust.seconds:.2f} s")


MEASURES = (
    clean_rows,
    one_wild_row,
    shifted_cluster,
    long_tails,
    planted_in_lognormal,
    false_alarms,
    faults,
    blame_after_steps,
)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*", help=", ".join(measure.__name__ for measure in MEASURES))
    parser.add_argument("--seed", type=int, action="append", default=[])
    parser.add_argument("--real", type=Path)
    parser.add_argument("--tep", type=Path)
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    if options.speed:
        return speed()
    SEED.extend(options.seed)
    warnings.simplefilter("ignore", pcatool.PcaWarning)
    for measure in MEASURES:
        if measure.__name__ in options.measures or not options.measures:
            measure()
    if options.real:
        real_tables(options.real)
    if options.tep:
        tennessee_eastman(options.tep)
    return None


if __name__ == "__main__":
    main()
