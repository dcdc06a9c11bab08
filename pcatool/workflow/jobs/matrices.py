"""Fits that start from a covariance matrix: one that is the input, or one of pairs of columns."""

from dataclasses import replace
from typing import NamedTuple, NoReturn

import numpy as np

from pcatool.compute.covariances import as_covariances, pairwise, stand_ins
from pcatool.compute.model import Model
from pcatool.compute.moments import Weighing
from pcatool.compute.rows import Array, joined
from pcatool.compute.solve import FitSpec, fit_model
from pcatool.compute.solvers.route import Route
from pcatool.errors import Cure, PcaError
from pcatool.io.names import match_names, positions_of
from pcatool.records import Log
from pcatool.settings import require
from pcatool.wording import counted, quoted
from pcatool.workflow.data.dataset import PreparedRows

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


def _square_in(table: PreparedRows) -> _Square:
    values = joined(table.blocks()).values
    best, position = _Square(values, "", [], []), positions_of(table.features)
    for label, names in table.label_texts().items():
        columns = match_names(names, position)
        if _named(columns) > _named(best.columns):
            best = _Square(values, label, names, columns)
    return best


def _named(columns: list[int | None]) -> int:
    return len(set(columns) - {None})


def refuse_matrix(table: PreparedRows) -> None:
    """For a square table that was given as rows."""
    if not _has_room(table):
        return
    square = _square_in(table)
    for values in (square.by_name, square.values):
        if (matrix := as_covariances(values)) is None:
            continue
        is_correlation = _has_unit_diagonal(matrix)
        has_zero_triangle = np.any((values == 0) & (matrix != 0))  # So may a small table of counts.
        if is_correlation or square.row_names or not has_zero_triangle:
            raise PcaError(
                f"{table.name} looks like a {'correlation' if is_correlation else 'covariance'} matrix, "
                "and not like rows of data",
                "add --matrix N, where N is the number of rows that it was computed from",
                "--matrix 0 takes it for ordinary rows",
            )


def fit_to_matrix(spec: FitSpec, table: PreparedRows, rows: int, behind: int, log: Log) -> Model:
    """`behind` is the number of rows that the matrix was computed from."""
    width = len(table.features)
    _require_room(table, "--matrix")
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
    components = replace(spec.components, scale=True) if _has_unit_diagonal(matrix) else spec.components
    spec = spec._replace(read_spec=spec.read_spec._replace(matrix=True), components=components)
    return _fit(spec, matrix, np.zeros(width), behind, Weighing(behind, behind), table.memory, log)


def fit_to_pairs(spec: FitSpec, table: PreparedRows, log: Log) -> Model:
    _require_room(table, "--missing pairwise")
    stats = table.stats()
    matrix = pairwise(table, stats, as_correlations=spec.components.scaling == "sd")
    return _fit(spec, matrix, stats.mean, stats.rows, stats.weighing, table.memory, log)


def _fit(spec: FitSpec, matrix: Array, mean: Array, rows: int, weighing: Weighing, memory: int, log: Log) -> Model:
    components, indicators = spec.components, spec.recipe.indicators
    is_possible = components.center is not False and components.scale_by != "range"
    require(is_possible, "--no-center and --scale-by range need whole rows, not a matrix or pairs")
    root, moments = stand_ins(
        matrix, mean, rows, weighing, components.scaling, indicators.count if indicators else 0, log
    )
    return fit_model(spec, root, moments, Route("svd", memory), log)


def _refuse_shape(table: PreparedRows, rows: int) -> NoReturn:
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


def _has_unit_diagonal(matrix: Array) -> bool:
    return bool(np.allclose(matrix.diagonal(), 1))


def _has_room(table: PreparedRows) -> bool:
    return _BYTES_PER_PAIR * len(table.features) ** 2 <= table.memory


def _require_room(table: PreparedRows, option: str) -> None:
    if not _has_room(table):
        needed = (_BYTES_PER_PAIR * len(table.features) ** 2 >> 20) + 1
        cure = Cure("to allow that", memory=f"{needed}MiB")
        raise PcaError(f"{option} needs about {needed:,} MiB for {len(table.features):,} features", cure)
