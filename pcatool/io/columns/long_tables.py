"""Noticing a long table: one measurement, and labels that form a grid."""

import re

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.columns.clocks import is_time_name
from pcatool.io.columns.layout import Layout
from pcatool.io.notation import missing_labels
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Reason
from pcatool.wording import quoted

_NAMING = r"(?i)indicator|variable|var|measure|metric|series|sensor|ticker|symbol|gene|item|parameter|feature|key|tag"
_MOST_NUMBERS, _MOST_LABELS = 4, 24
_MOST_LINES = 2_000_000


def refuse_long_table(inputs: Inputs, layout: Layout) -> None:
    table = inputs.first
    labels = [column.name for column in layout.columns if column.role == "label" and column.name]
    is_plain = table.may_hold_ids and not table.vector_widths
    if not is_plain or len(layout.features) > _MOST_NUMBERS or not 0 < len(labels) <= _MOST_LABELS:
        return
    names = [*labels, *layout.features]
    columns = [table.names.index(name) for name in names]
    cells: dict[str, list[pa.Array]] = {name: [] for name in names}
    for number, preview in enumerate(inputs.previews(np.array(columns))):
        for name, column in zip(names, columns, strict=True):
            cells[name] = [*(cells[name] if number > 1 else ()), preview.texts(column)]  # The second starts again.
        if not number and len(_measurements(_coded(cells), layout)) != 1:
            return
        if number == 1 or sum(map(len, cells[names[0]])) > _MOST_LINES:
            codes = _coded(cells)
            if sum(codes[name].any() for name in labels) > 1 or len(codes[names[0]]) > _MOST_LINES:
                break
    codes = _coded(cells)
    if len(values := _measurements(codes, layout)) != 1:
        return
    keys = {name: its for name, its in codes.items() if name != values[0] and its.any() and its.max() + 1 < len(its)}
    # Not a flag that most lines lack.
    keys = {name: its for name, its in keys.items() if missing_labels(cells[name][0], table.style).mean() < 0.5}
    is_dated = {column.name: column.reason == Reason.DATES or is_time_name(column.name) for column in layout.columns}
    naming = [name for name in labels if name in keys and not is_dated[name] and _makes_grid(name, keys)]
    naming.sort(key=lambda name: (not re.fullmatch(_NAMING, name), -labels.index(name)))
    if naming:
        raise PcaError(
            f"{inputs.name} looks like a long table: {quoted(values[0])} has a value for each {quoted(naming[0])}",
            *(Cure(f"for a feature for each {name}", pivot=[f"{name},{values[0]}"]) for name in naming[:2]),
            Cure("to analyse that one column", columns=values),
        )


def _coded(cells: dict[str, list[pa.Array]]) -> dict[str, Array]:
    return {name: arrays.to_numpy(arrays.encoded(pa.concat_arrays(parts)).indices) for name, parts in cells.items()}


def _measurements(codes: dict[str, Array], layout: Layout) -> list[str]:
    """Not the year, nor a number that only describes a label's values, as a code for their unit does."""
    varying = [name for name in layout.features if codes[name].any() and not is_time_name(name)]
    if len(varying) < 2:
        return varying
    groups = [its for name, its in codes.items() if name not in layout.features and 2 * its.max() < len(its) - 1]
    return [name for name in varying if not any(_follows(codes[name], group) for group in groups)]


def _follows(codes: Array, key: Array) -> bool:
    return bool(_combined(key, codes).max() == key.max())


def _combined(left: Array, right: Array) -> Array:
    return np.unique(left.astype(np.int64) << 32 | right, return_inverse=True)[1]


def _makes_grid(name: str, keys: dict[str, Array]) -> bool:
    """Whether the other labels make rows, most of which have most of its values, and none of them twice."""
    own = keys[name]
    rows = np.zeros(len(own), np.int64)
    for other in keys.values():
        if not _follows(other, own):
            rows = _combined(rows, other)
    is_once = _combined(rows, own).max() + 1 >= 0.99 * len(own)
    return bool(rows.any() and is_once and len(own) >= max(0.55 * (rows.max() + 1) * (own.max() + 1), 4))
