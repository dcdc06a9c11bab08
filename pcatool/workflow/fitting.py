"""Fitting a model to the inputs."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from pcatool.compute.choosing import fixed_count
from pcatool.compute.decomposing import Question, fit_model
from pcatool.compute.merge_state import DIGEST_MODULUS, CountedInput, column_keys, digest_of
from pcatool.compute.model import Intake, Model
from pcatool.compute.moments import Moments
from pcatool.compute.monitoring.robust import Screen
from pcatool.compute.recipe import Recipe
from pcatool.compute.solvers.route import Route, route_for
from pcatool.compute.sparse import dense_bands, rows_of
from pcatool.compute.steps.parsing import steps_for
from pcatool.compute.steps.step import Step
from pcatool.compute.suggesting import suggested_step
from pcatool.errors import PcaError
from pcatool.io.columns.layout import Layout
from pcatool.io.names import is_default_name
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.inputs import Inputs
from pcatool.io.stream.source import Source
from pcatool.io.stream.store import Reuse
from pcatool.io.table import MOST_COLUMNS, Key, too_many_columns
from pcatool.records import Column, Log, Reason
from pcatool.report.outcome import Outcome
from pcatool.settings import Components, Monitoring, Preparation, Scoring, SolverName
from pcatool.wording import counted, listed, quoted
from pcatool.workflow.applying import Pass, project
from pcatool.workflow.counting import RowCounts
from pcatool.workflow.executor import Executor
from pcatool.workflow.labelling import Labelling
from pcatool.workflow.matrices import fit_to_matrix, fit_to_pairs, refuse_matrix
from pcatool.workflow.opening import table_to_learn_from
from pcatool.workflow.preparing import PreparedRows, feed_for, learned, prepared
from pcatool.workflow.request import Request
from pcatool.workflow.sampling import Sampler, require_label
from pcatool.workflow.screening import Survey, fit_robustly, require_screenable, surveyed, surveyor
from pcatool.workflow.sinks import Sink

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

    def samples(self, labelling: Labelling) -> bool:
        is_wanted = self.sampling == "always" or (self.sampling == "if labelled" and bool(labelling.columns))
        return is_wanted and not self.preparation.matrix


class Fitted(NamedTuple):
    model: Model
    source: Source
    recipe: Recipe  # For the source's blocks, which hold columns that the model's own need not read.
    labelling: Labelling
    outcome: Outcome
    screen: Screen | None = None  # Tells the rows that a robust fit set aside.
    survey: Survey | None = None


def fit(request: Request, plan: Plan, executor: Executor, log: Log) -> Fitted:
    if plan.robust:
        require_screenable(plan.preparation, mergeable=plan.mergeable)
    steps = steps_for(plan.preparation, mergeable=plan.mergeable)
    labels = [label for step in steps for label in step.labels]
    with table_to_learn_from(request, plan.preparation, executor, log, labels=labels) as (inputs, layout):
        labelling = Labelling(layout, request.metadata)
        require_label(plan.color_by, labelling.columns)
        return _fit(inputs, layout, labelling, steps, plan, executor, log)


class _FirstPass(NamedTuple):
    counts: RowCounts
    moments: Moments
    sizes: Counter[int]  # For a mergeable model: each file's rows,
    digests: Counter[int]  # and their digest.
    suggestion: str
    survey: Survey | None


def _fit(
    inputs: Inputs, layout: Layout, labelling: Labelling, steps: list[Step], plan: Plan, executor: Executor, log: Log
) -> Fitted:
    if plan.mergeable and (empty := [name for name in layout.empty if not is_default_name(name)]):
        log.warn(f"no value at all in {listed(empty)}, so this model will merge only with others that lack the same")
    preparation, steps = plan.preparation, _completed(steps, inputs, layout, plan.preparation, executor, log)
    route, source = _route_and_source(inputs, layout, labelling, steps, plan, executor, log)
    recipe = learned(steps, executor, source)
    summarise = _summariser(recipe, labelling, plan, route)
    counts, moments, sizes, digests, suggestion, survey = executor.fold(source, summarise)
    outcome = counts.outcome(source, labelling, recipe.origins, log, filled=recipe.fills)
    if (kept := len(set(recipe.origins) - set(layout.categories))) < len(layout.features):
        outcome = outcome._replace(notes=[*outcome.notes, f"the top {kept:,} of {len(layout.features):,} features"])
    gappy = PreparedRows(executor, source, recipe, with_gaps=True)
    if preparation.matrix is None and counts.rows == len(layout.features) > 2 and not preparation.has_steps:
        refuse_matrix(gappy)
    _tell_of_gaps(counts, inputs, recipe, plan, log)

    files = [CountedInput(inputs.table(at).name, rows, digests[at] % DIGEST_MODULUS) for at, rows in (+sizes).items()]
    intake = _intake(inputs, layout, preparation, minimal := recipe.minimal())
    question, screen = Question(inputs.name, intake, minimal, plan.components, plan.thorough, files), None
    if preparation.matrix:
        model = fit_to_matrix(question, gappy, counts.rows, preparation.matrix, log)
        outcome = outcome._replace(rows_read=model.rows, missing={}, notes=[*outcome.notes, "a matrix"])
    elif preparation.missing == "pairwise" and counts.incomplete:
        model = fit_to_pairs(question, gappy, log)
    elif survey and plan.robust:
        model, screen, aside = fit_robustly(question, survey, executor, source, recipe, route, log)
        outcome = outcome._replace(aside=aside)
    else:
        model = fit_model(question, PreparedRows(executor, source, recipe), moments, route, log)
        model = surveyed(model, survey, route.memory, log) if survey else model
    outcome = outcome._replace(rows_used=model.rows, suggestion=suggestion)
    return Fitted(model, source, recipe, labelling, outcome, screen, survey)


def _route_and_source(
    inputs: Inputs, layout: Layout, labelling: Labelling, steps: list[Step], plan: Plan, executor: Executor, log: Log
) -> tuple[Route, Source]:
    recipe, memory, missing = Recipe(layout.features, tuple(steps)), executor.memory, plan.preparation.missing
    widths, rows, count = recipe.widths, inputs.expected_rows, fixed_count(plan.components)
    route = route_for(
        plan.solver,
        widths[-1],
        count,
        rows,
        memory,
        needs_doubles=plan.mergeable or (inputs.first.density < 1 and not all(table.has_singles for table in inputs)),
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
    if route.single_products and not (steps or inputs.first.is_text or source.is_small):
        sample = next(source.first_blocks()).rows().values
        if isinstance(sample, np.ndarray) and sample.dtype == np.float32:
            route = route.judging_by(sample, count, rows, scaled=bool(plan.components.scaling))
    return route, source


def _summariser(recipe: Recipe, labelling: Labelling, plan: Plan, route: Route) -> Callable[[Block], _FirstPass]:
    keys = column_keys(recipe.features) if plan.mergeable else None
    survey_of = (
        surveyor(recipe, route.memory, robust=plan.robust or plan.judges) if plan.thorough or plan.robust else None
    )
    is_raw = not (plan.preparation.has_steps or recipe.indicators)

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
        suggestion = suggested_step(rows.values) if is_raw and block.key == Key(0, 0, 0) else ""
        survey = survey_of(block) if survey_of else None
        return _FirstPass(RowCounts.of(block, labelling), moments, sizes, digests, suggestion, survey)

    return summarise


def _tell_of_gaps(counts: RowCounts, inputs: Inputs, recipe: Recipe, plan: Plan, log: Log) -> None:
    rows, missing = counted(counts.incomplete, "row"), plan.preparation.missing
    if counts.incomplete and missing == "pairwise" and plan.writes_rows:
        log.warn(f"{rows} with gaps got empty scores; `transform --missing impute` scores them")
    if counts.incomplete and missing == "drop" and not plan.preparation.matrix:
        counts.require_most_rows(inputs, recipe.origins)
        gaps = counts.gaps(recipe.origins)
        log.warn(f"{rows} of {counts.rows:,} left out of the fit, with empty scores, for missing cells in {gaps}")


def _completed(
    steps: list[Step], inputs: Inputs, layout: Layout, preparation: Preparation, executor: Executor, log: Log
) -> list[Step]:
    """With the steps that come after all others."""
    if steps and not layout.features:
        raise PcaError(f"{inputs.name}: steps are for numeric columns, and it has none", "leave them out")
    if layout.categories:
        from pcatool.workflow.grouping import indicators_for

        steps = [*steps, indicators_for(inputs, layout, executor, log)]
    names = Recipe(layout.features, tuple(steps)).features
    if len(names) > MOST_COLUMNS:
        raise too_many_columns(inputs.name)
    for name, count in Counter(names if steps else ()).most_common(1):
        if count > 1:
            raise PcaError(f"{inputs.name}: two features would be called {quoted(name)}", "rename that column")
    if preparation.missing in ("mean", "impute"):
        from pcatool.compute.steps.imputing import Fill

        steps = [*steps, Fill(means_only=preparation.missing == "mean")]
    return steps


def score(fitted: Fitted, plan: Plan, scoring: Scoring, executor: Executor, sink: Sink, log: Log) -> Outcome:
    """The pass over the fitted rows, if the plan has a use for it."""
    model, source, recipe, labelling, outcome, screen, survey = fitted
    sampler = judge = None
    if plan.samples(labelling):
        if plan.judges:
            from pcatool.compute.monitoring.limits import judge_of_fitted
            from pcatool.workflow.recognising import judge_by_screening

            if survey and not plan.robust:
                judge = judge_by_screening(model, survey, source, recipe, executor, Monitoring())
            else:
                judge = judge_of_fitted(model, screen, Monitoring())
        sampler = Sampler(model, source, labelling.columns, plan.color_by, model.rows, judge=judge)
    if not (plan.writes_rows or sampler):
        return outcome
    return outcome._replace(
        sample=project(Pass(executor, source, labelling, sink, log), model, recipe, scoring, sampler)[1]
    )


def _intake(inputs: Inputs, layout: Layout, preparation: Preparation, recipe: Recipe) -> Intake:
    table, stored, reading = inputs.first, layout.as_stored or layout, inputs.reading
    # The unused entries of list columns are named, so that the model knows how long the lists were.
    unused = set(layout.features) - set(recipe.inputs) if table.vector_widths else set()
    entries = (entry for column in table.vector_widths for entry in table.entries(column) if entry in unused)
    return Intake(
        (*stored.others, *(Column(entry, "ignored", Reason.NOT_TOP) for entry in entries)),
        tuple(reading.na_values),
        preparation.missing,
        layout.weights,
        preparation.transpose,
        stored.notation,
        reading.ignore_suffix,
    )
