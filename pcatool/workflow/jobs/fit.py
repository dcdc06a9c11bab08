"""Fitting a model to a dataset."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcatool.compute.advice import has_one_unit, has_samples_in_columns, suggested_step, warn_of_units
from pcatool.compute.component_count import DEFAULT_K
from pcatool.compute.interpret import aligned
from pcatool.compute.merge_state import DIGEST_MODULUS, CountedInput, column_keys, digest_of
from pcatool.compute.model import Model
from pcatool.compute.moments import Moments
from pcatool.compute.outliers.learn import Reference, monitor_learner, reference_of
from pcatool.compute.outliers.monitor import Monitor
from pcatool.compute.outliers.screen import sample_size
from pcatool.compute.sample import Sample
from pcatool.compute.scatter import Scatter
from pcatool.compute.solve import solve
from pcatool.compute.solvers.route import Route
from pcatool.compute.sparse import dense_bands
from pcatool.errors import Cure
from pcatool.io import arrays
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.store import Reuse
from pcatool.io.table import Key
from pcatool.records import Log
from pcatool.report.outcome import MOST_NAMED, Outcome, SetAside
from pcatool.settings import Components, Preparation, SolverName, require
from pcatool.wording import argument, counted
from pcatool.workflow.data.dataset import Dataset
from pcatool.workflow.data.given_matrix import has_unit_diagonal, matrix_in, refuse_matrix
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts
from pcatool.workflow.data.summarise import route_of, scatter_of_matrix, scatter_of_pairs
from pcatool.workflow.data.table_dataset import TableDataset
from pcatool.workflow.data.tables import Needs, dataset_to_fit
from pcatool.workflow.jobs.quantiles import MOST_QUANTILES, cut_points_of
from pcatool.workflow.run.executor import Executor


class FitPlan(NamedTuple):
    components: Components
    preparation: Preparation
    solver: SolverName = "auto"
    mergeable: bool = False
    robust: bool = False
    monitors: bool = True  # The model will be saved or reported on, so it needs its limits and advice.
    writes_rows: bool = False
    draws_rows: bool = False
    follows_time: bool = False  # Whether the rows must be a series, even if no step needs that.
    by: str | None = None
    advises: bool = True  # Whether anyone will hear what the first rows suggest.
    suggests_k: bool = False
    align_to: Model | None = None
    quantiles: int | None = None

    def check(self) -> None:
        is_standardised = any(text.startswith("standardize") for text in self.preparation.chain)
        require(
            not (is_standardised and self.components.center is False),
            "--no-center cannot go with --step standardize, which centres",
            "--scale in its place only divides",
        )
        require(not (self.components.orient and self.align_to), "--orient cannot go with --align-to", "give one")
        if self.quantiles is not None:
            require(self.quantiles in range(2, MOST_QUANTILES + 1), f"--quantiles must be from 2 to {MOST_QUANTILES}")
            others = self.by or self.mergeable or self.preparation.matrix
            require(not others, "--quantiles cannot go with --by, --mergeable or --matrix")
        if self.by is not None:
            require(self.by, "--by needs the name of a label")
            require(not (self.mergeable or self.preparation.matrix), "--by cannot go with --mergeable or --matrix")
            hint = "the whole table's estimates would not suit each group; fill the cells first, with `pcatool impute`"
            missing = self.preparation.missing
            require(missing not in ("mean", "impute"), f"--by cannot go with --missing {missing}", hint)
        if not self.robust:
            return
        reason = "which rows are wild depends on all the rows, so parts fitted apart would not add up exactly"
        require(not self.mergeable, "--mergeable cannot go with --robust", reason)
        require(not self.preparation.matrix, "--matrix has no rows to screen")
        cure = Cure("to estimate the cells", missing="impute")
        require(
            self.preparation.missing != "pairwise", "the search for wild rows cannot go with --missing pairwise", cure
        )


class Fitted(NamedTuple):
    dataset: Dataset  # After the steps. It may hold columns that the model's own recipe need not read.
    model: Model
    outcome: Outcome
    learner: Callable[[], Monitor] | None  # If the plan `monitors`. It holds a sample of the rows.

    def learn_monitor(self) -> Monitor:
        assert self.learner is not None
        return self.learner()


class _FirstPass(NamedTuple):
    counts: RowCounts
    moments: Moments
    aside: SetAside | None
    sizes: Counter[int]  # For a mergeable model: each file's rows,
    digests: Counter[int]  # and their digest.
    suggestion: str
    has_mixed_units: bool
    sample: Sample | None


@contextmanager
def opened_for(request: Request, plan: FitPlan, executor: Executor, log: Log) -> Iterator[TableDataset]:
    plan.check()
    needs = Needs(plan.mergeable, plan.monitors, plan.follows_time, plan.by)
    with dataset_to_fit(request, plan.preparation, executor, log, needs) as dataset:
        yield dataset


def fit(table: Dataset, plan: FitPlan, log: Log) -> Fitted:
    route = route_of(table, plan.components, plan.solver, exact_sums=plan.mergeable)
    table.keep(_reuse(table, route, plan))
    dataset = table.learned(drops_rows=plan.preparation.missing == "drop")
    reference = _screened_reference(dataset, plan.components) if plan.robust else None
    kept = dataset.without(reference.screen.rejects) if reference and reference.screen else dataset
    first = kept.stream().map(_summariser(dataset, plan, route)).fold()
    outcome = _checked_outcome(dataset, first.counts, plan, log)

    spec = dataset.fit_spec(plan.components)
    spec = spec._replace(
        counts_signal=plan.monitors or plan.suggests_k, set_aside=first.aside.total if first.aside else None
    )
    if plan.preparation.missing in ("mean", "impute", "pairwise"):
        gaps = np.sum(first.counts.missing) / (max(first.moments.rows, outcome.rows_read) * len(dataset.features))
        spec = spec._replace(measured_share=float(1 - gaps) ** 2)  # A covariance needs both its cells.
    if rows := plan.preparation.matrix:
        matrix = matrix_in(dataset.with_gaps(), first.counts.rows)
        components = replace(spec.components, scale=True) if has_unit_diagonal(matrix) else spec.components
        spec = spec._replace(components=components, read_spec=spec.read_spec._replace(matrix=True))
        scatter = scatter_of_matrix(dataset, components, matrix, rows, log)
        outcome = outcome._replace(rows_read=rows, missing={}, notes=[*outcome.notes, "a matrix"])
    elif plan.preparation.missing == "pairwise" and first.counts.incomplete:
        scatter = scatter_of_pairs(dataset, plan.components, log)
    else:
        scatter = Scatter(first.moments, route, kept, counted=_counted_inputs(dataset, first))

    solution = solve(scatter, spec, log)
    model, turns = aligned(solution.model, plan.align_to)
    if plan.quantiles:
        model = replace(model, cut_points=cut_points_of(dataset, model, plan.quantiles, log))
    if plan.advises:
        warn_of_units(model, plan.components, log, has_one_unit=not first.has_mixed_units)
    outcome = outcome._replace(rows_used=model.rows, suggestion=first.suggestion, aside=first.aside, turns=turns)
    learner = None
    if plan.monitors:
        sample = first.sample if scatter.root is None else None
        mostly_missing = 2 * first.counts.mostly_estimated.total > first.counts.rows
        columns = dataset.raw_columns(model.recipe)._replace(mostly_missing=mostly_missing)
        learner = monitor_learner(solution, reference or sample, columns)
    return Fitted(dataset, model, outcome, learner)


def _reuse(table: Dataset, route: Route, plan: FitPlan) -> Reuse:
    if plan.solver == "svd":
        return Reuse.OFTEN
    if not route.keeps_scatter:
        return Reuse.CONSTANTLY
    needs_stats = plan.components.scale_by == "range" or plan.preparation.missing == "pairwise"
    if needs_stats or plan.robust or plan.by or any(step.learns for step in table.planned):
        return Reuse.OFTEN
    if plan.writes_rows or plan.draws_rows or plan.quantiles:
        return Reuse.ONCE
    return Reuse.PERHAPS  # For small variances or limits.


def _screened_reference(dataset: Dataset, components: Components) -> Reference:
    draw = dataset.sampler(sample_size(len(dataset.features), dataset.memory))
    sample, rows = dataset.stream().map(lambda block: (draw(block), len(block.rows().values))).fold()
    # The rules for k need a model. The screen's third distance watches whichever axes they would add.
    return reference_of(sample, rows, components.count or DEFAULT_K, scaled=bool(components.scaling))


def _summariser(dataset: Dataset, plan: FitPlan, route: Route) -> Callable[[Block], _FirstPass]:
    recipe, labels, robust = dataset.recipe, dataset.labels, plan.robust
    keys = column_keys(recipe.features) if plan.mergeable else None
    draw = dataset.sampler(sample_size(len(recipe.features), dataset.memory)) if plan.monitors and not robust else None
    is_raw = not (plan.preparation.has_steps or recipe.indicators)
    columns = dataset.column_names if is_raw and not dataset.is_transposed else ()
    years = dataset.guessed_years
    changes_units = any(step.mixes or step.by_cell or step.takes_logs or step.by_order for step in recipe.steps)
    may_mix_units = not (changes_units or dataset.is_transposed or plan.components.scaling)

    def summarise(block: Block) -> _FirstPass:
        rows, is_first = block.rows(), plan.advises and block.key == Key(0, 0, 0)
        sizes, digests = Counter[int](), Counter[int]()
        if keys is not None:
            sizes[block.key.file] = len(rows.values)
            digests[block.key.file] = sum(digest_of(band, keys) for band in dense_bands(rows))
        return _FirstPass(
            counts=RowCounts.of(block, labels),
            moments=route.moments_of(rows),
            aside=_set_aside_in(block) if robust else None,
            sizes=sizes,
            digests=digests,
            suggestion=_suggestion(block, columns, recipe.features, years) if is_raw and is_first else "",
            has_mixed_units=is_first and may_mix_units and not has_one_unit(recipe.features, rows.values),
            sample=draw(block) if draw else None,
        )

    return summarise


def _suggestion(block: Block, columns: Sequence[str], features: Sequence[str], years: Sequence[str]) -> str:
    names = block.row_origin.names
    row_names = [] if names is None else [name or "" for name in arrays.as_texts(names[:5]).to_pylist()]
    if columns and has_samples_in_columns(columns, features, row_names):
        return "the samples seem to be in columns: add --transpose"
    if years:
        return f"{years[0]} is analysed as a measurement; if it only dates the rows, add --label {argument(years[0])}"
    return suggested_step(block.rows().values)


def _set_aside_in(block: Block) -> SetAside:
    wild = np.flatnonzero(False if block.set_aside is None else block.set_aside)
    first, naming = wild[:MOST_NAMED], block.row_origin.names
    names = [] if naming is None else arrays.as_texts(arrays.take(naming, first)).to_pylist()
    return SetAside(len(block.values), len(wild), (first + 1).tolist(), names)


def _counted_inputs(dataset: Dataset, first: _FirstPass) -> list[CountedInput]:
    return [
        CountedInput(dataset.name_of_input(number), rows, first.digests[number] % DIGEST_MODULUS)
        for number, rows in first.sizes.items()
        if rows
    ]


def _checked_outcome(dataset: Dataset, counts: RowCounts, plan: FitPlan, log: Log) -> Outcome:
    """What was read. It refuses a table that is a matrix, or that has lost most of its rows."""
    recipe, preparation = dataset.recipe, plan.preparation
    outcome, width = counts.outcome(dataset, log), len(recipe.inputs)
    if recipe.steps and (kept := len(set(recipe.origins) & set(recipe.inputs))) < width:
        outcome = outcome._replace(notes=[*outcome.notes, f"the top {kept:,} of {width:,} features"])
    if preparation.matrix is None and counts.rows == width > 2 and not preparation.has_steps:
        refuse_matrix(dataset.with_gaps())
    counts.warn_of_estimates(log, dataset.noun)
    rows = counted(counts.incomplete, dataset.noun)
    if counts.incomplete and preparation.missing == "pairwise" and plan.writes_rows:
        log.warn(f"{rows} with gaps got empty scores; `transform --missing impute` scores them")
    if counts.incomplete and preparation.missing == "drop" and not preparation.matrix:
        if 2 * counts.incomplete > counts.rows:
            dataset.require_most_rows()
        gaps = counts.gaps(recipe.origins)
        cure = Cure("to estimate the cells", missing="impute") if 10 * counts.incomplete > counts.rows else None
        lost = f"{rows} of {counts.rows:,} left out of the fit, with empty scores, for missing cells in {gaps}"
        log.warn(lost, None if plan.by or plan.mergeable else cure)
    return outcome
