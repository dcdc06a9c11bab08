"""Judging each row."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.outliers.judge import Judge, Runs, Verdicts, blamed_names
from pcatool.compute.outliers.limits import judge_for
from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.models.file import SavedModel
from pcatool.io.output.frames import Frame
from pcatool.io.stream.blocks import Block
from pcatool.records import Log
from pcatool.report.outcome import Alarms
from pcatool.settings import Monitoring
from pcatool.wording import counted
from pcatool.workflow.data.dataset import Dataset
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts, by_name
from pcatool.workflow.data.tables import dataset_for_model
from pcatool.workflow.jobs.fit import FitPlan, fit, opened_for
from pcatool.workflow.outputs.sinks import Sink
from pcatool.workflow.run.executor import Executor


class _Judged(NamedTuple):
    labels: list[pa.Array]
    verdicts: Verdicts
    counts: RowCounts


class _Tally(NamedTuple):
    counts: RowCounts
    judged: int
    flagged: int
    first_blamed: Array  # How often each column came first.


def find_outliers(
    request: Request, saved: SavedModel, monitoring: Monitoring, executor: Executor, sink: Sink, log: Log
) -> Alarms:
    # A column that is lost must not pass for a quiet night, unless the user has said how to fill it.
    may_lack = monitoring.missing in ("mean", "impute")
    with dataset_for_model(request, saved.model, executor, log, monitoring.policy, may_lack=may_lack) as dataset:
        return _judge_rows(dataset, judge_for(*saved, monitoring), monitoring, sink, log)


def screen_table(
    request: Request, plan: FitPlan, monitoring: Monitoring, executor: Executor, sink: Sink, log: Log
) -> Alarms:
    """Judge a table's rows by a robust fit to themselves."""
    plan = plan._replace(robust=True, writes_rows=True)
    with opened_for(request, plan, executor, log) as table:
        fitted = fit(table, plan, log)
    alarms = _judge_rows(fitted.dataset, fitted.judge(monitoring), monitoring, sink, log)
    return alarms._replace(outcome=alarms.outcome._replace(notes=fitted.outcome.notes))


def _judge_rows(dataset: Dataset, judge: Judge, monitoring: Monitoring, sink: Sink, log: Log) -> Alarms:
    labels, columns = dataset.labels, blamed_names(judge.model.recipe)
    adds_row_numbers = monitoring.only_flagged and not labels.columns
    results = ["t2", "q", "outlier", "blame"]
    if adds_row_numbers:
        results.insert(0, "row")
    if judge.limits.hawkins is not None:
        results.append("hawkins")
    names = labels.names_beside(results, log)

    def judged(block: Block) -> _Judged:
        return _Judged(labels.of(block), judge.verdicts(block.values, block.estimated), RowCounts.of(block, labels))

    blocks = sink.blocks_of(dataset).map(judged)
    if adds_row_numbers or monitoring.persist > 1:
        blocks = blocks.in_order().map(partial(_in_runs, Runs(monitoring.persist), adds_row_numbers))
    tally = sink.write(blocks.map(_framer(names, columns, monitoring.only_flagged)))

    outcome, fills = tally.counts.outcome(dataset, log), dataset.recipe.fills
    if not tally.judged:
        lack = "any value" if fills else "all its cells"
        raise PcaError(f"{outcome.name}: no row has {lack}, so none could be judged", "check the step that wrote it")
    if unjudged := tally.counts.rows - tally.counts.early - tally.judged:
        lack = "no value at all" if fills else "missing cells"
        log.warn(f"{counted(unjudged, 'row')} had {lack}, and got no statistics")
    blamed = by_name(tally.first_blamed, columns)
    outcome = outcome._replace(rows_used=tally.judged)
    return Alarms(outcome, judge.limits, tally.flagged, blamed, judge.model, monitoring.persist)


def _in_runs(runs: Runs, adds_row_numbers: bool, block: _Judged) -> _Judged:
    numbers, outlier = runs.advance(block.verdicts.outlier)
    labels = [arrays.from_numpy(numbers)] if adds_row_numbers else block.labels
    return block._replace(labels=labels, verdicts=block.verdicts._replace(outlier=outlier))


def _framer(names: list[str], columns: list[str], only_flagged: bool) -> Callable[[_Judged], tuple[Frame, _Tally]]:
    first_names = arrays.texts_of(columns)
    later_names = arrays.texts_of([f";{name}" for name in columns])

    def frame(block: _Judged) -> tuple[Frame, _Tally]:
        labels, (statistics, outlier, blamed) = block.labels, block.verdicts
        tally = _Tally(
            block.counts,
            judged=int(np.count_nonzero(~np.isnan(statistics[:, 0]))),
            flagged=int(np.count_nonzero(outlier)),
            first_blamed=np.bincount(blamed[outlier, 0] + 1, minlength=len(columns) + 1)[1:],
        )
        if only_flagged:
            labels = [arrays.take(label, np.flatnonzero(outlier)) for label in labels]
            statistics, blamed, outlier = statistics[outlier], blamed[outlier], outlier[outlier]
        blame = [arrays.take(later_names if place else first_names, column) for place, column in enumerate(blamed.T)]
        parts = [*labels, statistics[:, :2], arrays.from_numpy(outlier), arrays.joined(blame, "")]
        if statistics.shape[1] > 2:
            parts.append(statistics[:, 2:])
        return Frame(names, parts), tally

    return frame
