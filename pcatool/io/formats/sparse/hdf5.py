"""Single-cell counts in HDF5: AnnData's .h5ad, and the .h5 of 10x Genomics."""

import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.formats.matrix import MatrixTable
from pcatool.io.formats.sparse.layouts import ByRows
from pcatool.io.formats.sparse.table import SparseTable, by_rows
from pcatool.io.formats.sparse.tenx import distinct_symbols, keep_one_kind
from pcatool.io.names import named_or_numbered
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.settings import Reading
from pcatool.wording import listed, quoted


class _File:
    """Opened when it is first used, on whichever machine that is."""

    def __init__(self, origin: Origin) -> None:
        self.origin, self._items = origin, dict[str, Any]()

    def __reduce__(self) -> tuple[Any, ...]:
        return _File, (self.origin,)

    @contextmanager
    def failures(self) -> Iterator[None]:
        with failures_of(self.origin.name, KeyError, ValueError, TypeError, RuntimeError, AttributeError):
            yield

    def __getitem__(self, path: str) -> Any:
        if "/" not in self._items:
            held = ExitStack()
            weakref.finalize(self, held.close)
            self._items["/"] = held.enter_context(h5py.File(held.enter_context(self.origin.open())))
        if path not in self._items:
            item = self._items[path] = self._items["/"][path]
            if isinstance(item, h5py.Dataset) and (item.external or item.is_virtual):
                raise PcaError(f"{self.origin.name} keeps {path} in another file", "save it whole")
        return self._items[path]


class _Dataset:
    def __init__(self, file: _File, path: str) -> None:
        self.file, self.path = file, path

    def __getitem__(self, part: slice) -> Array:
        with self.file.failures():
            return np.asarray(self.file[self.path][part])


def hdf5_table(origin: Origin, reading: Reading) -> MatrixTable:
    file = _File(origin)
    with file.failures():
        root = file["/"]
        genomes = [name for name in root if f"{name}/barcodes" in root and f"{name}/indptr" in root]
        if "obs" in root and "var" in root:
            table = _anndata(file, reading.sheet)
        elif genomes:
            table = _tenx(file, genomes, reading.sheet)
        else:
            raise PcaError(
                f"{origin.name} is HDF5, but neither .h5ad nor from 10x", "save the table as Parquet or .npy"
            )
    table.origin = origin
    return table


def _chosen(file: _File, names: list[str], wanted: str | None) -> str:
    if (name := named_or_numbered(names, wanted or "1")) is None:
        raise PcaError(f"{file.origin.name}: no matrix is called {quoted(wanted or 'X')}", f"it has {listed(names)}")
    return name


def _anndata(file: _File, wanted: str | None) -> MatrixTable:
    root, name = file["/"], file.origin.name
    if not isinstance(file["obs"], h5py.Group):
        raise PcaError(f"{name} was written by anndata before version 0.7", "read and write it with a later one")
    paths = {"X": "X", **{layer: f"layers/{layer}" for layer in root.get("layers", ())}, "raw": "raw/X"}
    paths = {layer: path for layer, path in paths.items() if path in root}
    if paths and not wanted and "X" not in paths:
        raise PcaError(f"{name} has no X, but {listed(list(paths))}", Cure("to read that", sheet=next(iter(paths))))
    path = paths[layer := _chosen(file, list(paths), wanted)]
    variables = "raw/var" if path == "raw/X" else "var"
    names = distinct_symbols(_words(_label(file, f"{variables}/{file[variables].attrs['_index']}")))
    index, order = file["obs"].attrs["_index"], file["obs"].attrs["column-order"]
    labels = {
        index if index != "_index" else "obs_names" if "cell" in list(order) else "cell": _label(file, f"obs/{index}")
    } | {column: _label(file, f"obs/{column}") for column in order}
    matrix = file[path]
    shape = matrix.shape if isinstance(matrix, h5py.Dataset) else matrix.attrs.get("shape")
    _require_names(shape, labels, names)
    if isinstance(matrix, h5py.Dataset):
        table = MatrixTable(name, shape, matrix.dtype, _Dataset(file, path).__getitem__, names, labels)
    else:
        is_csc = {"csr_matrix": False, "csc_matrix": True}[matrix.attrs["encoding-type"]]
        table = _sparse(file, path, shape, names, labels, is_csc=is_csc)
    table.details["format"] = "h5ad"
    if others := [other for other in paths if other != layer]:
        table.notes.append(f"the matrix {layer} (for {listed(others)}, give --sheet)")
    return table


def _tenx(file: _File, genomes: list[str], wanted: str | None) -> SparseTable:
    """It stores a column for each barcode, which is the CSR of a row for each."""
    is_recent = "matrix/features" in file["/"]
    if not is_recent and len(genomes) > 1 and not wanted:
        raise PcaError(f"{file.origin.name} holds {listed(genomes)}", Cure("to read the first", sheet=genomes[0]))
    path = "matrix" if is_recent else _chosen(file, genomes, wanted)
    names = distinct_symbols(_words(_label(file, f"{path}/features/name" if is_recent else f"{path}/gene_names")))
    shape, labels = file[f"{path}/shape"][:][::-1], {"barcode": _label(file, f"{path}/barcodes")}
    _require_names(shape, labels, names)
    table = _sparse(file, path, shape, names, labels, is_csc=False)
    if is_recent:
        keep_one_kind(table, _words(_label(file, "matrix/features/feature_type")), wanted)
    table.details["format"] = "10x"
    return table


def _require_names(shape: Any, labels: dict[str, "_Column"], names: list[str]) -> None:
    if any((label.length, len(names)) != tuple(shape) for label in labels.values()):
        raise ValueError("its names do not match its matrix")


def _sparse(
    file: _File, path: str, shape: Any, names: list[str], labels: dict[str, "_Column"], *, is_csc: bool
) -> SparseTable:
    starts, columns, values = (_Dataset(file, f"{path}/{part}") for part in ("indptr", "indices", "data"))
    shape, data = (int(shape[0]), int(shape[1])), file[values.path]
    stored = ByRows(starts[:], columns, values).require_whole(shape[is_csc], len(data))
    layout = by_rows(stored, shape, is_csc=is_csc)
    table = SparseTable(file.origin.name, shape, data.dtype, len(data), layout, names, labels)
    table.is_packed = bool(data.compression) and not is_csc
    return table


@dataclass(frozen=True)
class _Column:
    """One of AnnData's: plain, with a mask of its missing cells, or as codes of categories."""

    values: _Dataset
    mask: _Dataset | None = None
    categories: pa.Array | None = None

    @property
    def length(self) -> int:
        return len(self.values.file[self.values.path])

    def __call__(self, rows: slice) -> pa.Array:
        values = self.values[rows]
        if self.categories is not None:
            with self.values.file.failures():
                return arrays.take(self.categories, values)
        present = values == values if self.mask is None else ~self.mask[rows]
        if values.dtype.kind in "fiub":
            return arrays.from_numpy(values, present)
        with self.values.file.failures():
            texts = arrays.texts_of([text.decode() for text in values.tolist()])
        return texts if present.all() else arrays.take(texts, np.where(present, np.arange(len(texts)), -1))


def _label(file: _File, path: str) -> _Column:
    item = file[path]
    if isinstance(item, h5py.Dataset):
        if "categories" not in item.attrs:
            return _Column(_Dataset(file, path))
        folder, _, name = path.rpartition("/")  # As anndata 0.7 stored them.
        codes, categories = path, f"{folder}/__categories/{name}"
    elif "mask" in item:
        return _Column(_Dataset(file, f"{path}/values"), _Dataset(file, f"{path}/mask"))
    else:
        codes, categories = f"{path}/codes", f"{path}/categories"
    return _Column(_Dataset(file, codes), categories=_label(file, categories)(slice(None)))


def _words(column: _Column) -> list[str]:
    return [word or "" for word in arrays.as_texts(column(slice(None))).to_pylist()]
