"""Fits that start from a covariance matrix: one that is the input, or one of pairs of columns."""

from dataclasses import replace

import numpy as np

from pcatool.compute.covariances import as_covariances, pairwise, stand_ins
from pcatool.compute.decomposing import Question, fit_model
from pcatool.compute.model import Model
from pcatool.compute.moments import Weighing
from pcatool.compute.rows import Array, joined
from pcatool.compute.solvers.route import Route
from pcatool.errors import Cure, PcaError
from pcatool.records import Log
from pcatool.settings import require
from pcatool.wording import counted
from pcatool.workflow.preparing import PreparedRows

_BYTES_PER_PAIR = 200  # Four sums in each of a few workers, and then the solver's copies.


def refuse_matrix(table: PreparedRows) -> None:
    """For a square table that was given as rows."""
    if (matrix := _matrix_in(table)) is not None:
        kind = "correlation" if _has_unit_diagonal(matrix) else "covariance"
        raise PcaError(
            f"{table.name} looks like a {kind} matrix, and not like rows of data",
            "add --matrix N, where N is the number of rows that it was computed from",
            "--matrix 0 takes it for ordinary rows",
        )


def fit_to_matrix(question: Question, table: PreparedRows, rows: int, behind: int, log: Log) -> Model:
    """`behind` is the number of rows that the matrix was computed from."""
    width = len(table.features)
    if rows != width:
        cause = (
            f"{table.name} has {counted(rows, 'row')} and {counted(width, 'numeric column')}, and a matrix is square"
        )
        raise PcaError(cause, "leave out other rows and columns with --drop-rows and -x")
    _require_room(table, "--matrix")
    if (matrix := _matrix_in(table)) is None:
        rule = "it must be symmetric or one triangle, with the variances or ones on its diagonal"
        raise PcaError(f"{table.name} is no correlation or covariance matrix", rule)
    components = replace(question.components, scale=True) if _has_unit_diagonal(matrix) else question.components
    question = question._replace(intake=question.intake._replace(matrix=True), components=components)
    return _fit(question, matrix, np.zeros(width), behind, Weighing(behind, behind), table.memory, log)


def fit_to_pairs(question: Question, table: PreparedRows, log: Log) -> Model:
    _require_room(table, "--missing pairwise")
    stats = table.stats()
    matrix = pairwise(table, stats, table.features, as_correlations=question.components.scaling == "sd")
    return _fit(question, matrix, stats.mean, stats.rows, stats.weighing, table.memory, log)


def _fit(question: Question, matrix: Array, mean: Array, rows: int, weighing: Weighing, memory: int, log: Log) -> Model:
    components, indicators = question.components, question.recipe.indicators
    is_possible = components.center is not False and components.scale_by != "range"
    require(is_possible, "--no-center and --scale-by range need whole rows, not a matrix or pairs")
    root, moments = stand_ins(
        matrix, mean, rows, weighing, components.scaling, indicators.count if indicators else 0, log
    )
    return fit_model(question, root, moments, Route("svd", memory), log)


def _matrix_in(table: PreparedRows) -> Array | None:
    return as_covariances(joined(table.blocks()).values) if _has_room(table) else None


def _has_unit_diagonal(matrix: Array) -> bool:
    return bool(np.allclose(matrix.diagonal(), 1))


def _has_room(table: PreparedRows) -> bool:
    return _BYTES_PER_PAIR * len(table.features) ** 2 <= table.memory


def _require_room(table: PreparedRows, option: str) -> None:
    if not _has_room(table):
        needed = (_BYTES_PER_PAIR * len(table.features) ** 2 >> 20) + 1
        cure = Cure("to allow that", memory=f"{needed}MiB")
        raise PcaError(f"{option} needs about {needed:,} MiB for {len(table.features):,} features", cure)
