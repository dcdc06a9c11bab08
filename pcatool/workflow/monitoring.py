"""The pass that judges each row against a model."""

from typing import NamedTuple

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.monitoring.distances import judge
from pcatool.compute.monitoring.limits import limits_for
from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.output.frames import Frame
from pcatool.io.stream.blocks import Block
from pcatool.records import Log
from pcatool.report.outcome import Alarms
from pcatool.settings import Monitoring
from pcatool.wording import counted
from pcatool.workflow.applying import Pass
from pcatool.workflow.counting import Census, by_name
from pcatool.workflow.executor import Executor
from pcatool.workflow.labelling import Labelling
from pcatool.workflow.opening import source_for_model
from pcatool.workflow.request import Request
from pcatool.workflow.sinks import Sink


class _Counts(NamedTuple):
    census: Census
    judged: int
    flagged: int
    blamed: Array  # How often each feature came first among the flagged rows.

    def merge(self, other: "_Counts") -> "_Counts":
        return _Counts(
            self.census.merge(other.census),
            self.judged + other.judged,
            self.flagged + other.flagged,
            self.blamed + other.blamed,
        )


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
    with source_for_model(request, model, executor, log, refuse_missing=monitoring.missing == "error") as source:
        work = Pass(executor, source, Labelling(source.layout, request.metadata), sink, log)
        return _judge_rows(work, model, monitoring, only_flagged)


def _judge_rows(work: Pass, model: Model, monitoring: Monitoring, only_flagged: bool) -> Alarms:
    executor, source, labelling, sink, log = work
    limits, imputer = limits_for(model, monitoring), model.imputer_for(monitoring.missing)
    names = labelling.names_beside(["t2", "q", "outlier", "blame"], log)
    first_names, later_names = (arrays.texts_of([mark + name for name in model.features]) for mark in ("", ";"))

    def produce(block: Block) -> tuple[Frame, _Counts]:
        t2, q, outlier, blamed = judge(model, limits, block.values, imputer)
        counts = _Counts(
            Census.of(block, labelling),
            int(np.count_nonzero(~np.isnan(t2))),
            int(np.count_nonzero(outlier)),
            np.bincount(blamed[outlier, 0] + 1, minlength=len(model.features) + 1)[1:],
        )
        labels, statistics = labelling.of(block), np.column_stack([t2, q])
        if only_flagged:
            labels = [arrays.take(label, np.flatnonzero(outlier)) for label in labels]
            statistics, blamed, outlier = statistics[outlier], blamed[outlier], outlier[outlier]
        blame = [arrays.take(later_names if place else first_names, column) for place, column in enumerate(blamed.T)]
        return Frame(names, [*labels, statistics, arrays.from_numpy(outlier), arrays.joined(blame, "")]), counts

    counts = sink.run(executor, source, produce, _Counts.merge)
    account = counts.census.account(source, labelling, model.features, log, filled=imputer is not None)
    if not counts.judged:
        lack = "any value" if imputer else "all its cells"
        raise PcaError(f"{account.name}: no row has {lack}, so none could be judged", "check the step that wrote it")
    if unjudged := counts.census.rows - counts.judged:
        lack = "no value at all" if imputer else "missing cells"
        log.warn(f"{counted(unjudged, 'row')} had {lack}, and got no statistics")
    return Alarms(
        account._replace(rows_used=counts.judged), limits, counts.flagged, by_name(counts.blamed, model.features)
    )
