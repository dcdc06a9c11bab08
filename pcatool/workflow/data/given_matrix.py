"""A table that is a correlation or covariance matrix, whether or not the user has said so."""

from typing import NamedTuple, NoReturn

import numpy as np

from pcatool.compute.covariances import as_covariances
from pcatool.compute.rows import Array, joined
from pcatool.errors import Cure, PcaError, more_memory
from pcatool.io import arrays
from pcatool.io.names import match_names
from pcatool.records import positions_of
from pcatool.wording import counted, quoted, size_text
from pcatool.workflow.data.dataset import Dataset

_BYTES_PER_PAIR = 200  # Four sums in each of a few workers, and then the solver's copies.


class _Square(NamedTuple):
    """A table that may be a matrix."""

    values: Array
    label: str  # The one that holds the most names of columns.
    row_names: list[str]  # Its cells; empty if no label holds any.
    columns: list[int | None]  # The column that each of those names.

    @property
    def by_name(self) -> Array:
        """With the rows in the order of the columns, if they have all the columns' names."""
        has_all = self.columns and set(self.columns) == set(range(len(self.values)))
        return self.values[np.argsort(np.array(self.columns))] if has_all else self.values

    @property
    def misnamed(self) -> int | None:
        """The first row that stands in the place of one column, and has the name of another."""
        return next((row for row, column in enumerate(self.columns) if column not in (None, row)), None)


def _square_in(table: Dataset) -> _Square:
    values = joined(table.blocks()).values
    best, position = _Square(values, "", [], []), positions_of(table.features)
    for label, names in _label_texts(table).items():
        columns = match_names(names, position)
        if _named(columns) > _named(best.columns):
            best = _Square(values, label, names, columns)
    return best


def _label_texts(table: Dataset) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {name: [] for name in table.labels.names}
    for block in table.whole_blocks():
        for cells, label in zip(texts.values(), block.labels, strict=False):
            cells += [text or "" for text in arrays.as_texts(label).to_pylist()]
    return texts


def _named(columns: list[int | None]) -> int:
    return len(set(columns) - {None})


def refuse_matrix(table: Dataset) -> None:
    """For a square table that was given as rows."""
    if not _has_room(table):
        return
    square = _square_in(table)
    for values in (square.by_name, square.values):
        if (matrix := as_covariances(values)) is None:
            continue
        is_correlation = has_unit_diagonal(matrix)
        has_zero_triangle = np.any((values == 0) & (matrix != 0))  # So may a small table of counts.
        if is_correlation or square.row_names or not has_zero_triangle:
            raise PcaError(
                f"{table.name} looks like a {'correlation' if is_correlation else 'covariance'} matrix, "
                "and not like rows of data",
                "add --matrix N, where N is the number of rows that it was computed from",
                "--matrix 0 takes it for ordinary rows",
            )


def matrix_in(table: Dataset, rows: int) -> Array:
    width = len(table.features)
    require_room_for_matrix(table, "--matrix")
    if rows != width:
        _refuse_shape(table, rows)
    square = _square_in(table)
    matrix = as_covariances(square.by_name)
    is_in_order = square.by_name is not square.values and matrix is not None
    if (row := square.misnamed) is not None and not is_in_order:
        raise PcaError(
            f"{table.name}: row {row + 1} is called {quoted(square.row_names[row])}, and stands where a matrix has "
            f"{quoted(table.features[row])}",
            "give the rows and the columns one order",
            Cure("if only the names of the columns are right", exclude=[square.label or "1"]),
        )
    if matrix is None:
        rule = "it must be symmetric or one triangle, with the variances or ones on its diagonal"
        raise PcaError(f"{table.name} is no correlation or covariance matrix", rule)
    return matrix


def _refuse_shape(table: Dataset, rows: int) -> NoReturn:
    width, cure = len(table.features), None
    square = _square_in(table) if rows < 2 * width else None
    if square and _named(square.columns) > 2:
        further = {
            "drop_rows": [
                name for name, column in zip(square.row_names, square.columns, strict=True) if column is None
            ],
            "exclude": [name for at, name in enumerate(table.features) if at not in square.columns],
        }
        cure = Cure("to keep what both name", **{option: names for option, names in further.items() if names})
    cause = f"{table.name} has {counted(rows, 'row')} and {counted(width, 'numeric column')}, and a matrix is square"
    raise PcaError(cause, cure or "leave out the rows and columns that are not its own")


def has_unit_diagonal(matrix: Array) -> bool:
    return bool(np.allclose(matrix.diagonal(), 1))


def _has_room(table: Dataset) -> bool:
    return _BYTES_PER_PAIR * len(table.features) ** 2 <= table.memory


def require_room_for_matrix(table: Dataset, option: str) -> None:
    if not _has_room(table):
        needed = _BYTES_PER_PAIR * len(table.features) ** 2
        cause = f"{option} needs about {size_text(needed)} for {len(table.features):,} features"
        raise PcaError(cause, more_memory(needed))
