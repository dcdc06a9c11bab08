"""Choosing a reader by an input's first bytes, whatever its name."""

import re

from pcatool.errors import PcaError
from pcatool.io.storage.compression import Unpacked, codec_of, is_sparse_npz, only_member
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.io.table import Expectation, Table
from pcatool.settings import Reading

_DEEPEST_PACKING = 3
_START_BYTES = 512  # The signature of an SPSS portable file is the last to come.
_STATISTICAL = {
    "sav": rb"\$FL[23]@\(#\)",
    "por": rb"(?s).{456,470}SPSSPORT",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
# For the first bytes of a format that has no reader: what it is, and how to convert it.
_UNREAD = {
    rb"l\x1b[\x00\x01]": ("PLINK's binary .bed", "`plink --bfile NAME --recode A` writes the allele counts as text"),
    rb"l\x1b[\x02-\x21]": ("PLINK's binary .pgen", "`plink2 --pfile NAME --export A` writes the allele counts as text"),
}


def open_table(origin: Origin, reading: Reading, expected: Expectation) -> Table:
    with failures_of(origin.name):
        for _ in range(_DEEPEST_PACKING):
            with origin.open() as stream:
                start = stream.read(_START_BYTES)
            if codec := codec_of(start):
                origin = Unpacked(origin, codec)
                continue
            if start.startswith(b"PK\x03\x04"):
                origin = origin.with_random_access()
                if is_sparse_npz(origin):
                    from pcatool.io.formats.sparse.npz import npz_table

                    return npz_table(origin)
                if member := only_member(origin, reading.sheet):
                    origin = Unpacked(origin, "zip", member)
                    continue
            table = _reader_for(start, origin, reading, expected)
            if isinstance(origin, Unpacked):
                table.details["compression"] = origin.codec
            return table
    raise PcaError(f"{origin.name}: archives inside archives", "unpack it first")


def _reader_for(start: bytes, origin: Origin, reading: Reading, expected: Expectation) -> Table:
    for magic, (what, conversion) in _UNREAD.items():
        if re.match(magic, start):
            raise PcaError(f"{origin.name} is {what}, which pcatool does not read", conversion)
    # Each reader is imported when it is needed, to keep the start of the command short.
    if start.startswith(b"PAR1") and not start[4:5].isalnum() and start[4:5] not in (b",", b";", b"\t"):
        from pcatool.io.formats.parquet import ParquetTable

        return ParquetTable(origin.with_random_access(), reading).with_index()
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        from pcatool.io.formats.ipc import ArrowTable

        return ArrowTable(origin.name, origin.with_random_access(), reading).with_index()
    if start.startswith(b"\x93NUMPY"):
        from pcatool.io.formats.matrix import npy_table

        return npy_table(origin.with_random_access())
    if start.startswith(b"\x89HDF\r\n"):
        from pcatool.io.formats.sparse.hdf5 import hdf5_table

        return hdf5_table(origin.with_random_access(), reading)
    if start.lower().startswith(b"%%matrixmarket"):
        from pcatool.io.formats.sparse.market import market_table

        return market_table(origin if origin.repeatable else origin.with_random_access(), reading)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from pcatool.io.formats.workbook import workbook_table

        return workbook_table(origin, reading, expected)
    if kind := next((kind for kind, magic in _STATISTICAL.items() if re.match(magic, start)), None):
        from pcatool.io.formats.statistical import StatisticalTable

        return StatisticalTable(kind, origin.with_random_access(), reading)
    if re.match(rb"(\xef\xbb\xbf)?\s*([\[{]|//)", start) or reading.skip_rows:
        from pcatool.io.formats.json_lines import JsonLinesTable, is_json_lines

        if is_json_lines(origin, reading):
            return JsonLinesTable(origin, reading, expected)
    from pcatool.io.formats.text.reader import TextTable

    return TextTable(origin, reading, expected)
