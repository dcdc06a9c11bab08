"""Tables to and from the objects that Python programs hold."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.formats.ipc import ArrowTable
from pcatool.io.formats.matrix import MatrixTable
from pcatool.io.names import default_name, distinct_names, is_default_name
from pcatool.io.output.frames import Frame, concatenated
from pcatool.io.storage.locations import Location, expand
from pcatool.io.table import Table
from pcatool.records import positions_of
from pcatool.settings import Reading
from pcatool.wording import listed


class ArrowStream(Protocol):
    """An Arrow table, or anything that exports one, such as a Polars frame."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


@runtime_checkable
class SparseMatrix(Protocol):
    """One of scipy's."""

    shape: tuple[int, ...]

    def tocsr(self) -> Any: ...


type Path = str | os.PathLike[str]
type Row = Mapping[str, Any] | Sequence[float | None] | pd.Series
type Data = pd.DataFrame | Array | SparseMatrix | ArrowStream | Path | Sequence[Path]


def sources_of(
    data: Data, reading: Reading, names: Sequence[str] = (), *, index_is_label: bool = False
) -> Sequence[Location | Table]:
    """`names` are given to the columns of a bare array."""
    if isinstance(data, pd.DataFrame):
        has_names = index_is_label and not isinstance(data.index, pd.RangeIndex)
        return [_frame_table(data.reset_index(allow_duplicates=True) if has_names else data, reading)]
    if isinstance(data, np.ndarray):
        array = np.ma.filled(data.astype(float), np.nan) if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
        return [matrix_table(array, _names_for(array.shape, names))]
    if isinstance(data, SparseMatrix):
        return [matrix_table(data, _names_for(data.shape, names))]
    if hasattr(data, "__arrow_c_stream__"):
        try:
            return [ArrowTable("the table", pa.table(data), reading).with_index()]
        except pa.ArrowInvalid as error:
            raise TypeError(f"this {type(data).__name__} is not a table that Arrow can hold: {error}") from None
    paths = data if isinstance(data, list | tuple) else [data]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError(
            f"expected a DataFrame, Arrow table, numpy array, sparse matrix or paths; got {type(data).__name__}"
        )
    return expand([str(path) for path in paths])


def matrix_table(matrix: Array | SparseMatrix, names: Sequence[str] | None) -> Table:
    if isinstance(matrix, np.ndarray):
        return MatrixTable("the array", matrix.shape, matrix.dtype, matrix.__getitem__, names)
    from pcatool.io.formats.sparse.table import scipy_table

    return scipy_table(matrix, names)


def floats_in(data: object) -> Array | None:
    """The cells, if `data` is a matrix or a frame of plain numbers of one type."""
    if isinstance(data, pd.DataFrame):
        kinds = set(data.dtypes.tolist())
        data = data.to_numpy() if len(kinds) == 1 and isinstance(kinds.pop(), np.dtype) else None
    if type(data) is not np.ndarray or data.ndim != 2 or data.dtype.kind not in "fiu" or not data.size:
        return None
    return data.astype(np.float32 if data.dtype.kind == "f" and data.itemsize <= 4 else np.float64, copy=False)


def as_table(data: Data | Row | Sequence[Row], names: tuple[str, ...]) -> Data:
    """One row, or a list of rows, as a table for a model that reads these columns. Other data stays as it is."""
    rows: Any = _as_mapping(data)
    if isinstance(rows, Mapping):
        if len(rows) == len(names) and all(isinstance(rows.get(name), float | int) for name in names):
            return np.array([[rows[name] for name in names]], float) if go_by_position(names) else pd.DataFrame([rows])
        has_columns = isinstance(rows.get(names[0]) if names else None, list | np.ndarray)
        return pd.DataFrame(rows if has_columns else [rows])
    if isinstance(rows, pd.Series | list | tuple) and not all(isinstance(row, str | os.PathLike) for row in rows):
        if isinstance(_as_mapping(rows[0]), Mapping):
            return pd.DataFrame(list(map(_as_mapping, rows)))
        try:
            rows = np.array(rows, float)
        except TypeError, ValueError:
            hint = "to give labels too, name the cells, as in a dict"
            raise PcaError(f"a row without names must be {len(names):,} numbers: {listed(names, 3)}", hint) from None
    is_row = isinstance(rows, np.ndarray) and rows.ndim == 1 and len(names) > 1
    return cast(Data, rows[None] if is_row else rows)


def _as_mapping(row: Any) -> Any:
    """Rows whose cells have names: a Series, or a named tuple."""
    if isinstance(row, pd.Series) and not isinstance(row.index, pd.RangeIndex):
        return row.to_dict()
    return row._asdict() if isinstance(row, tuple) and hasattr(row, "_asdict") else row


@lru_cache(maxsize=16)
def go_by_position(names: tuple[str, ...]) -> bool:
    """Whether a bare array of just these columns is read so. A model of an array may have left some of it out."""
    return not all(map(is_default_name, names)) or names == tuple(map(default_name, range(len(names))))


def _names_for(shape: tuple[int, ...], names: Sequence[str]) -> Sequence[str] | None:
    if all(map(is_default_name, names)):
        return None  # The model came from an array too, so positions are names.
    if (shape[1:] or (1,)) != (len(names),):
        raise PcaError(
            f"the array has shape {shape}, and the model needs {len(names)} columns",
            "give one row per sample, or a DataFrame to match columns by name",
        )
    return names


def index_labels(data: Data) -> dict[str, Any]:
    """The levels of a frame's index that can serve as labels, as columns that cannot pass for features."""
    if not isinstance(data, pd.DataFrame):
        return {}
    labels = {}
    for level in map(data.index.get_level_values, range(data.index.nlevels)):
        name = "index" if level.name is None else str(level.name)
        counts_rows = level.name is None and level.dtype.kind == "i"
        if not (counts_rows or name in data.columns or name in labels):
            labels[name] = level if isinstance(level, pd.DatetimeIndex) else pd.Categorical(level.astype(str))
    return labels


def _frame_table(frame: pd.DataFrame, reading: Reading) -> Table:
    names = [str(name) for name in frame.columns]
    kinds = set(frame.dtypes)
    if len(kinds) == 1 and isinstance(kind := kinds.pop(), np.dtype) and kind.kind in "fiu":
        return MatrixTable("the DataFrame", frame.shape, kind, frame.to_numpy().__getitem__, names)
    if frame.shape[1] and all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in frame.dtypes):
        return matrix_table(frame.sparse.to_coo(), names)  # type: ignore[attr-defined]
    columns = [_arrow_column(column) for _, column in frame.items()]
    return ArrowTable("the DataFrame", pa.Table.from_arrays(columns, names), reading)


def _arrow_column(column: pd.Series[Any]) -> pa.Array:
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu":
        return arrays.from_numpy(column.to_numpy(np.float64 if column.dtype.itemsize > 8 else None))
    try:
        return pa.array(column, from_pandas=True)
    except pa.ArrowException, OverflowError:  # Objects of several types.
        return pa.array(column.astype("string"))


def data_frame(frames: Sequence[Frame], original: pd.DataFrame | None = None) -> pd.DataFrame:
    """The frames' rows; the index, and the label columns as they were, come from `original`."""
    whole, pieces = concatenated(frames), []
    names = list(whole.names)
    own = {} if original is None else positions_of(distinct_names([str(name) for name in original.columns], []))
    is_label = True
    for position, part in enumerate(whole.parts):
        is_label &= not isinstance(part, np.ndarray)
        if isinstance(part, np.ndarray):
            pieces.append(pd.DataFrame(part, copy=False))
        elif is_label and original is not None and names[position] in own:
            pieces.append(original.iloc[:, [own[names[position]]]].reset_index(drop=True))
        else:
            pieces.append(part.to_pandas().to_frame())
    result = pd.concat(pieces, axis=1).set_axis(names, axis=1)
    return result if original is None else result.set_axis(original.index)
