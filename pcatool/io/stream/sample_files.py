"""One file of names and values for each sample, as HTSeq and Salmon write them, joined into one table by name."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.compute.sparse import dense
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.columns.roles import guess_roles
from pcatool.io.columns.selection import items_of, select
from pcatool.io.formats.ipc import ArrowTable
from pcatool.io.formats.known_layouts import FIXED_FILE_NAMES, layout_having
from pcatool.io.names import EXTENSION, is_default_name
from pcatool.io.stream.source import no_rows_error
from pcatool.io.table import LOOKING, Table
from pcatool.io.tables.bad_cells import bad_cells_located
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Notation
from pcatool.settings import Selection
from pcatool.wording import counted, quoted

_NAME = 0
_SHAPE = LOOKING._replace(width=2)
_MOST_COLUMNS = 20  # A wider file holds several samples.
_MOST_OFFERED = 4


class Joined(NamedTuple):
    """A table with its samples in columns."""

    inputs: Inputs
    selection: Selection  # What is left of it to apply.
    sample_column: str | None = None  # The one that each file gave, where they have several.


def joined_by_name(inputs: Inputs, selection: Selection, model_column: str | None = None) -> Joined:
    """`inputs` itself, unless they are such files. `model_column` is the one that a model was fitted to."""
    first = inputs.first
    if model_column in first.names:
        return Joined(_joined(inputs, first.names.index(model_column)), selection, model_column)
    if len(first.names) == 2 and _are_pairs(inputs):
        return Joined(_joined(inputs, 1), selection)
    if not (choices := _value_columns(inputs)):
        return Joined(inputs, selection)
    if len(choices) == 1 and not _chooses_among(first, selection):  # It may be named for its sample.
        return Joined(_joined(inputs, choices[0]), selection)
    chosen = select(first, selection.columns, "-c")
    if len(chosen) != 1:
        names = [first.names[column] for column in choices[:_MOST_OFFERED]]
        raise PcaError(
            f"{inputs.name}: each file is one sample, and has several columns that could be its values",
            *(Cure(f"for {name}", columns=[name]) for name in names if not chosen),
            "name one of them with -c" if chosen else "",
        )
    return Joined(_joined(inputs, chosen[0]), replace(selection, columns=()), first.names[chosen[0]])


def _chooses_among(table: Table, selection: Selection) -> bool:
    return not set(items_of(table, selection.columns)).isdisjoint(table.names)


def _joined(inputs: Inputs, column: int) -> Inputs:
    known, columns, notation = arrays.texts_of([]), list[Array](), list[Notation]()
    for table in inputs:
        at = np.array([_column_like(inputs.first, column, table)])
        notation += filter(None, [table.settle_notation(at, next(iter(notation), None))])
        names, values = _read(table, at)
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


def _column_like(first: Table, column: int, table: Table) -> int:
    """By its name or, where each file names it for its own sample, by its place."""
    if len(table.names) != len(first.names):
        cause = f"{table.name} has {counted(len(table.names), 'column')}, and {first.name} has {len(first.names):,}"
        raise PcaError(cause, "name only the samples' files")
    found = table.find([first.names[column]])[0]
    if found is None and _others(first, column) != _others(table, column) and len(table.names) > 2:
        raise PcaError(f"{table.name} lacks the column {quoted(first.names[column])}", "name only files of one kind")
    return found or column


def _others(table: Table, column: int) -> list[str]:
    return table.names[:column] + table.names[column + 1 :]


def _are_pairs(inputs: Inputs) -> bool:
    """Files with different features are parts of one table, and a lone file with a header names its own sample."""
    first = inputs.first
    if first.vector_widths or not first.may_hold_ids:
        return False
    if len(inputs) > 1:
        return _share_features(inputs)
    is_bare = inputs.repeatable and first.is_text and all(map(is_default_name, first.names))
    return is_bare and bool(first.sample([_NAME], 10).evidence(np.array([_NAME])).textual.any())


def _value_columns(inputs: Inputs) -> list[int]:
    """Those that could hold each file's sample, the likeliest first; none if the files are not of one sample each."""
    first = inputs.first
    if first.vector_widths or not first.may_hold_ids or not 2 < len(first.names) <= _MOST_COLUMNS:
        return []
    usual = layout_having(first.names).values
    if usual and (known := [first.names.index(name) for name in usual.split(",") if name in first.names]):
        return known
    if len(inputs) == 1:
        return []
    roles = guess_roles(inputs, range(len(first.names)), thorough=False, by_name=False)
    if not _share_features(inputs, are_names=roles[_NAME].role == "label"):
        return []
    numeric = [column for column, guess in roles.items() if guess.role == "feature" and column != _NAME]
    return numeric if len(numeric) == 1 or inputs.table(1).names == first.names else []


def _share_features(inputs: Inputs, *, are_names: bool = True) -> bool:
    """Numbers in the first column could be measurements, so those must be the very same."""
    first, second = inputs.first, inputs.table(1)
    if len(second.names) != len(first.names):
        return False
    ours, theirs = _names(first), _names(second)
    if not are_names:
        return len(ours) > 2 and ours.equals(theirs) and arrays.first_repeat(ours) is None
    ours, theirs = arrays.call("unique", ours), arrays.call("unique", theirs)
    return 2 * int(np.count_nonzero(arrays.positions_in(ours, theirs) >= 0)) > min(len(ours), len(theirs))


def _names(table: Table) -> pa.Array:
    return pa.concat_arrays([arrays.as_texts(piece.load().label(_NAME)) for piece in table.pieces([_NAME], _SHAPE)])


def _read(table: Table, column: Array) -> tuple[pa.Array, Array]:
    names, values = [], []
    for piece in table.pieces([_NAME, *column.tolist()], _SHAPE):
        with bad_cells_located(table, batch := piece.load(), column):
            values.append(dense(batch.numbers(column))[:, 0])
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
    choices = (folders, names) if names[0] in FIXED_FILE_NAMES else (names, folders)
    return next((found for found in choices if all(found) and len(set(found)) == len(paths)), list(paths))
