"""The pass that judges each row."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.model import Fingerprint, Model
from pcatool.compute.outliers.distances import Judge, Runs, Verdicts, blamed_names
from pcatool.compute.outliers.fingerprint import Fingerprinter
from pcatool.compute.outliers.limits import judge_of_fitted
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.output.frames import Frame
from pcatool.io.stream.blocks import Block
from pcatool.records import Log
from pcatool.report.outcome import Alarms
from pcatool.settings import Monitoring
from pcatool.wording import counted
from pcatool.workflow.data.dataset import prepared
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts, by_name
from pcatool.workflow.data.tables import source_for_model
from pcatool.workflow.data.unfit_samples import unfit_samples_gathered
from pcatool.workflow.jobs import fit as fitting
from pcatool.workflow.jobs.own_rows import judge_for, unfilled
from pcatool.workflow.jobs.robust import fingerprint_of
from pcatool.workflow.jobs.transform import Pass
from pcatool.workflow.outputs.sinks import Sink
from pcatool.workflow.run.executor import Executor
from pcatool.workflow.run.ordered import InOrder


@dataclass(frozen=True, kw_only=True)
class _Judged(Block):
    """With verdicts in place of its values."""

    verdicts: Verdicts
    counts: RowCounts
    fingerprint: Fingerprint | None


def find_outliers(
    request: Request,
    model: Model,
    monitoring: Monitoring,
    executor: Executor,
    sink: Sink,
    log: Log,
    *,
    only_flagged: bool = False,
) -> Alarms:
    # A column that is lost must not pass for a quiet night, unless the user has said how to fill it.
    may_lack = monitoring.missing in ("mean", "impute")
    with source_for_model(request, model, executor, log, monitoring.policy, may_lack=may_lack) as source:
        labelling = Labels(source.layout, request.metadata)
        judge = judge_for(model, source, labelling, executor, monitoring)
        if judge.model is not model:  # Its estimates of missing cells are not the saved model's.
            source = unfilled(
                source, labelling, model, executor.memory, log, refuse_missing=monitoring.missing == "error"
            )
        work = Pass(executor, source, labelling, sink, log)
        with unfit_samples_gathered(source, labelling, executor):
            return _judge_rows(work, judge, monitoring, only_flagged)


def screen_table(
    request: Request,
    plan: fitting.Plan,
    monitoring: Monitoring,
    executor: Executor,
    sink: Sink,
    log: Log,
    *,
    only_flagged: bool = False,
) -> Alarms:
    """Judge a table's rows by a robust fit to themselves."""
    fitted = fitting.fit(request, plan._replace(robust=True, writes_rows=True), executor, log)
    judge = judge_of_fitted(fitted.model, fitted.screen, monitoring)
    work = Pass(executor, fitted.source, fitted.labelling, sink, log)
    alarms = _judge_rows(work, judge, monitoring, only_flagged, fitted.recipe)
    return alarms._replace(outcome=alarms.outcome._replace(notes=fitted.outcome.notes))


def _judge_rows(
    work: Pass, judge: Judge, monitoring: Monitoring, only_flagged: bool, own_recipe: Recipe | None = None
) -> Alarms:
    executor, source, labelling, sink, log = work
    model, limits = judge.model, judge.limits
    recipe, columns = own_recipe or model.recipe_for(monitoring.policy), blamed_names(model.recipe)
    adds_row_numbers = only_flagged and not labelling.columns
    results = [*["row"] * adds_row_numbers, "t2", "q", "outlier", "blame", *["hawkins"] * (model.quiet is not None)]
    names = labelling.names_beside(results, log)
    first_names, later_names = (arrays.texts_of([mark + name for name in columns]) for mark in ("", ";"))
    # Where the fitted rows could not be recognised beforehand, they still are at the end.
    fingerprinter = Fingerprinter(recipe) if model.fingerprint and limits.kind != "screening" else None
    runs = Runs(monitoring.persist) if adds_row_numbers or monitoring.persist > 1 else None

    def judged(block: Block) -> _Judged:
        block = prepared(recipe, block)
        return _Judged(
            *(block.key, np.empty(0), block.labels, None, None, block.row_origin, block.inspection),
            verdicts=judge.verdicts(block.values, block.estimated),
            counts=RowCounts.of(block, labelling),
            fingerprint=fingerprint_of(block, fingerprinter) if fingerprinter else None,
        )

    def produce(block: Block) -> tuple[Frame, tuple[RowCounts, Fingerprint | None, int, int, Array]]:
        block = block if isinstance(block, _Judged) else judged(block)
        statistics, outlier, blamed = block.verdicts
        labels = labelling.of(block)
        if runs:
            numbers, outlier = runs.advance(outlier)
            labels = [arrays.from_numpy(numbers)] if adds_row_numbers else labels
        counts = (
            block.counts,
            block.fingerprint,
            int(np.count_nonzero(~np.isnan(statistics[:, 0]))),
            int(np.count_nonzero(outlier)),
            np.bincount(blamed[outlier, 0] + 1, minlength=len(columns) + 1)[1:],
        )
        if only_flagged:
            labels = [arrays.take(label, np.flatnonzero(outlier)) for label in labels]
            statistics, blamed, outlier = statistics[outlier], blamed[outlier], outlier[outlier]
        blame = [arrays.take(later_names if place else first_names, column) for place, column in enumerate(blamed.T)]
        parts = [*labels, statistics[:, :2], arrays.from_numpy(outlier), arrays.joined(blame, "")]
        return Frame(names, [*parts, statistics[:, 2:]] if model.quiet else parts), counts

    counts, fingerprint, rows, flagged, first_blamed = sink.run(
        InOrder(executor, judged) if runs else executor, source, produce
    )
    outcome = counts.outcome(source, labelling, recipe.origins, log, filled=recipe.fills)
    if not rows:
        lack = "any value" if recipe.fills else "all its cells"
        raise PcaError(f"{outcome.name}: no row has {lack}, so none could be judged", "check the step that wrote it")
    if unjudged := counts.rows - counts.early - rows:
        lack = "no value at all" if recipe.fills else "missing cells"
        log.warn(f"{counted(unjudged, 'row')} had {lack}, and got no statistics")
    if fingerprint and fingerprint.matches(model.fingerprint) and model.set_aside is None:
        log.warn(
            f"{outcome.name} turned out to hold the rows that the model was fitted on, where wild rows can hide "
            "each other; to screen them, leave out -m"
        )
    blamed = by_name(first_blamed, columns)
    return Alarms(outcome._replace(rows_used=rows), limits, flagged, blamed, model, monitoring.persist)
