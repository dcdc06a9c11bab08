"""`pcatool.fit`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal, Unpack, overload

import pandas as pd

from pcatool.api.groups import GroupedPCA
from pcatool.api.jobs import Names, Options, as_strings, issue_warnings, job_for
from pcatool.api.model import PCA
from pcatool.compute.model import Model
from pcatool.compute.outliers.monitor import Monitor
from pcatool.compute.recipe import Recipe
from pcatool.compute.steps.chain import steps_for
from pcatool.errors import PcaError
from pcatool.io.columns.layout import guessed_layout
from pcatool.io.formats.dataframes import Data, floats_in, sources_of
from pcatool.io.names import default_name
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Log
from pcatool.settings import (
    Components,
    MissingPolicy,
    Normalization,
    Preparation,
    Reading,
    ScaleBy,
    Selection,
    SolverName,
    WeightsKind,
    require,
    require_choice,
    require_mergeable,
)
from pcatool.workflow.data.array_dataset import ArrayDataset
from pcatool.workflow.data.grouping import grouping_of
from pcatool.workflow.jobs import fit as fit_job
from pcatool.workflow.jobs.by_group import fit_groups

Count = int | Literal["all", "auto"] | None
_UNPREPARED = Preparation(steps=[], categorical=[])


class FitOptions(Options, total=False):
    """The other keywords of `fit`, for its two forms to share."""

    keep_variance: float | None
    scale: bool | None
    scale_by: ScaleBy | None
    center: bool
    whiten: bool
    rotate: str | None
    solver: SolverName
    robust: bool
    align_to: PCA | None
    orient: str | Sequence[str | None]
    quantiles: int | None
    columns: Names | None
    missing: MissingPolicy
    weights: str | None
    weights_are: WeightsKind | None
    transpose: bool
    normalize: Normalization | None
    log: bool
    steps: Names
    top_features: int | None
    categorical: Names
    matrix: int | None
    mergeable: bool


@overload
def fit(data: Data, k: Count = None, *, by: None = None, **options: Unpack[FitOptions]) -> PCA: ...
@overload
def fit(data: Data, k: Count = None, *, by: str, **options: Unpack[FitOptions]) -> GroupedPCA: ...
def fit(
    data: Data,
    k: Count = None,
    *,
    by: str | None = None,
    keep_variance: float | None = None,
    scale: bool | None = None,
    scale_by: ScaleBy | None = None,
    center: bool = True,
    whiten: bool = False,
    rotate: str | None = None,
    solver: SolverName = "auto",
    robust: bool = False,
    align_to: PCA | None = None,
    orient: str | Sequence[str | None] = (),
    quantiles: int | None = None,
    columns: Names | None = None,
    missing: MissingPolicy = "drop",
    weights: str | None = None,
    weights_are: WeightsKind | None = None,
    transpose: bool = False,
    normalize: Normalization | None = None,
    log: bool = False,
    steps: Names = (),
    top_features: int | None = None,
    categorical: Names = (),
    matrix: int | None = None,
    mergeable: bool = False,
    **options: Unpack[Options],
) -> PCA | GroupedPCA:
    """Learn the components of a DataFrame, Arrow table, numpy array, or of one or more files."""
    require_choice("solver", solver, SolverName)
    if not isinstance(weights, str | None) or not isinstance(align_to, PCA | None):
        raise TypeError("weights must be the name of a column, and align_to a model from fit or load")
    require(columns is None or len(columns), "columns is empty", "name the features, or leave it out")
    preparation = Preparation(
        missing,
        weights,
        transpose,
        normalize,
        log,
        top_features,
        as_strings(steps),
        as_strings(categorical),
        matrix,
        weights_are,
    )
    positive = [orient] if isinstance(orient, str) else ["" if name is None else str(name) for name in orient]
    components = Components(k, keep_variance, scale, center, whiten, rotate, scale_by, positive)
    if mergeable:
        require_mergeable(preparation, components)
    earlier = align_to._model if align_to else None
    plan = fit_job.FitPlan(
        components, preparation, solver, mergeable, robust, by=by, align_to=earlier, quantiles=quantiles
    )
    plan.check()
    is_bare = preparation == _UNPREPARED and not (options or mergeable) and columns is None and by is None
    if is_bare and (array := _bare_numbers(data, run_log := Log())):
        with array.without_idle_threads():
            fitted = fit_job.fit(array, plan, run_log)
        issue_warnings(run_log, 2)
        return _pca_of(fitted)
    by_labels = by is not None or any(step.past_rows for step in steps_for(preparation))
    with (
        job_for(data, options, transpose=transpose, columns=columns, by_labels=by_labels) as job,
        fit_job.opened_for(job.request, plan, job.executor, job.log) as table,
    ):
        grouping = grouping_of(table, by) if by else None
        fitted = fit_job.fit(table, plan, job.log)
        whole, members = _pca_of(fitted), dict[str, PCA]()

        def keep(group: str, model: Model, learn_monitor: Callable[[], Monitor] | None) -> None:
            assert learn_monitor
            members[group] = PCA(model, learn_monitor)

        groups = fit_groups(fitted.dataset, whole._model, grouping, plan, job.log, keep) if grouping else None
    return GroupedPCA(whole, groups, members) if groups else whole


def _pca_of(fitted: fit_job.Fitted) -> PCA:
    assert fitted.learner is not None
    pca = PCA(fitted.model, fitted.learner)
    if aside := fitted.outcome.aside:
        pca.set_aside = [number - 1 for number in aside.numbers]
    return pca


def _bare_numbers(data: Data, log: Log) -> ArrayDataset | None:
    """If every column is a feature, and every cell a number."""
    if (values := floats_in(data)) is None:
        return None
    name, features = "the array", tuple(map(default_name, range(values.shape[1])))
    if isinstance(data, pd.DataFrame):  # Its names may show columns to be ids.
        inputs = Inputs(sources_of(data, Reading()), Reading())
        with suppress(PcaError):
            name, features = inputs.name, guessed_layout(inputs, Selection(), log).features
        if features != tuple(inputs.first.names):
            return None
    array = ArrayDataset(name, values, Recipe(features))
    return array if array.passes_inspection(log) else None
