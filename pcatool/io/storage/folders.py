"""What a folder holds, on a disk or in a store, and which of that is data. A folder's name ends in a slash."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial

from pcatool.errors import PcaError
from pcatool.io.storage import remote

# What Hadoop, Spark and Office leave beside a table, and nobody would call one.
_LITTER = (
    r"(^|/)(_temporary(/|$)|(_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|~\$[^/]*)$)"
    r"|(\._COPYING_|_\$folder\$)$"
)
# Hidden files, and those still being written. Dask calls its finished files 0.part, 1.part and so on.
_SCRATCH = r"^\.|(\.(tmp|partial|crdownload|filepart|inprogress|(csv|tsv|txt|parquet|gz)\.part)|~)/?$"
_NOTES = r"(?i)_[^=]*|(readme([-_ ][^./]*)?|licen[cs]e)(\.(txt|rst|html|pdf))?|licen[cs]e-\w+|.*\.(md|json)"

_MATRIX = r"(.*)matrix\.mtx(\.gz)?"  # As 10x Genomics names it. Archives put the sample's name in front.
# For each folder that holds a log: the kind of table, and how a program reads its current rows.
_LOGS = {
    "_delta_log": ("a Delta table", "deltalake's DeltaTable(path).to_pyarrow_table()"),
    ".hoodie": ("a Hudi table", 'spark.read.format("hudi").load(path)'),
    "_spark_metadata": ("the output of a Spark stream", "spark.read.parquet(path)"),
}
_ICEBERG = ("an Iceberg table", "pyiceberg's table.scan().to_arrow()")


def companions_of(path: str) -> tuple[str, str] | None:
    """The lists of features and of barcodes that stand beside a matrix, if it has both."""
    if not (named := re.fullmatch(_MATRIX, path)):
        return None

    def first(*names: str) -> str:
        paths = (f"{named[1]}{name}.tsv{packing}" for name in names for packing in (".gz", ""))
        return next((path for path in paths if Folders().kind_of(path) == "File"), "")

    features, barcodes = first("features", "genes"), first("barcodes")
    if bool(features) != bool(barcodes):
        lacking = "barcodes.tsv" if features else "features.tsv"
        raise PcaError(f"{path} has {features or barcodes} beside it, but no {lacking}", "put that there too")
    return (features, barcodes) if features else None


def refuse_zarr(store: str, entries: Collection[str]) -> None:
    """Its files are compressed chunks of arrays, and no parts of a table."""
    if any(os.path.basename(entry) in (".zgroup", ".zarray", "zarr.json") for entry in entries):
        raise PcaError(
            f"{store} is a Zarr store, which pcatool does not read",
            'convert it: anndata.read_zarr(path).write_h5ad("cells.h5ad"), or numpy.save for a plain array',
        )


def is_litter(path: str) -> bool:
    return re.search(_LITTER, path) is not None


def is_scratch(entry: str) -> bool:
    """Whether a wildcard passes it over."""
    return is_litter(entry) or re.search(_SCRATCH, entry) is not None


def is_part(entry: str) -> bool:
    """Whether it belongs to the table that its folder or archive holds."""
    return not is_scratch(entry) and re.fullmatch(_NOTES, entry) is None


class Folders:
    """A store is asked once for everything under a prefix, since each request is a wait."""

    def __init__(self) -> None:
        self._listed: dict[str, set[str]] = {}

    def entries(self, folder: str) -> Collection[str]:
        if not remote.is_remote(folder):
            if not os.path.isdir(folder or "."):
                return ()
            with os.scandir(folder or ".") as found:
                return [entry.name + ("/" if entry.is_dir() else "") for entry in found]
        if folder not in self._listed:
            self._list(folder)
        return self._listed[folder]

    def _list(self, root: str) -> None:
        self._listed[root] = set()
        for path in remote.objects_under(root):
            folder = root
            for entry in steps_of(path[len(root) :]):
                self._listed.setdefault(folder, set()).add(entry)
                folder += entry

    def kind_of(self, path: str) -> str:
        """One of "File", "Directory" and "NotFound"."""
        if not remote.is_remote(path):
            if os.path.isdir(path):
                return "Directory"
            return "File" if os.path.exists(path) else "NotFound"
        folder, slash, name = path.rstrip("/").rpartition("/")
        if (entries := self._listed.get(folder + slash)) is None:
            return remote.kind_of(path)
        if name in entries:
            return "File"
        return "Directory" if f"{name}/" in entries else "NotFound"


def steps_of(path: str) -> list[str]:
    """The entries that lead to a file: `a/b.csv` gives `a/` and `b.csv`."""
    return re.findall(r"[^/]*/|[^/]+", path)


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
