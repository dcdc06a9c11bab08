"""The fit of an array with nothing unusual in it. Its outlier limits wait until they are wanted."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.compute.advice import has_one_unit
from pcatool.compute.model import Fingerprint, Model, ReadSpec
from pcatool.compute.moments import LARGEST_VALUE
from pcatool.compute.outliers.fingerprint import Fingerprinter
from pcatool.compute.outliers.robust import sample_size
from pcatool.compute.passes import HeldRows
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array, Rows
from pcatool.compute.solve import Draft, FitSpec, drafted
from pcatool.compute.steps.step import Names
from pcatool.io.inspection.placeholders import Extremes, ScaleCodes, ends_of
from pcatool.io.inspection.totals import FileRows
from pcatool.io.table import Places
from pcatool.records import Log
from pcatool.settings import Components, SolverName
from pcatool.workflow.data.array_dataset import ArrayRows, first_pass
from pcatool.workflow.jobs.robust import Survey, surveyed


class PlainFit(NamedTuple):
    model: Model
    finish: Callable[[Log], Model]  # It holds copies, so the caller is free to change the array.


def fit_plainly(
    name: str, values: Array, features: Names, components: Components, solver: SolverName, log: Log
) -> PlainFit | None:
    """None if it takes the full fit to deal with the array, or to say what is wrong with it."""
    count, width = values.shape
    if min(count, width) < 2 or count == width:  # That may be a covariance matrix.
        return None
    recipe = Recipe(features)
    fingerprinter = Fingerprinter(recipe)

    def inspect(rows: Rows) -> tuple[Extremes, FileRows, Fingerprint]:
        if not ((ends := ends_of(rows.values)) > -LARGEST_VALUE).all():
            raise _UnusualError
        totals = FileRows.of(0, Places(1), rows.values, (), None)
        return Extremes.of(rows.values, ends), totals, fingerprinter.of(rows.values, None)

    rows, large_blocks = ArrayRows(values), ArrayRows(values, large_blocks=True)
    with rows.without_idle_threads():
        try:
            extremes, totals, fingerprint = large_blocks.fold(inspect)
        except _UnusualError:
            return None
        if totals.finding():
            return None
        extremes.warn(features, log)
        if codes := ScaleCodes.of(values):
            codes.warn(features, log)
        spec = FitSpec(name, ReadSpec(), recipe, components, has_one_unit=has_one_unit(features, values))
        route = rows.route(components, solver, as_estimator=False)
        draft = drafted(spec, rows, first_pass(rows, route), route, log)
    size = sample_size(width, route.memory, quick=True)
    sample = values[np.sort(np.random.default_rng(0).choice(count, min(size, count), replace=False))]
    survey = Survey(fingerprint, count, size, np.zeros(len(sample)), sample)
    if not (draft.calibrates or draft.problem.moments.is_full):  # The limits take further passes.
        model = draft.finished()
        return PlainFit(model, partial(surveyed, model, survey, route.memory))
    held = HeldRows([Rows(values.copy())] if draft.calibrates else [])
    return PlainFit(draft.model, partial(_finished, draft._replace(problem=replace(draft.problem, data=held)), survey))


class _UnusualError(Exception):
    """A cell is missing, infinite or too large."""


def _finished(draft: Draft, survey: Survey, log: Log) -> Model:
    return surveyed(draft.finished(), survey, draft.problem.memory, log)
