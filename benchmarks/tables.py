"""Makes a benchmark table: python -m benchmarks.tables PATH. The file's name says which."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def signal(rows, columns, factors=20, seed=0):
    """Factors of falling strength, unit noise, and a mean for each column."""
    shared = np.random.default_rng(columns)
    factors = min(factors, columns // 2)
    mixing = shared.normal(size=(factors, columns)) * (4 * 0.95 ** np.arange(factors))[:, None]
    random = np.random.default_rng(seed)
    noise = random.standard_normal((rows, columns))
    return random.standard_normal((rows, factors)) @ mixing + noise + shared.uniform(-20, 60, columns)


def frame(values):
    return pl.from_numpy(values, schema=[f"x{column}" for column in range(values.shape[1])], orient="row")


def write_csv(path, table, **options):
    table.write_csv(path, float_precision=4, **options)


def tall(rows=1_000_000, seed=0):
    return frame(signal(rows, 50, seed=seed))


def with_gaps(rows, share):
    values = signal(rows, 50)
    values[np.random.default_rng(1).random(values.shape) < share] = np.nan
    return frame(values).fill_nan(None)


def labelled(rows):
    names = pl.Series("name", [f"Sample {row}, batch {row % 7}" for row in range(rows)])
    return tall(rows).with_columns(names, pl.Series("site", [f"site {row % 5}" for row in range(rows)]))


def counts(rows, columns):
    return frame(np.random.default_rng(0).poisson(np.exp(signal(rows, columns) / 25 + 2)))


def compressed(path, codec):
    with pa.output_stream(path, compression=codec) as stream:
        stream.write(tall().write_csv(float_precision=4).encode())


def in_parts(path, millions):
    with open(path, "wb") as file:
        for part in range(millions):
            write_csv(file, tall(seed=part), include_header=part == 0)


def large_parquet(path):
    with pq.ParquetWriter(path, tall(10).to_arrow().schema, use_dictionary=False) as writer:
        for part in range(5):
            writer.write_table(tall(seed=part).to_arrow(), row_group_size=125_000)


def vectors(path):
    values = signal(200_000, 768, factors=80).astype(np.float32)
    column = pa.FixedSizeListArray.from_arrays(values.ravel(), 768)
    pq.write_table(pa.table({"embedding": column}), path, row_group_size=20_000)


def many_files(path):
    path.mkdir()
    for number, part in enumerate(tall().iter_slices(500)):
        if ".csv" in path.name:
            write_csv(path / f"part-{number:04}.csv", part)
        else:
            part.write_parquet(path / f"part-{number:04}.parquet")


def genes(path):
    table = counts(300, 30_000).transpose()
    write_csv(path, table.insert_column(0, pl.Series("gene", [f"g{row}" for row in range(len(table))])))


def positive(rows=1_000_000):
    return frame(np.exp(signal(rows, 50) / 25 + 2))


def with_texts(table, *names):
    """Columns of five levels each, which go with the first numbers."""
    levels = ((pl.col(f"x{at}").rank() * 4.999 // len(table)).cast(int) for at in range(len(names)))
    return table.with_columns(
        pl.format("level {}", level).alias(name) for level, name in zip(levels, names, strict=True)
    )


def minutes(count):
    return pl.from_epoch(pl.int_range(count, eager=True) * 60 + 1_600_000_000).dt.to_string("%F %T").rename("date")


def panel(firms, times, columns):
    """One time after another."""
    rows = np.arange(firms * times)
    owners = pl.select(pl.format("firm {}", pl.Series(rows % firms)).alias("firm"))
    return pl.DataFrame(minutes(times).gather(rows // firms)).hstack(owners).hstack(frame(signal(len(rows), columns)))


def long_table():
    """50 million lines."""
    lines = np.arange(50_000_000)
    sensors = pl.Series("sensor", [f"s{number}" for number in range(50)])
    values = pl.Series("value", signal(1_000_000, 50).round(4).ravel())
    return pl.DataFrame([minutes(1_000_000).gather(lines // 50), sensors.gather(lines % 50), values])


def drawn_counts(rows, columns, kinds, draws, seed=0):
    """Each row draws its columns from a mixture of two kinds. The columns' popularity has a long tail."""
    import scipy.sparse

    random = np.random.default_rng(seed)
    usual = random.permutation(1 / (np.arange(columns) + 20))
    shares = usual * np.exp(random.normal(size=(kinds, columns)) * (random.random((kinds, columns)) < 0.2))
    pools = np.array([random.choice(columns, 1 << 20, p=share / share.sum()) for share in shares], np.int32)
    parts = []
    for _ in range(rows // 2000):
        owners = np.repeat(np.arange(2000, dtype=np.int32), random.poisson(draws * random.lognormal(0, 0.3, 2000)))
        kind = random.integers(kinds, size=(2000, 2))[owners, (random.random(len(owners)) < 0.3).astype(int)]
        places = owners, pools[kind, random.integers(1 << 20, size=len(owners))]
        parts.append(scipy.sparse.csr_matrix((np.ones(len(owners), np.float32), places), (2000, columns)))
    return scipy.sparse.vstack(parts)


def cells(path, **options):
    import anndata
    import pandas as pd

    counts = drawn_counts(60_000, 20_000, 30, 2_200)
    donors = pd.Categorical(np.arange(60_000) % 8)
    labels = pd.DataFrame({"donor": donors}, index=[f"cell{row}" for row in range(60_000)])
    genes = pd.DataFrame(index=[f"g{column}" for column in range(20_000)])
    anndata.AnnData(counts, labels, genes).write_h5ad(path, **options)


def cells_10x(path):
    import gzip

    import scipy.io

    path.mkdir()
    with gzip.open(path / "matrix.mtx.gz", "wb", compresslevel=1) as file:
        scipy.io.mmwrite(file, drawn_counts(20_000, 20_000, 30, 2_200).T.astype(int))
    for name, line in (("features", "id{0}\tg{0}\tGene Expression\n"), ("barcodes", "cell{0}\n")):
        (path / f"{name}.tsv.gz").write_bytes(gzip.compress("".join(map(line.format, range(20_000))).encode()))


def statistical(path, kind):
    import pyreadstat

    getattr(pyreadstat, f"write_{kind}")(tall(200_000).to_pandas(), path)


def archive(path):
    with open(path, "wb") as file:
        np.savez(file, signal(1_000_000, 50))


def terms(path):
    import scipy.sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    with open(path, "wb") as file:
        scipy.sparse.save_npz(
            file, TfidfTransformer().fit_transform(drawn_counts(100_000, 100_000, 40, 120).astype(float))
        )


TABLES = {
    "cells.h5ad": cells,
    "cells-gzip.h5ad": lambda path: cells(path, compression="gzip"),
    "cells-10x": cells_10x,
    "terms.npz": terms,
    "tall.jsonl": lambda path: frame(signal(300_000, 50).round(4)).write_ndjson(path),
    "tall.sav": lambda path: statistical(path, "sav"),
    "tall.dta": lambda path: statistical(path, "dta"),
    "tall.npz": archive,
    "small.csv": lambda path: write_csv(path, frame(signal(150, 4))),
    "small-gaps.csv": lambda path: write_csv(path, with_gaps(300, 0.05), null_value="NA"),
    "small-labels.csv": lambda path: write_csv(path, labelled(300)),
    "tall.csv": lambda path: write_csv(path, tall()),
    "tall.parquet": lambda path: tall().write_parquet(path, compression="snappy", row_group_size=125_000),
    "wide.csv": lambda path: write_csv(path, frame(signal(500, 20_000))),
    "vectors.parquet": vectors,
    "square.parquet": lambda path: frame(signal(10_000, 4_000)).write_parquet(path, compression="snappy"),
    "large.csv": lambda path: in_parts(path, 5),
    "large.parquet": large_parquet,
    "huge.csv": lambda path: in_parts(path, 10),
    "labels.csv": lambda path: write_csv(path, labelled(1_000_000)),
    "commas.csv": lambda path: write_csv(path, tall(), separator=";", decimal_comma=True),
    "gaps.csv": lambda path: write_csv(path, with_gaps(1_000_000, 0.005), null_value="NA"),
    "holes.csv": lambda path: write_csv(path, with_gaps(200_000, 0.05), null_value="NA"),
    "counts.csv": lambda path: write_csv(path, counts(1_000_000, 50)),
    "narrow.csv": lambda path: write_csv(path, frame(signal(10_000_000, 4))),
    "tall.csv.gz": lambda path: compressed(path, "gzip"),
    "tall.csv.zst": lambda path: compressed(path, "zstd"),
    "one-group.parquet": lambda path: pq.write_table(tall().to_arrow(), path, row_group_size=1_000_000),
    "many.parquet": many_files,
    "many.csv": many_files,
    "flat.parquet": lambda path: frame(signal(10_000, 2_000, factors=0)).write_parquet(path),
    "widest.csv": lambda path: write_csv(path, frame(signal(100, 200_000))),
    "newest-first.csv": lambda path: write_csv(path, panel(1, 1_000_000, 50).drop("firm").reverse()),
    "panel.csv": lambda path: write_csv(path, panel(1000, 1000, 20)),
    "short-panel.csv": lambda path: write_csv(path, panel(1000, 60, 8)),
    "long.csv": lambda path: long_table().write_csv(path),
    "long-shuffled.parquet": lambda path: long_table().sample(fraction=1, shuffle=True, seed=0).write_parquet(path),
    "genes.csv": genes,
    "positive.csv": lambda path: write_csv(path, positive()),
    "batches.csv": lambda path: write_csv(path, with_texts(positive(), "batch")),
    "survey.csv": lambda path: write_csv(path, with_texts(positive()[:, :10], *"abcdefgh")),
    "answers.csv": lambda path: write_csv(path, with_texts(tall(), *(f"q{at}" for at in range(25)))[:, 50:]),
}

if __name__ == "__main__":
    final = Path(sys.argv[1])
    unfinished = final.with_name(final.name + ".part")
    TABLES[final.name](unfinished)
    unfinished.rename(final)
