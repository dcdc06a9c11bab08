"""Refusing the files of a table in which only a log tells the current rows from the deleted ones."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from pcatool.errors import PcaError
from pcatool.io.storage import remote
from pcatool.io.storage.folders import Folders

# For each folder that holds a log: the kind of table, and how a program reads its current rows.
_LOGS = {
    "_delta_log": ("a Delta table", "deltalake's DeltaTable(path).to_pyarrow_table()"),
    ".hoodie": ("a Hudi table", 'spark.read.format("hudi").load(path)'),
    "_spark_metadata": ("the output of a Spark stream", "spark.read.parquet(path)"),
}
_ICEBERG = ("an Iceberg table", "pyiceberg's table.scan().to_arrow()")


def refuse_logged_tables(paths: Iterable[str], folders: Folders) -> None:
    parents = {os.path.dirname(path) for path in paths if path.endswith(".parquet")}
    parents = {parent if remote.is_remote(parent) else os.path.realpath(parent) for parent in parents}
    above = sorted({folder for parent in parents for folder in _and_above(parent)})
    each = remote.requests().map if any(map(remote.is_remote, above)) else map
    list(each(partial(_refuse_if_logged, folders), above))


def _and_above(folder: str) -> Iterator[str]:
    while folder.rstrip("/") and not folder.endswith(":"):
        yield folder
        folder = os.path.dirname(folder)


def _refuse_if_logged(folders: Folders, folder: str) -> None:
    with suppress(OSError):  # One may be allowed to read a table, and not the folders above it.
        for log, kind in _LOGS.items():
            if folders.kind_of(f"{folder}/{log}") == "Directory":
                raise _logged(folder, *kind)
        table, name = os.path.split(folder)
        if name == "data" and any(".metadata.json" in entry for entry in folders.entries(f"{table}/metadata/")):
            raise _logged(table, *_ICEBERG)


def _logged(table: str, kind: str, reading: str) -> PcaError:
    return PcaError(
        f"{table} is {kind}, whose files also hold rows that were deleted or never committed",
        f"export its current rows to a Parquet file elsewhere; {reading} reads them",
    )
