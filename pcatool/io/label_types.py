"""One type for each label column, where the files store it in different ones."""

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa

from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.inputs import Inputs
from pcatool.wording import argument, quoted


def common_types(inputs: Inputs, names: Sequence[str]) -> list[pa.DataType]:
    seen: list[dict[pa.DataType, None]] = [{} for _ in names]
    for table in inputs if names else ():
        for kinds, column in zip(seen, table.find(names), strict=True):
            if column is not None:
                kinds[table.label_type(column)] = None
        table.let_go()
    return [_widest(list(kinds)) for kinds in seen]


def _widest(kinds: list[pa.DataType]) -> pa.DataType:
    """Text, where no other type holds them all."""
    with suppress(pa.ArrowInvalid, pa.ArrowTypeError):
        schemas = [pa.schema([("label", kind)]) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return pa.string()


def as_type(label: pa.Array, kind: pa.DataType, name: str) -> pa.Array:
    if label.null_count == len(label):
        return pa.nulls(len(label), kind)
    try:
        return arrays.as_texts(label) if pa.types.is_string(kind) else arrays.cast(label, kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise PcaError(
            f"column {quoted(name)} is stored in different types, and no one type holds all its values",
            f"write CSV instead, or leave the column out with -x {argument(name)}",
        ) from None
