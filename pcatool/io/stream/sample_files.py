"""One file of names and values for each sample, as HTSeq writes them, joined into one table by name."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.compute.sparse import dense
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.formats.ipc import ArrowTable
from pcatool.io.names import EXTENSION, is_default_name
from pcatool.io.stream.bad_cells import bad_cells_located
from pcatool.io.stream.inputs import Inputs
from pcatool.io.stream.source import no_rows_error
from pcatool.io.table import LOOKING, Table
from pcatool.records import Notation
from pcatool.wording import counted, quoted

_NAME, _VALUE, _SHAPE = 0, np.array([1]), LOOKING._replace(width=2)


def joined_by_name(inputs: Inputs) -> Inputs:
    """`inputs` itself, unless they are such files."""
    if not _are_samples(inputs):
        return inputs
    known, columns, notation = arrays.texts_of([]), list[Array](), list[Notation]()
    for table in inputs:
        notation += filter(None, [table.settle_notation(_VALUE, next(iter(notation), None))])
        names, values = _read(table)
        if not columns:
            known = names
        elif not names.equals(known):
            known, values = _aligned(known, inputs.first.name, names, table.name, values)
        columns.append(values)
    inputs.files.require_unchanged()
    columns = [np.pad(values, (0, len(known) - len(values)), constant_values=np.nan) for values in columns]
    samples = sample_names([table.name for table in inputs])
    data = pa.Table.from_arrays([known, *map(arrays.from_numpy, columns)], names=["", *samples])
    reading = replace(inputs.reading, skip_rows=None, skip_footer=None)  # Skipping is done by now.
    joined = ArrowTable(inputs.name, data, reading)
    joined.may_hold_ids, joined.details, joined.warnings = False, inputs.first.details, inputs.warnings
    joined.notes = [*inputs.notes, f"{counted(len(inputs), 'file')} of one sample each"]
    return Inputs([joined], reading, drop_lists=inputs.drop_lists)


def _are_samples(inputs: Inputs) -> bool:
    """Files with different features are parts of one table, and a lone file with a header names its own sample."""
    first = inputs.first
    if len(first.names) != 2 or first.vector_widths or not first.may_hold_ids:
        return False
    if len(inputs) == 1:
        is_bare = inputs.repeatable and first.is_text and all(map(is_default_name, first.names))
        return is_bare and bool(first.sample([_NAME], 10).evidence(np.array([_NAME])).textual.any())
    if len(inputs.table(1).names) != 2:
        return False
    ours, theirs = (arrays.call("unique", _names(inputs.table(number))) for number in (0, 1))
    return 2 * int(np.count_nonzero(arrays.positions_in(ours, theirs) >= 0)) > min(len(ours), len(theirs))


def _names(table: Table) -> pa.Array:
    return pa.concat_arrays([arrays.as_texts(piece.load().label(_NAME)) for piece in table.pieces([_NAME], _SHAPE)])


def _read(table: Table) -> tuple[pa.Array, Array]:
    if len(table.names) != 2:
        cause = f"{table.name} has {counted(len(table.names), 'column')}, and each sample's file must have two"
        raise PcaError(cause, "name only the samples' files")
    names, values = [], []
    for piece in table.pieces([0, 1], _SHAPE):
        with bad_cells_located(table, batch := piece.load(), _VALUE):
            values.append(dense(batch.numbers(_VALUE))[:, 0])
        names.append(arrays.as_texts(batch.label(_NAME)))
    if not sum(map(len, names)):
        raise no_rows_error(table.name)
    return pa.concat_arrays(names), np.concatenate(values)


def _aligned(known: pa.Array, first: str, names: pa.Array, file: str, values: Array) -> tuple[pa.Array, Array]:
    """All the names so far, and the file's values in their order. Those that it lacks are missing."""
    for place, own in ((first, known), (file, names)):
        if (repeat := arrays.first_repeat(own)) is not None:
            cause = f"{place}: several rows are called {quoted(repeat)}, so the files cannot be joined by name"
            raise PcaError(cause, "name each row once, or give every file the same rows in the same order")
    known = pa.concat_arrays([known, arrays.take(names, np.flatnonzero(arrays.positions_in(names, known) < 0))])
    spread = np.full(len(known), np.nan)
    spread[arrays.positions_in(names, known)] = values
    return known, spread


def sample_names(paths: Sequence[str]) -> list[str]:
    """The files' names without their extensions; where those are alike, the folders' names."""
    names = [re.sub(rf"(?<=.)({EXTENSION})?(\.(gz|bz2|xz|zst|zip))?$", "", os.path.basename(path)) for path in paths]
    while len(set(names)) > 1 and (ending := os.path.splitext(names[0])[1]):
        if any(os.path.splitext(name)[1] != ending for name in names):
            break
        names = [name.removesuffix(ending) for name in names]
    folders = [os.path.basename(os.path.dirname(path)) for path in paths]
    return next((found for found in (names, folders) if all(found) and len(set(found)) == len(paths)), list(paths))
