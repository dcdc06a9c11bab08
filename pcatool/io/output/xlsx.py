"""A result as a workbook, in which text is never a formula."""

import datetime
import math
import tempfile
from collections.abc import Iterable
from decimal import Decimal

import xlsxwriter

from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.output.frames import Frame
from pcatool.io.output.serialiser import Serialised, Serialiser
from pcatool.io.output.targets import Target
from pcatool.stopping import signals_deferred

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767


class _Exact(float):
    """XlsxWriter asks for 16 digits, one short of what a float needs to come back unchanged."""

    def __format__(self, spec: str) -> str:
        return float.__repr__(self)


def write_sheet(target: Target, serialiser: Serialiser, blocks: Iterable[Serialised]) -> list[str]:
    with signals_deferred():
        scratch = target.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pcatool-"))
    with target.as_file() as path:
        writer = _SheetWriter(target, path, scratch)
        for block in blocks:
            writer.write(block.data)
        writer.close()
    return []


class _SheetWriter:
    def __init__(self, target: Target, path: str, scratch: str) -> None:
        self._target = target
        options = {"constant_memory": True, "tmpdir": scratch, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
        self._book = xlsxwriter.Workbook(path, options)
        self._book.use_zip64()  # It takes effect only where a sheet's markup passes 2 GiB.
        self._book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # The same run, the same bytes.
        self._sheet = self._book.add_worksheet("pcatool")
        self._day_format = self._book.add_format({"num_format": "yyyy-mm-dd"})
        self._row = 0

    def write(self, frame: Frame) -> None:
        batch = frame.record_batch()
        if batch.num_columns > _MOST_COLUMNS or max(self._row, 1) + batch.num_rows > _MOST_ROWS:
            raise self._too_large(f"{_MOST_ROWS:,} rows of {_MOST_COLUMNS:,} columns")
        if not self._row:
            bold = self._book.add_format({"bold": True})
            for column, name in enumerate(frame.names):
                self._sheet.write_string(0, column, name, bold)
            self._sheet.set_column(0, batch.num_columns - 1, 18)
            self._sheet.freeze_panes(1, 0)
            self._row = 1
        columns = (arrays.as_texts(one) if arrays.is_pandas_type(one.type) else one for one in batch.columns)
        for cells in zip(*(column.to_pylist() for column in columns), strict=True):
            for column, cell in enumerate(cells):
                if cell is not None:
                    self._write_cell(column, cell)
            self._row += 1

    def _write_cell(self, column: int, cell: object) -> None:
        if isinstance(cell, bool):
            self._sheet.write_boolean(self._row, column, cell)
        elif isinstance(cell, float) and math.isfinite(cell):
            self._sheet.write_number(self._row, column, _Exact(cell))
        elif isinstance(cell, int | Decimal) and len(str(cell)) <= 15:  # A sheet keeps no more digits.
            self._sheet.write_number(self._row, column, cell)
        elif isinstance(cell, datetime.date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
            has_time = isinstance(cell, datetime.datetime)
            self._sheet.write_datetime(self._row, column, cell, None if has_time else self._day_format)
        elif len(text := str(cell)) > _LONGEST_TEXT:
            raise self._too_large(f"{_LONGEST_TEXT:,} characters in a cell")
        elif text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this on as markup.
            self._sheet.write_rich_string(self._row, column, text[:1], text[1:2], text[2:])
        else:
            self._sheet.write_string(self._row, column, text)

    def _too_large(self, limit: str) -> PcaError:
        return PcaError(f"{self._target.name}: a sheet holds at most {limit}", "write .csv or .parquet instead")

    def close(self) -> None:
        try:
            self._book.close()
        except xlsxwriter.exceptions.XlsxFileError as error:
            raise PcaError(
                f"{self._target.name}: cannot write it: {error}", "check the space there and in TMPDIR"
            ) from None
