"""A matrix that scipy's `save_npz` wrote: a zip archive of the arrays that it is made of."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import numpy as np

from pcatool.compute.rows import Array, spans
from pcatool.errors import PcaError
from pcatool.io.formats.matrix import npy_header
from pcatool.io.formats.sparse.layouts import ENTRIES_AT_ONCE, ByRows, Entries, Regrouped, turned
from pcatool.io.formats.sparse.table import SparseTable
from pcatool.io.storage.origins import Origin, failures_of


class _Member:
    """One of the arrays. Its slices must be taken in order."""

    def __init__(self, origin: Origin, name: str, held: ExitStack) -> None:
        archive = held.enter_context(zipfile.ZipFile(held.enter_context(origin.open())))
        self._stream = held.enter_context(archive.open(f"{name}.npy"))
        shape, _, self.dtype = npy_header(origin.name, self._stream)
        self.length = shape[-1] if shape else 1

    def __getitem__(self, part: slice) -> Array:
        count = len(range(self.length)[part])
        return np.frombuffer(self._stream.read(count * self.dtype.itemsize), self.dtype, count)


def npz_table(origin: Origin) -> SparseTable:
    with failures_of(origin.name, Exception), ExitStack() as held:
        layout = _Member(origin, "format", held)[:].astype(str)[0]
        shape = tuple(_Member(origin, "shape", held)[:].tolist())
        values = _Member(origin, "data", held)
    if layout not in ("csr", "csc", "coo") or len(shape) != 2:
        raise PcaError(
            f"{origin.name} is a sparse array of shape {shape} in {layout} layout", "save a matrix's .tocsr()"
        )
    entries = partial(_entries, origin, layout, shape)
    stored = Regrouped(partial(turned, entries) if layout == "csc" else entries, shape)
    table = SparseTable(origin.name, shape, values.dtype, values.length, stored)
    table.origin, table.details["format"] = origin, "npz"
    return table


def _entries(origin: Origin, layout: str, shape: tuple[int, int]) -> Iterator[Entries]:
    with failures_of(origin.name, Exception), ExitStack() as held:
        member = partial(_Member, origin, held=held)
        values = member("data")
        if layout in ("csr", "csc"):
            stored = ByRows(member("indptr")[:], member("indices"), values)
            yield from stored.require_whole(shape[layout == "csc"], values.length).entries()
            return
        rows, columns = member("row"), member("col")
        for part in spans(values.length, ENTRIES_AT_ONCE):
            yield Entries(rows[part], columns[part], values[part])
