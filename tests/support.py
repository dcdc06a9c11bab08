"""Small tables, and an oracle that shares no code with pcatool."""

import csv
import io
import os
import socket
import sys
import time
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).parent.parent
PENGUINS, WINE = ROOT / "sample_data/penguins.csv", ROOT / "sample_data/wine.csv"
COMMAND = str(Path(sys.executable).with_name("pcatool"))
BLAS_SETTINGS = {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}
PATIENCE = 300  # Seconds until a wait fails. Only a hang may take so long, however busy the machine is.
A = "x,y\n1,2\n2,1\n3,5\n4,3\n6,1\n"
A_VALUES = np.array([[1, 2], [2, 1], [3, 5], [4, 3], [6, 1]], float)
X, Y = A_VALUES.T
A_VARIANCES, A_SCALED_VARIANCES = [3.82008771, 2.67991229], [1.10873971, 0.89126029]


class Result(NamedTuple):
    code: int
    data: bytes
    complaints: bytes

    @property
    def out(self):
        return self.data.decode()

    @property
    def err(self):
        return self.complaints.decode()

    @property
    def table(self):
        return pd.read_csv(io.BytesIO(self.data), engine="pyarrow")  # pandas 2 is otherwise off in the last digit.

    @property
    def rows(self):
        return list(csv.reader(io.StringIO(self.out, newline="")))


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def save(name, values, /, **labels):
    """Columns v0, v1… after the labels, with every digit."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    columns = labels | {f"v{at}": column for at, column in enumerate(np.asarray(values).T)}
    if name.endswith(".parquet"):
        pq.write_table(pa.table(columns), name)
    else:
        pd.DataFrame(columns).to_csv(name, index=False)
    return name


def planted(rows, columns, rank=3, seed=0, noise=0.3):
    random = np.random.default_rng(seed)
    factors = random.normal(size=(rows, rank)) * np.linspace(3, 1, rank)
    return factors @ random.normal(size=(rank, columns)) + noise * random.normal(size=(rows, columns))


class Oracle(NamedTuple):
    variances: np.ndarray
    axes: np.ndarray
    scores: np.ndarray


def full_svd(values, scale=False, center=True):
    values = np.asarray(values, np.longdouble)
    standard = values - values.mean(axis=0) if center else values
    if scale:
        standard = standard / np.sqrt((standard**2).sum(axis=0) / (len(values) - 1))
    standard = standard.astype(float)
    _, singular, rows = np.linalg.svd(standard, full_matrices=False)
    axes = rows.T * np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)])
    return Oracle(singular**2 / (len(values) - 1), axes, standard @ axes)


def components(table):
    """The PC or RC columns of a table, or of the file at that path."""
    if not isinstance(table, pd.DataFrame):
        table = (
            pd.read_parquet(table) if str(table).endswith((".parquet", "/")) else pd.read_csv(table, engine="pyarrow")
        )
    return table.filter(regex=r"^[PR]C\d+$").to_numpy()


def close(actual, expected, tolerance=1e-8):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def parquet(name="t.parquet", options=None, **columns):
    pq.write_table(pa.table(columns), name, **(options or {}))
    return name


def arrow_file(table, name):
    with pa.ipc.new_file(name, table.schema) as writer:
        writer.write_table(table)
    return name


def variances(pca, *arguments, **options):
    return pca.json("fit", *arguments, **options)["explained_variance"]


def lines(text, name="t.csv"):
    """Writes a small table whose line breaks are given as slashes between spaces."""
    return write(name, text.replace(" / ", "\n") + "\n")


def step_options(steps):
    return [word for step in steps.split() for word in ("--step", step)]


def h5ad(name, matrix, obs=None, **layers):
    def put(group, key, matrix):
        if isinstance(matrix, np.ndarray):
            group[key] = matrix
            return
        parts = group.create_group(key)
        parts.attrs.update({"encoding-type": f"{matrix.format}_matrix", "shape": matrix.shape})
        parts.update({part: getattr(matrix, part) for part in ("data", "indices", "indptr")})

    with h5py.File(name, "w") as file:
        put(file, "X", matrix)
        for key, layer in layers.items():
            put(file.require_group("layers"), key, layer)
        for key, stem, count, columns in (("obs", "c", matrix.shape[0], obs or {}), ("var", "v", matrix.shape[1], {})):
            group = file.create_group(key)
            group.attrs.update({"_index": "_index", "column-order": list(columns)})
            group.update({"_index": [f"{stem}{at}" for at in range(count)], **columns})
    return name
