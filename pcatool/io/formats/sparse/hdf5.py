"""Single-cell counts in HDF5: AnnData's .h5ad, and the .h5 of 10x Genomics."""

import math
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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
from pcatool.io.table import StoredAnnData
from pcatool.settings import Reading
from pcatool.wording import listed, quoted

_PLUGINS = {307: "bzip2", 32001: "blosc", 32004: "lz4", 32008: "bitshuffle", 32015: "zstd", 32026: "blosc2"}
_SAMPLED_VALUES = 10_000
_LARGEST_LOGARITHM = 30  # Of a count, or of a count per million, in any base from 2.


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
            item = self._items["/"][path]
            if isinstance(item, h5py.Dataset):
                self._require_readable(path, item)
            self._items[path] = item
        return self._items[path]

    def _require_readable(self, path: str, dataset: Any) -> None:
        if dataset.external or dataset.is_virtual:
            raise PcaError(f"{self.origin.name} keeps {path} in another file", "save it whole")
        settings = dataset.id.get_create_plist()
        for code, *_ in map(settings.get_filter, range(settings.get_nfilters())):
            if not h5py.h5z.filter_avail(code):
                codec = _PLUGINS.get(code, f"the filter {code}")
                raise PcaError(
                    f"{self.origin.name} is compressed with {codec}, which HDF5 reads only with a plug-in",
                    'in Python, import hdf5plugin, read the file, and write it with compression="gzip"',
                    "or set HDF5_PLUGIN_PATH to the folder that hdf5plugin.PLUGIN_PATH names",
                )

    def attribute(self, path: str, *names: str) -> list[Any]:
        """The entries of the first of these that is there. Writers differ in how they store one text, or none."""
        attributes = self[path].attrs
        value: Any = next((attributes[name] for name in names if name in attributes), [])
        entries = [] if isinstance(value, h5py.Empty) else np.ravel(value).tolist()
        return [entry.decode() if isinstance(entry, bytes) else entry for entry in entries]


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


def _chosen(file: _File, names: list[str], wanted: str) -> str:
    if (name := named_or_numbered(names, wanted)) is None:
        raise PcaError(f"{file.origin.name}: no matrix is called {quoted(wanted)}", f"it has {listed(names)}")
    return name


def _anndata(file: _File, wanted: str | None) -> MatrixTable:
    name = file.origin.name
    if not isinstance(file["obs"], h5py.Group):
        raise PcaError(f"{name} was written by anndata before version 0.7", "read and write it with a later one")
    paths = _matrix_paths(file)
    sheet = _chosen_sheet(file, paths, wanted)
    path = paths[sheet]
    names = _gene_names(file, "raw/var" if path == "raw/X" else "var")
    labels = _observations(file)
    matrix = file[path]
    if isinstance(matrix, h5py.Dataset):
        _require_names(matrix.shape, labels, names)
        table = MatrixTable(name, matrix.shape, matrix.dtype, _Dataset(file, path).__getitem__, names, labels)
    else:
        is_csc = _is_csc(file, path)
        shape = file.attribute(path, "shape", "h5sparse_shape")
        _require_names(shape, labels, names)
        table = _sparse(file, path, shape, names, labels, is_csc=is_csc)
    table.details["format"] = "h5ad"
    genes = _gene_names(file, "var") if path == "raw/X" else table.names[: len(names)]
    table.anndata = StoredAnnData(file.origin, genes, table.names[len(names) :])
    table.is_logged = _is_logged(file, path)
    table.counts_sheet = _counts_sheet(file, paths)
    if others := [other for other in paths if other != sheet]:
        table.notes.append(f"the matrix {sheet} (for {listed(others)}, give --sheet)")
    return table


def _gene_names(file: _File, frame: str) -> list[str]:
    return distinct_symbols(_words(_label(file, f"{frame}/{_index_of(file, frame)}")))


def _matrix_paths(file: _File) -> dict[str, str]:
    """By the name that --sheet has for each. A layer goes by its path where its name is taken."""
    paths = {"X": "X"}
    for layer in file["/"].get("layers", ()):
        path = f"layers/{layer}"
        paths[path if layer in ("X", "raw") else layer] = path
    paths["raw"] = "raw/X"
    return {sheet: path for sheet, path in paths.items() if path in file["/"]}


def _chosen_sheet(file: _File, paths: dict[str, str], wanted: str | None) -> str:
    name, sheets = file.origin.name, list(paths)
    if not paths:
        raise PcaError(f"{name} has no X, no layers and no raw", "save the matrix to analyse as the X of an .h5ad")
    if not wanted and "X" not in paths:
        raise PcaError(f"{name} has no X, but {listed(sheets)}", Cure("to read that", sheet=sheets[0]))
    by_path = {path: sheet for sheet, path in paths.items()}
    return by_path.get(wanted or "X") or _chosen(file, sheets, wanted or "X")


def _index_of(file: _File, frame: str) -> str:
    return "".join(file.attribute(frame, "_index")) or "_index"


def _observations(file: _File) -> dict[str, _Column]:
    index, columns = _index_of(file, "obs"), file.attribute("obs", "column-order")
    index_name = index
    if index == "_index":
        index_name = "obs_names" if "cell" in columns else "cell"
    return {index_name: _label(file, f"obs/{index}")} | {column: _label(file, f"obs/{column}") for column in columns}


def _is_csc(file: _File, path: str) -> bool:
    layout = "".join(file.attribute(path, "encoding-type", "h5sparse_format")).removesuffix("_matrix")
    if layout not in ("csr", "csc"):
        raise PcaError(f"{file.origin.name}: {path} is neither dense, CSR nor CSC", "save it as one of those")
    return layout == "csc"


def _is_logged(file: _File, path: str) -> bool:
    """scanpy notes that it took logarithms, and raw is often a copy of X from after that.

    The note stays when the counts are put back, or if only a layer was logged, so the values must agree with it.
    """
    if "uns/log1p" not in file["/"] or path not in ("X", "raw/X"):
        return False
    values = _first_values(file, path)
    is_scaled = (values < 0).any()
    return not _are_counts(values) and bool(is_scaled or (values < _LARGEST_LOGARITHM).all())


def _counts_sheet(file: _File, paths: dict[str, str]) -> str:
    """Layers such as spliced hold only a part of the counts, so they come last."""
    named = [sheet for sheet in paths if "count" in sheet.lower()]
    usual = [sheet for sheet in ("X", "raw", "layers/raw") if sheet in paths]
    for sheet in dict.fromkeys([*named, *usual, *paths]):
        with suppress(PcaError), file.failures():  # A matrix that was not asked for must not stop the run.
            if _are_counts(_first_values(file, paths[sheet])):
                return sheet
    return ""


def _first_values(file: _File, path: str) -> Array:
    """Some of those that are neither zero nor missing."""
    dataset = file[path] if isinstance(file[path], h5py.Dataset) else file[f"{path}/data"]
    row_length = max(math.prod(dataset.shape[1:]), 1)
    values = np.asarray(dataset[: _SAMPLED_VALUES // row_length + 1], float)
    return np.asarray(values[np.isfinite(values) & (values != 0)])


def _are_counts(values: Array) -> bool:
    return bool(values.size and values.min() > 0 and not (values % 1).any())


def _tenx(file: _File, genomes: list[str], wanted: str | None) -> SparseTable:
    """It stores a column for each barcode, which is the CSR of a row for each."""
    is_recent = "matrix/features" in file["/"]
    if not is_recent and len(genomes) > 1 and not wanted:
        raise PcaError(f"{file.origin.name} holds {listed(genomes)}", Cure("to read the first", sheet=genomes[0]))
    path = "matrix" if is_recent else _chosen(file, genomes, wanted or genomes[0])
    names = distinct_symbols(_words(_label(file, f"{path}/features/name" if is_recent else f"{path}/gene_names")))
    shape = file[f"{path}/shape"][:][::-1]
    labels = {"barcode": _label(file, f"{path}/barcodes")}
    _require_names(shape, labels, names)
    table = _sparse(file, path, shape, names, labels, is_csc=False)
    if is_recent:
        keep_one_kind(table, _words(_label(file, "matrix/features/feature_type")), wanted)
    table.details["format"] = "10x"
    return table


def _require_names(shape: Any, labels: dict[str, _Column], names: list[str]) -> None:
    if any((label.length, len(names)) != tuple(shape) for label in labels.values()):
        raise ValueError("its names do not match its matrix")


def _sparse(
    file: _File, path: str, shape: Any, names: list[str], labels: dict[str, _Column], *, is_csc: bool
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
    elif "codes" in item:
        codes, categories = f"{path}/codes", f"{path}/categories"
    else:
        raise PcaError(f"{file.origin.name}: {path} is not a plain column", "save the file without it")
    return _Column(_Dataset(file, codes), categories=_label(file, categories)(slice(None)))


def _words(column: _Column) -> list[str]:
    return [word or "" for word in arrays.as_texts(column(slice(None))).to_pylist()]
