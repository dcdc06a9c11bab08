"""Fitting a model to the inputs."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from pcatool.compute.decomposing import Resources, fit_model
from pcatool.compute.merge_state import DIGEST_MODULUS, CountedInput, column_keys, digest_of, history_of
from pcatool.compute.model import Intake, Model
from pcatool.compute.moments import Moments, moments_of, single_products_pay
from pcatool.compute.monitoring.calibration import calibrate, worth_calibrating
from pcatool.compute.recipe import Steps
from pcatool.compute.rows import joined
from pcatool.compute.solvers.auto import one_pass_pays
from pcatool.io.columns.layout import Layout
from pcatool.io.names import is_default_name
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.inputs import Inputs
from pcatool.io.stream.source import Source
from pcatool.io.table import Table
from pcatool.records import Column, Log
from pcatool.report.outcome import Account
from pcatool.report.row_sample import Portrait
from pcatool.settings import Components, Preparation, Scoring, SolverName
from pcatool.wording import counted, listed
from pcatool.workflow.applying import Pass, project
from pcatool.workflow.counting import Census
from pcatool.workflow.executor import Executor
from pcatool.workflow.labelling import Labelling
from pcatool.workflow.opening import table_to_learn_from
from pcatool.workflow.passes import SourcePasses
from pcatool.workflow.preparing import Adjustment, adjustment_for
from pcatool.workflow.request import Request
from pcatool.workflow.sampling import Painter, require_label
from pcatool.workflow.sinks import Sink

Paint = Literal["always", "if labelled", "never"]


class Plan(NamedTuple):
    components: Components
    preparation: Preparation
    solver: SolverName = "auto"
    mergeable: bool = False
    thorough: bool = True  # The model will be saved or reported on, so it needs its limits and advice.
    writes_rows: bool = False
    paint: Paint = "never"
    color_by: str | None = None

    def paints(self, labelling: Labelling) -> bool:
        return self.paint == "always" or (self.paint == "if labelled" and bool(labelling.columns))


class Fitted(NamedTuple):
    model: Model
    source: Source
    adjustment: Adjustment
    labelling: Labelling
    account: Account


@dataclass(frozen=True)
class _FirstPass:
    census: Census
    moments: Moments
    is_single: bool
    digests: dict[int, tuple[int, int]]  # Row count and digest, by file.

    def merge(self, other: "_FirstPass") -> "_FirstPass":
        digests = dict(self.digests)
        for file, (rows, digest) in other.digests.items():
            rows_before, digest_before = digests.get(file, (0, 0))
            digests[file] = rows_before + rows, (digest_before + digest) % DIGEST_MODULUS
        return _FirstPass(
            self.census.merge(other.census),
            self.moments.merge(other.moments),
            self.is_single or other.is_single,
            digests,
        )


def fit(request: Request, plan: Plan, executor: Executor, log: Log) -> Fitted:
    with table_to_learn_from(request, plan.preparation, executor, log) as (inputs, layout):
        return _fit(request, inputs, layout, plan, executor, log)


def _fit(request: Request, inputs: Inputs, layout: Layout, plan: Plan, executor: Executor, log: Log) -> Fitted:
    preparation = plan.preparation
    steps = Steps(layout.features, preparation.normalize, preparation.log)
    source = Source(inputs, layout, executor.memory, steps, refuse_missing=preparation.missing == "error")
    labelling = Labelling(layout, request.metadata)
    require_label(plan.color_by, labelling.columns)
    if plan.mergeable and (empty := [name for name in layout.empty if not is_default_name(name)]):
        log.warn(f"no value at all in {listed(empty)}, so this model will merge only with others that lack the same")

    width = min(len(layout.features), preparation.top_features or len(layout.features))
    full = one_pass_pays(plan.solver, width, source.expected_rows, executor.memory)
    needs_survey = preparation.missing in ("mean", "impute") or width < len(layout.features)
    _keep_blocks(source, plan.solver, full, replayed=plan.writes_rows or plan.paints(labelling) or needs_survey)
    adjustment = Adjustment(steps)
    if needs_survey:
        adjustment, _ = adjustment_for(executor, source, steps, preparation.missing, width)
        steps = adjustment.steps

    single = full and single_products_pay(width) and not plan.mergeable
    keys = column_keys(steps.features) if plan.mergeable else None

    def summarise(block: Block) -> _FirstPass:
        narrow = adjustment.narrowed(block)
        rows = adjustment.filled(narrow).rows()
        return _FirstPass(
            Census.of(narrow, labelling),
            moments_of(rows, full=full, single=single),
            rows.values.dtype == np.float32,
            {} if keys is None else {block.key.file: (len(rows.values), digest_of(rows, keys))},
        )

    first = executor.fold(source, summarise, _FirstPass.merge)
    account = first.census.account(source, labelling, steps.features, log, filled=adjustment.imputer is not None)
    if adjustment.kept is not None:
        account = account._replace(notes=[*account.notes, f"the top {width:,} of {len(layout.features):,} features"])
    if first.census.incomplete and preparation.missing == "drop":
        _warn_of_gaps(first.census, inputs, steps, log)
    passes = SourcePasses(executor, source, adjustment)
    resources = Resources(
        plan.solver,
        executor.memory,
        single_input=first.is_single,
        single_products=single and first.is_single,
        rows_are_remote=executor.is_remote,
        thorough=plan.thorough,
    )
    model = fit_model(inputs.name, passes, first.moments, steps.minimal(), plan.components, resources, log)

    stored = getattr(inputs.first, "stored", layout)
    intake = Intake(
        (*stored.others, *_unused_entries(inputs.first, layout, steps)),
        tuple(request.reading.na_values),
        preparation.missing,
        layout.weights,
        preparation.transpose,
        stored.notation,
        request.reading.ignore_suffix,
    )
    model = replace(model, intake=intake, imputer=adjustment.imputer)
    if plan.mergeable:
        files = [CountedInput(inputs.table(file).name, *digest) for file, digest in first.digests.items() if digest[0]]
        model = replace(model, history=history_of(passes, first.moments, files, executor.memory))
    if plan.thorough and worth_calibrating(model.rows, width, model.k, executor.memory):
        model = replace(model, calibration=calibrate(model, joined(passes.blocks()), executor.memory))
    return Fitted(model, source, adjustment, labelling, account._replace(rows_used=model.rows))


def score(fitted: Fitted, plan: Plan, scoring: Scoring, executor: Executor, sink: Sink, log: Log) -> Portrait | None:
    """The pass over the fitted rows, if the plan has a use for it."""
    model, source, adjustment, labelling, _ = fitted
    painter = Painter(model, source, labelling.columns, plan.color_by, model.rows) if plan.paints(labelling) else None
    if not (plan.writes_rows or painter):
        return None
    tally = project(Pass(executor, source, labelling, sink, log), model, adjustment, scoring, painter)
    return painter.portrait(tally.sketch) if painter and tally.sketch else None


def _unused_entries(table: Table, layout: Layout, steps: Steps) -> list[Column]:
    """Those of list columns, so that the model knows how long the lists were."""
    unused = set(layout.features) - set(steps.minimal().inputs) if table.vector_widths else set()
    entries = (entry for column in table.vector_widths for entry in table.entries(column))
    return [Column(entry, "ignored", "not among the top features") for entry in entries if entry in unused]


def _keep_blocks(source: Source, solver: SolverName, one_pass: bool, *, replayed: bool) -> None:
    """A tall table's blocks are used once more at most; a wide one's are used again and again."""
    if not one_pass and solver != "svd":
        source.keep_blocks(1 / 2, surely_needed=True)
    elif replayed or not one_pass:
        source.keep_blocks(1 / 8, surely_needed=True)
    else:  # Only small variances or calibration could still ask for them.
        source.keep_blocks(1 / 32, surely_needed=False)


def _warn_of_gaps(census: Census, inputs: Inputs, steps: Steps, log: Log) -> None:
    census.require_most_rows(inputs, steps.features)
    log.warn(
        f"{counted(census.incomplete, 'row')} of {census.rows:,} left out of the fit, with empty scores, "
        f"for missing cells in {census.gaps(steps.features)}"
    )
