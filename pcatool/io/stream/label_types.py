"""One type for each label column, where the files store it in different ones."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from pcatool.io import arrays
from pcatool.io.table import LOOKING, Table
from pcatool.io.tables.inputs import Inputs


class _Stored(NamedTuple):
    table: Table
    column: int
    kind: pa.DataType

    def fits(self, kind: pa.DataType) -> bool:
        if kind == self.kind:
            return True
        try:
            for piece in self.table.pieces([self.column], LOOKING):
                as_type(piece.load().label(self.column), kind)
        except pa.ArrowInvalid, pa.ArrowNotImplementedError:
            return False
        return True


def common_types(inputs: Inputs, names: Sequence[str]) -> list[pa.DataType]:
    stored: list[list[_Stored]] = [[] for _ in names]
    for table in inputs if names else ():
        for places, column in zip(stored, table.find(names), strict=True):
            if column is not None:
                places.append(_Stored(table, column, table.label_type(column)))
        table.let_go()
    return [_common_type(places) for places in stored]


def _common_type(places: list[_Stored]) -> pa.DataType:
    """The first of these that holds every value: the whole-number types, the widest type, text."""
    kinds = list(dict.fromkeys(place.kind for place in places))
    if pa.string() in kinds:
        return pa.string()
    wholes = sorted(filter(pa.types.is_integer, kinds), key=lambda kind: -kind.bit_width)
    # pandas turns whole numbers into floats in any file where one is missing.
    may_be_whole = all(kind in wholes or pa.types.is_floating(kind) for kind in kinds)
    candidates = [*(wholes if may_be_whole else ()), _widest(kinds)]
    return next((kind for kind in candidates if all(place.fits(kind) for place in places)), pa.string())


def _widest(kinds: list[pa.DataType]) -> pa.DataType:
    with suppress(pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.unify_schemas([pa.schema([("label", kind)]) for kind in kinds], promote_options="permissive").types[0]
    return pa.string()


def as_type(label: pa.Array, kind: pa.DataType) -> pa.Array:
    if label.null_count == len(label):
        return pa.nulls(len(label), kind)
    return arrays.as_texts(label) if pa.types.is_string(kind) else arrays.cast(label, kind)
