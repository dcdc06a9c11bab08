"""The formats of results. A file must never hold another one than its name says."""

from typing import Literal, NamedTuple

from pcatool.errors import UsageError
from pcatool.settings import TableFormat


class OutputFormat(NamedTuple):
    name: TableFormat | Literal["h5ad"]
    extensions: str
    writer: str  # In this package: a function of a target, a serialiser and its blocks, which returns warnings.
    delimiter: str = ""
    has_lines: bool = False  # If so workers make its bytes, and it can be compressed or read as it is written.
    has_types: bool = False  # Whether each column has one, and may hold lists.
    holds_model: bool = False  # If so it is for scores alone, and has their loadings too.


OUTPUT_FORMATS = (
    OutputFormat("csv", "csv", "writers.write_lines", ",", has_lines=True),
    OutputFormat("tsv", "tsv tab", "writers.write_lines", "\t", has_lines=True),
    OutputFormat("jsonl", "jsonl ndjson", "writers.write_lines", has_lines=True, has_types=True),
    OutputFormat("parquet", "parquet pq", "writers.write_parquet", has_types=True),
    OutputFormat("arrow", "arrow feather ipc", "writers.write_arrow", has_types=True),
    OutputFormat("xlsx", "xlsx", "xlsx.write_sheet"),
    OutputFormat("npy", "npy", "npy.write_npy"),
    OutputFormat("h5ad", "h5ad", "anndata.write_anndata", has_types=True, holds_model=True),
)
TABLE_FORMATS = {extension: kind for kind in OUTPUT_FORMATS for extension in kind.extensions.split()}
TABLE_NAMES = ".parquet, .arrow, .xlsx, .npy, or .csv, .tsv or .jsonl, which may end in .gz, .zst, .bz2 or .xz"
_CODECS = {"gz": "gzip", "bz2": "bz2", "xz": "xz", "zst": "zstd"}
_CHARTS = "for charts, use `fit --report` or `pcatool plot`, which write .html, .png, .svg or .pdf"
_PAPER = "for loadings in a paper, use --table with .html, .md, .tex or .xlsx"
_EXTENSIONS_BY_ADVICE = {
    _CHARTS: "html htm png svg pdf jpg jpeg gif tif tiff bmp webp eps ps emf wmf",
    _PAPER: "md markdown rst tex doc docx odt rtf pages ppt pptx odp",
    "for the model, use --save-model; for the summary, --json": "json",
    "for the model, use --save-model with .json": "pkl pickle joblib onnx pmml pt pth safetensors",
    "": (
        "xls xlsm xlsb ods numbers "
        "sav zsav por dta sas7bdat xpt rds rda rdata fst mat arff jmp "
        "npz h5 hdf hdf5 loom zarr nc mtx biom gct "
        "arrows orc avro db sqlite sqlite3 duckdb dbf mdb accdb xml yaml yml toml "
        "zip tar tgz 7z rar lz4 lzma br snappy"
    ),
}
_ADVICE = {extension: advice for advice, names in _EXTENSIONS_BY_ADVICE.items() for extension in names.split()}


class Ending(NamedTuple):
    """Of `scores.CSV.gz`, they are "csv" and "gzip"."""

    extension: str
    codec: str | None

    @property
    def is_foreign(self) -> bool:
        """Whether it names a known format in which pcatool writes no rows."""
        return self.extension in _ADVICE

    @property
    def advice(self) -> str:
        """The option that its user is likely to have wanted, if there is one."""
        return _ADVICE.get(self.extension, "")


def ending_of(location: str) -> Ending:
    _, *extensions = location.rpartition("/")[2].lower().split(".")
    codec = None
    if extensions and extensions[-1] in _CODECS:
        codec = _CODECS[extensions.pop()]
    return Ending(extensions[-1] if extensions else "", codec)


def require_model_name(location: str) -> None:
    ending = ending_of(location)
    is_other_format = ending.extension in TABLE_FORMATS or (ending.is_foreign and ending.extension != "json")
    if not (is_other_format or ending.codec):
        return
    hints = ["end the name in .json"]
    if ending.extension in TABLE_FORMATS:
        hints.append("for tables, use -o, --loadings or --variance")
    elif ending.advice in (_CHARTS, _PAPER):
        hints.append(ending.advice)
    raise UsageError(f"{location}: a model is saved as plain JSON, not in this format", *hints)
