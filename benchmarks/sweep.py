"""Large cases drawn from a seed, so that no table was chosen for how pcatool does on it.

python -m benchmarks.sweep PATH makes the table of the case that the file's name describes.
"""

import math
import random
import sys
from pathlib import Path
from typing import NamedTuple

WRITERS = ["pyarrow", "polars", "duckdb", "spark"]
SPECTRA = ["factors", "power", "weak"]
# Every sweep has one case of each: the shape, the cells, and the range of the number of columns.
KINDS = [
    ("csv", "short", 8, 100),
    ("csv", "short", 100, 1_500),
    ("csv", "17-digit", 8, 300),
    ("csv", "pixels", 256, 1_024),
    ("parquet", "float64", 8, 100),
    ("parquet", "float64", 100, 1_000),
    ("parquet", "float32", 16, 500),
    ("parquet", "short", 8, 200),
    ("parquet", "pixels", 256, 1_024),
    ("vectors", "float32", 384, 512),
    ("vectors", "float32", 768, 1_024),
    ("vectors", "float32", 1_536, 3_072),
]
VECTOR_WIDTHS = [384, 512, 768, 1_024, 1_536, 2_048, 3_072]


class Case(NamedTuple):
    form: str
    cells: str
    rows: int
    columns: int
    k: int
    spectrum: str
    writer: str
    seed: int

    @property
    def file(self):
        return "_".join(map(str, self)) + (".csv" if self.form == "csv" else ".parquet")

    @property
    def title(self):
        form = "CSV" if self.form == "csv" else f"{'vectors' if self.form == 'vectors' else 'Parquet'} by {self.writer}"
        return f"{self.rows:,} × {self.columns:,} {self.cells} {form}, {self.spectrum}, k {self.k}"


def cases(seed):
    draw = random.Random(seed)

    def between(low, high):
        return round(math.exp(draw.uniform(math.log(low), math.log(high))))

    writers = draw.sample(WRITERS * 3, len(KINDS))
    for (form, cells, narrowest, widest), writer in zip(KINDS, writers, strict=True):
        columns = between(narrowest, widest)
        if form == "vectors":
            columns = draw.choice([width for width in VECTOR_WIDTHS if narrowest <= width <= widest])
        size = between(100_000_000, 200_000_000) if form == "vectors" else between(30_000_000, 80_000_000)
        k = between(16, 256) if form == "vectors" else between(2, min(columns // 2, 64))
        yield Case(form, cells, round(size // columns, -3), columns, k, draw.choice(SPECTRA), writer, seed)


def values_of(case):
    """A few strong factors over noise, variances that fall as a power, or factors that barely leave the noise."""
    import numpy as np

    draw = np.random.default_rng([case.seed, case.columns])
    single = np.float32 if case.cells in ("float32", "pixels") else np.float64
    rank = case.columns if case.spectrum == "power" else min(case.columns // 2, 30)
    strengths = {
        "factors": 4 * case.columns**0.5 * 0.9 ** np.arange(rank),
        "power": 30 / np.arange(1, rank + 1) ** 0.6,
        "weak": 3 * 0.95 ** np.arange(rank),
    }[case.spectrum]
    mixing = np.linalg.qr(draw.normal(size=(case.columns, rank)))[0] * strengths
    values = draw.standard_normal((case.rows, rank), single) @ mixing.T.astype(single)
    if case.spectrum != "power":
        values += draw.standard_normal(values.shape, single)
    if case.cells == "pixels":
        return np.clip(values * (60 / values.std()) + 60, 0, 255).astype(np.uint8)
    values += draw.uniform(-1, 1, case.columns) if case.form == "vectors" else draw.uniform(-20, 60, case.columns)
    return values.round(3) if case.cells == "short" else values


def write(case, path):
    import duckdb
    import polars as pl
    import pyarrow as pa
    import pyarrow.parquet as pq

    values = values_of(case)
    if case.form == "vectors":
        table = pa.table({"embedding": pa.FixedSizeListArray.from_arrays(values.ravel(), case.columns)})
    else:
        table = pa.table({f"x{at}": column for at, column in enumerate(values.T.copy())})
    if case.form == "csv":
        pl.from_arrow(table).write_csv(path)
    elif case.writer == "pyarrow":
        pq.write_table(table, path)
    elif case.writer == "polars":
        pl.from_arrow(table).write_parquet(path)
    elif case.writer == "duckdb":
        duckdb.from_arrow(table).write_parquet(str(path))
    else:
        # As Spark does, without Java: a folder of parts, row groups of 128 MB, lists of any length, no Arrow types.
        path.mkdir()
        group = (128 << 20) // values[0].nbytes
        for number, start in enumerate(range(0, case.rows, part := -(-case.rows // 4))):
            file = path / f"part-{number:05}.snappy.parquet"
            pq.write_table(table.slice(start, part), file, row_group_size=group, store_schema=False)


if __name__ == "__main__":
    final = Path(sys.argv[1])
    unfinished = final.with_name(final.name + ".part")
    write(Case(*(int(word) if word.isdigit() else word for word in final.stem.split("_"))), unfinished)
    unfinished.rename(final)
