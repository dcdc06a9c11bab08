"""Telling the user where a bad cell is, and how to mend it."""

from collections.abc import Iterator
from contextlib import contextmanager

from pcatool.errors import PcaError
from pcatool.io.table import BadCellError, Batch, Table
from pcatool.io.text.intruders import REPEATED_HEADER_HINT
from pcatool.wording import argument, quoted


@contextmanager
def bad_cells_located(table: Table, batch: Batch) -> Iterator[None]:
    try:
        yield
    except BadCellError as bad:
        name = table.names[bad.column]
        cure = bad.cure or (
            f"fix the cell, treat it as missing with --na-value {argument(bad.text.strip())}, "
            f"or leave the column out with -x {argument(name)}"
        )
        if bad.text.strip() == name:
            cure = REPEATED_HEADER_HINT
        what = f"{quoted(bad.text)} {bad.cause}" if bad.text else bad.cause
        raise PcaError(f"{table.name}, {batch.place(bad.row)}, column {quoted(name)}: {what}", cure) from None
