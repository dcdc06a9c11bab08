"""Fitting a model to the inputs."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import numpy as np

from pcatool.compute.advice import has_one_unit, suggested_step
from pcatool.compute.component_count import fixed_count
from pcatool.compute.merge_state import DIGEST_MODULUS, CountedInput, column_keys, digest_of
from pcatool.compute.model import Model, ReadSpec
from pcatool.compute.moments import Moments
from pcatool.compute.outliers.robust import Screen
from pcatool.compute.recipe import Recipe
from pcatool.compute.solve import FitSpec, fit_model
from pcatool.compute.solvers.route import Route, route_for
from pcatool.compute.sparse import dense_bands, rows_of
from pcatool.compute.steps.chain import cure_for, steps_for, with_gap_steps
from pcatool.compute.steps.step import Step
from pcatool.errors import PcaError, StepChange
from pcatool.io.columns.layout import Layout
from pcatool.io.names import is_default_name
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.source import Source
from pcatool.io.stream.store import Reuse
from pcatool.io.table import MOST_COLUMNS, Key, too_many_columns
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Column, Log, Reason
from pcatool.report.outcome import Outcome
from pcatool.settings import Components, Monitoring, Preparation, Scoring, SolverName
from pcatool.wording import counted, listed, quoted
from pcatool.workflow.data.dataset import PreparedRows, feed_for, learned, prepared, rounding_in
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts
from pcatool.workflow.data.tables import table_to_learn_from
from pcatool.workflow.data.unfit_samples import unfit_samples_gathered
from pcatool.workflow.jobs.matrices import fit_to_matrix, fit_to_pairs, refuse_matrix
from pcatool.workflow.jobs.robust import Survey, fit_robustly, require_screenable, surveyed, surveyor
from pcatool.workflow.jobs.transform import Pass, project
from pcatool.workflow.outputs.chart_rows import ChartSampler, require_label
from pcatool.workflow.outputs.sinks import Sink
from pcatool.workflow.run.executor import Executor

Sampling = Literal["always", "if labelled", "never"]


class Plan(NamedTuple):
    components: Components
    preparation: Preparation
    solver: SolverName = "auto"
    mergeable: bool = False
    thorough: bool = True  # The model will be saved or reported on, so it needs its limits and advice.
    writes_rows: bool = False
    sampling: Sampling = "never"  # Whether rows are sampled for charts, and their labels weighed.
    color_by: str | None = None
    judges: bool = False  # Whether the sample needs the rows that stand out, which loads scipy.
    robust: bool = False

    def samples(self, labelling: Labels) -> bool:
        is_wanted = self.sampling == "always" or (self.sampling == "if labelled" and bool(labelling.columns))
        return is_wanted and not self.preparation.matrix


class Fitted(NamedTuple):
    model: Model
    source: Source
    recipe: Recipe  # For the source's blocks, which hold columns that the model's own need not read.
    labelling: Labels
    outcome: Outcome
    screen: Screen | None = None  # Tells the rows that a robust fit set aside.
    survey: Survey | None = None


def fit(request: Request, plan: Plan, executor: Executor, log: Log) -> Fitted:
    if plan.robust:
        require_screenable(plan.preparation, mergeable=plan.mergeable)
    steps = steps_for(plan.preparation, mergeable=plan.mergeable)
    with (
        _step_changes_spelled(plan.preparation),
        table_to_learn_from(request, plan.preparation, executor, log, steps=steps) as (inputs, layout),
    ):
        labelling = Labels(layout, request.metadata)
        require_label(plan.color_by, labelling.columns, layout)
        _warn_of_empty_columns(layout, plan, log)
        steps = _completed(steps, inputs, layout, plan, executor, log)
        route, source = _route_and_source(inputs, layout, labelling, steps, plan, executor, log)
        with unfit_samples_gathered(source, labelling, executor):
            return _fit(source, route, labelling, steps, plan, executor, log)


@contextmanager
def _step_changes_spelled(preparation: Preparation) -> Iterator[None]:
    try:
        yield
    except PcaError as error:
        chain = preparation.chain
        error.remedies = tuple(cure_for(one, chain) if isinstance(one, StepChange) else one for one in error.remedies)
        raise


def _warn_of_empty_columns(layout: Layout, plan: Plan, log: Log) -> None:
    if plan.mergeable and (empty := [name for name in layout.empty if not is_default_name(name)]):
        log.warn(f"no value at all in {listed(empty)}, so this model will merge only with others that lack the same")


class _FirstPass(NamedTuple):
    counts: RowCounts
    moments: Moments
    sizes: Counter[int]  # For a mergeable model: each file's rows,
    digests: Counter[int]  # and their digest.
    suggestion: str
    has_mixed_units: bool
    survey: Survey | None


def _fit(
    source: Source, route: Route, labelling: Labels, steps: list[Step], plan: Plan, executor: Executor, log: Log
) -> Fitted:
    inputs, layout, preparation = source.inputs, source.layout, plan.preparation
    recipe = learned(steps, executor, source, drops_rows=preparation.missing == "drop")
    _require_distinct_features(inputs.name, recipe)
    summarise = _summariser(recipe, labelling, plan, route)
    counts, moments, sizes, digests, suggestion, has_mixed_units, survey = executor.fold(source, summarise)
    outcome = counts.outcome(source, labelling, recipe.origins, log, filled=recipe.fills)
    if (kept := len(set(recipe.origins) - set(layout.categories))) < len(layout.features):
        outcome = outcome._replace(notes=[*outcome.notes, f"the top {kept:,} of {len(layout.features):,} features"])
    gappy = PreparedRows(executor, source, recipe, with_gaps=True)
    if preparation.matrix is None and counts.rows == len(layout.features) > 2 and not preparation.has_steps:
        refuse_matrix(gappy)
    _tell_of_gaps(counts, gappy, recipe, plan, log)

    files = [CountedInput(inputs.table(at).name, rows, digests[at] % DIGEST_MODULUS) for at, rows in (+sizes).items()]
    read_spec = _read_spec(inputs, layout, preparation, minimal := recipe.minimal())
    spec = FitSpec(
        inputs.name,
        read_spec,
        minimal,
        plan.components,
        plan.thorough,
        files,
        weights_are=preparation.weights_are,
        rounding=rounding_in(source, recipe),
        has_one_unit=not has_mixed_units,
    )
    screen = None
    if preparation.matrix:
        model = fit_to_matrix(spec, gappy, counts.rows, preparation.matrix, log)
        outcome = outcome._replace(rows_read=model.rows, missing={}, notes=[*outcome.notes, "a matrix"])
    elif preparation.missing == "pairwise" and counts.incomplete:
        model = fit_to_pairs(spec, gappy, log)
    elif survey and plan.robust:
        model, screen, aside = fit_robustly(spec, survey, executor, source, recipe, route, log)
        outcome = outcome._replace(aside=aside)
    else:
        model = fit_model(spec, PreparedRows(executor, source, recipe), moments, route, log)
        model = surveyed(model, survey, route.memory, log) if survey else model
    outcome = outcome._replace(rows_used=model.rows, suggestion=suggestion)
    return Fitted(model, source, recipe, labelling, outcome, screen, survey)


def _route_and_source(
    inputs: Inputs, layout: Layout, labelling: Labels, steps: list[Step], plan: Plan, executor: Executor, log: Log
) -> tuple[Route, Source]:
    recipe, memory, missing = Recipe(layout.features, tuple(steps)), executor.memory, plan.preparation.missing
    widths, rows, count = recipe.widths, inputs.expected_rows, fixed_count(plan.components)
    route = route_for(
        plan.solver,
        widths[-1],
        count,
        rows,
        memory,
        needs_float64=plan.mergeable
        or (inputs.first.density < 1 and not all(table.stores_float32 for table in inputs)),
        rows_are_remote=executor.is_remote,
        density=1.0 if recipe.dense_width else inputs.first.density,
    )
    learns = any(step.learns for step in steps) or plan.components.scale_by == "range" or missing == "pairwise"
    if not route.keeps_scatter and plan.solver != "svd":
        reuse = Reuse.CONSTANTLY
    elif learns or plan.robust or plan.judges or plan.solver == "svd":
        reuse = Reuse.OFTEN
    else:  # They may still be wanted for small variances or limits.
        reuse = Reuse.ONCE if plan.writes_rows or plan.samples(labelling) else Reuse.PERHAPS
    refuse = missing == "error"
    feed = feed_for(inputs, layout, labelling, steps, refuse)
    source = Source(inputs, layout, memory, log, feed, reuse, refuse_missing=refuse, output_width=max(widths))
    if route.float32_products and not (steps or inputs.first.is_text or source.is_small):
        sample = next(source.first_blocks()).rows().values
        if isinstance(sample, np.ndarray) and sample.dtype == np.float32:
            route = route.judging_by(sample, count, rows, scaled=bool(plan.components.scaling))
    return route, source


def _summariser(recipe: Recipe, labelling: Labels, plan: Plan, route: Route) -> Callable[[Block], _FirstPass]:
    keys = column_keys(recipe.features) if plan.mergeable else None
    survey_of = (
        surveyor(recipe, route.memory, robust=plan.robust or plan.judges) if plan.thorough or plan.robust else None
    )
    is_raw = not (plan.preparation.has_steps or recipe.indicators)
    keeps_units = not (
        plan.preparation.transpose
        or any(step.mixes or step.by_cell or step.takes_logs or step.by_order for step in recipe.steps)
    )

    def summarise(block: Block) -> _FirstPass:
        block = prepared(recipe, block)
        rows, sizes, digests = block.rows(), Counter[int](), Counter[int]()
        if keys is not None:
            sizes[block.key.file] = len(rows.values)
            digests[block.key.file] = sum(digest_of(band, keys) for band in dense_bands(rows))
        summed = (
            rows_of(block.values, block.weights, slice(0)) if plan.robust else rows
        )  # A later pass sums up those that are kept.
        moments = route.moments_of(summed)
        is_first = block.key == Key(0, 0, 0)
        suggestion = suggested_step(rows.values) if is_raw and is_first else ""
        has_mixed_units = is_first and keeps_units and not has_one_unit(recipe.features, rows.values)
        survey = survey_of(block) if survey_of else None
        return _FirstPass(RowCounts.of(block, labelling), moments, sizes, digests, suggestion, has_mixed_units, survey)

    return summarise


def _tell_of_gaps(counts: RowCounts, table: PreparedRows, recipe: Recipe, plan: Plan, log: Log) -> None:
    rows, missing = counted(counts.incomplete, "row"), plan.preparation.missing
    counts.warn_of_estimates(log)
    if counts.incomplete and missing == "pairwise" and plan.writes_rows:
        log.warn(f"{rows} with gaps got empty scores; `transform --missing impute` scores them")
    if counts.incomplete and missing == "drop" and not plan.preparation.matrix:
        if 2 * counts.incomplete > counts.rows:
            table.require_most_rows()
        gaps = counts.gaps(recipe.origins)
        log.warn(f"{rows} of {counts.rows:,} left out of the fit, with empty scores, for missing cells in {gaps}")


def _completed(
    steps: list[Step], inputs: Inputs, layout: Layout, plan: Plan, executor: Executor, log: Log
) -> list[Step]:
    """With the steps that come after all others."""
    if steps and not layout.features:
        raise PcaError(f"{inputs.name}: steps are for numeric columns, and it has none", "leave them out")
    if layout.categories:
        from pcatool.workflow.data.categories import indicators_for

        steps = [*steps, indicators_for(inputs, layout, executor, log)]
    if Recipe(layout.features, tuple(steps)).widths[-1] > MOST_COLUMNS:
        raise too_many_columns(inputs.name)
    return with_gap_steps(steps, plan.preparation.missing, mergeable=plan.mergeable)


def _require_distinct_features(name: str, recipe: Recipe) -> None:
    for feature, count in Counter(recipe.features if recipe.steps else ()).most_common(1):
        if count > 1:
            raise PcaError(
                f"{name}: two features would be called {quoted(feature)}", "rename that column, or take lags only once"
            )


def score(fitted: Fitted, plan: Plan, scoring: Scoring, executor: Executor, sink: Sink, log: Log) -> Outcome:
    """The pass over the fitted rows, if the plan has a use for it."""
    model, source, recipe, labelling, outcome, screen, survey = fitted
    sampler = judge = None
    if plan.samples(labelling):
        if plan.judges:
            from pcatool.compute.outliers.limits import judge_of_fitted
            from pcatool.workflow.jobs.own_rows import judge_by_screening

            if survey and not plan.robust:
                judge = judge_by_screening(model, survey, source, recipe, executor, Monitoring())
            else:
                judge = judge_of_fitted(model, screen, Monitoring())
        sampler = ChartSampler(model, source, labelling.columns, plan.color_by, model.rows, judge=judge)
    if not (plan.writes_rows or sampler):
        return outcome
    return outcome._replace(
        sample=project(Pass(executor, source, labelling, sink, log), model, recipe, scoring, sampler)[1]
    )


def _read_spec(inputs: Inputs, layout: Layout, preparation: Preparation, recipe: Recipe) -> ReadSpec:
    table, stored, reading = inputs.first, layout.as_stored or layout, inputs.reading
    # The unused entries of list columns are named, so that the model knows how long the lists were.
    unused = set(layout.features) - set(recipe.inputs) if table.vector_widths else set()
    entries = (entry for column in table.vector_widths for entry in table.entries(column) if entry in unused)
    return ReadSpec(
        (*stored.others, *(Column(entry, "ignored", Reason.NOT_TOP) for entry in entries)),
        tuple(reading.na_values),
        preparation.missing,
        layout.weights,
        preparation.transpose,
        stored.notation,
        reading.ignore_suffix,
        sample_column=stored.sample_column,
        alleles=tuple(table.alleles[name] for name in recipe.inputs) if table.alleles else (),
    )
