"""Judging each row."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.outliers.judge import Judge, Verdicts
from pcatool.compute.outliers.limits import judge_for
from pcatool.compute.outliers.monitor import Monitor
from pcatool.compute.outliers.sensors import SensorWatch, Stillness
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array
from pcatool.compute.sparse import dense
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.models.file import SavedModel
from pcatool.io.output.frames import Frame
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.pasts import Pasts, Tail
from pcatool.io.stream.series import Order
from pcatool.io.table import Key
from pcatool.records import Log
from pcatool.report.outcome import Alarms
from pcatool.settings import Monitoring
from pcatool.wording import counted
from pcatool.workflow.data.block_steps import prepared
from pcatool.workflow.data.dataset import Dataset
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts, by_name
from pcatool.workflow.data.tables import dataset_for_model
from pcatool.workflow.jobs.fit import FitPlan, fit, opened_for
from pcatool.workflow.outputs.sinks import Sink
from pcatool.workflow.run.executor import Executor
from pcatool.workflow.run.stream import Stream

_FEWEST_INDEPENDENT_ROWS = 15


class _Judged(NamedTuple):
    key: Key
    order: Order | None
    labels: list[pa.Array]
    verdicts: Verdicts
    counts: RowCounts
    stillness: Stillness | None


class _Tally(NamedTuple):
    counts: RowCounts
    judged: int
    flagged: int
    first_blamed: Array  # How often each column came first.
    stillness: Stillness | None


def find_outliers(
    request: Request, saved: SavedModel, monitoring: Monitoring, executor: Executor, sink: Sink, log: Log
) -> Alarms:
    # A column that is lost must not pass for a quiet night, unless the user has said how to fill it.
    may_lack = monitoring.missing in ("mean", "impute")
    judge = judge_for(*saved, monitoring)
    with dataset_for_model(
        request, judge.model, executor, log, monitoring.policy, may_lack=may_lack, follows_time=monitoring.persist > 1
    ) as dataset:
        _warn_of_short_series(saved.monitor, log)
        is_live = request.is_awaited and not dataset.inputs.repeatable
        watch = SensorWatch(dataset.recipe.inputs, saved.monitor.columns.longest_runs) if dataset.has_sensors else None
        return _judge_rows(dataset, judge, monitoring, sink, log, _Watching(watch, is_live, log))


def screen_table(
    request: Request, plan: FitPlan, monitoring: Monitoring, executor: Executor, sink: Sink, log: Log
) -> Alarms:
    """Judge a table's rows by a robust fit to themselves."""
    plan = plan._replace(robust=True, writes_rows=True, follows_time=monitoring.persist > 1)
    with opened_for(request, plan, executor, log) as table:
        fitted = fit(table, plan, log)
    judge = judge_for(fitted.model, fitted.learn_monitor(), monitoring)
    alarms = _judge_rows(fitted.dataset, judge, monitoring, sink, log, _Watching(None, False, log))
    return alarms._replace(outcome=alarms.outcome._replace(notes=fitted.outcome.notes), is_screening=True)


def _warn_of_short_series(monitor: Monitor, log: Log) -> None:
    calibration = monitor.calibration
    if calibration and calibration.is_series and calibration.rows < _FEWEST_INDEPENDENT_ROWS:
        log.warn(
            f"the model's reference changes so slowly that it amounts to about {calibration.rows:.0f} independent "
            "rows, so its limits are wide and rough; fit it to a longer stretch, or with --step diff"
        )


class _Watching(NamedTuple):
    sensors: SensorWatch | None
    is_live: bool  # If so, a warning cannot wait for the end.
    log: Log

    def live(self, block: _Judged) -> _Judged:
        if self.sensors and block.stillness:
            self.sensors.see(block.stillness)
            for finding in self.sensors.news(is_end=False):
                self.log.warn_at_once(finding)
        return block._replace(stillness=None)

    def finish(self, stillness: Stillness | None) -> None:
        if self.sensors and stillness:
            self.sensors.see(stillness)
        for finding in self.sensors.news(is_end=True) if self.sensors else ():
            self.log.warn(finding)


def _judge_rows(
    dataset: Dataset, judge: Judge, monitoring: Monitoring, sink: Sink, log: Log, watching: _Watching
) -> Alarms:
    labels, recipe, columns = dataset.labels, dataset.recipe, judge.blame.names
    adds_row_numbers = monitoring.only_flagged and not labels.columns
    results = ["t2", "q", "outlier", "blame"]
    if adds_row_numbers:
        results.insert(0, "row")
    if judge.limits.hawkins is not None:
        results.append("hawkins")
    names = labels.names_beside(results, log)

    watches = watching.sensors is not None

    def judged(block: Block) -> _Judged:
        stillness = Stillness.of(dense(block.values)) if watches else None
        block = prepared(recipe, block)
        verdicts = judge.verdicts(block.values, block.estimated)
        return _Judged(block.key, block.order, labels.of(block), verdicts, RowCounts.of(block, labels), stillness)

    blocks = sink.blocks_of(dataset.prepared_by(Recipe(recipe.inputs)) if watches else dataset).map(judged)
    if monitoring.persist > 1:
        blocks = _persisting(blocks, dataset, monitoring.persist)
    if adds_row_numbers:
        blocks = blocks.in_order().map(_numberer())
    if watching.is_live:
        blocks = blocks.in_order().map(watching.live)
    tally = sink.write(blocks.map(_framer(names, columns, monitoring.only_flagged)))

    outcome, fills = tally.counts.outcome(dataset, log), dataset.recipe.fills
    needed = "all its cells"
    if fills:
        needed = "a value" if judge.monitor.columns.mostly_missing else "half its cells"
    if not tally.judged:
        raise PcaError(
            f"{outcome.name}: no {dataset.noun} has {needed}, so none could be judged", "check the step that wrote it"
        )
    if unjudged := tally.counts.rows - tally.counts.void - tally.judged:
        log.warn(
            f"{counted(unjudged, dataset.noun)} had missing cells, and got no statistics: "
            f"a {dataset.noun} needs {needed}"
        )
    watching.finish(tally.stillness)
    blamed = by_name(tally.first_blamed, columns)
    outcome = outcome._replace(rows_used=tally.judged)
    return Alarms(outcome, judge.limits, tally.flagged, blamed, judge.model, monitoring.persist)


def _persisting(blocks: Stream[_Judged], dataset: Dataset, length: int) -> Stream[_Judged]:
    """A row stays flagged only if those before it in its series were too."""
    assert dataset.series
    pasts = Pasts(dataset.series, length - 1, dataset.memory)

    def tail_of(block: _Judged) -> Tail:
        assert block.order
        return Tail.of(block.key, block.order, block.verdicts.outlier[:, None], length - 1)

    if pasts.must_look_ahead:
        pasts.look_ahead(blocks.map(tail_of))
    past_of = pasts.walk()

    def persisting(block: _Judged) -> _Judged:
        assert block.order
        past, (statistics, outlier, blamed) = past_of(tail_of(block)), block.verdicts
        flags, places = past.laid_out(block.order, outlier[:, None].astype(float))
        so_far = np.append(0, np.cumsum(flags == 1))
        outlier = so_far[places + 1] - so_far[places + 1 - length] == length
        if (early := past.early(block.order, length - 1)) is not None:
            outlier &= ~early
        return block._replace(verdicts=Verdicts(statistics, outlier, np.where(outlier[:, None], blamed, -1)))

    return blocks.in_order().map(persisting)


def _numberer() -> Callable[[_Judged], _Judged]:
    rows = 0

    def numbered(block: _Judged) -> _Judged:
        nonlocal rows
        first, rows = rows, rows + len(block.verdicts.outlier)
        return block._replace(labels=[arrays.from_numpy(np.arange(first, rows) + 1)])

    return numbered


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
            stillness=block.stillness,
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
