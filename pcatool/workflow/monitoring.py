"""The pass that judges each row against a model."""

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
from pcatool.workflow.counting import RowCounts, by_name
from pcatool.workflow.executor import Executor
from pcatool.workflow.labelling import Labelling
from pcatool.workflow.opening import source_for_model
from pcatool.workflow.preparing import prepared
from pcatool.workflow.request import Request
from pcatool.workflow.sinks import Sink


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
    with source_for_model(request, model, executor, log, monitoring.missing) as source:
        work = Pass(executor, source, Labelling(source.layout, request.metadata), sink, log)
        return _judge_rows(work, model, monitoring, only_flagged)


def _judge_rows(work: Pass, model: Model, monitoring: Monitoring, only_flagged: bool) -> Alarms:
    executor, source, labelling, sink, log = work
    limits, recipe = limits_for(model, monitoring), model.recipe_for(monitoring.missing)
    names = labelling.names_beside(["t2", "q", "outlier", "blame"], log)
    first_names, later_names = (arrays.texts_of([mark + name for name in model.features]) for mark in ("", ";"))

    def produce(block: Block) -> tuple[Frame, tuple[RowCounts, int, int, Array]]:
        block = prepared(recipe, block)
        t2, q, outlier, blamed = judge(model, limits, block.values, block.estimated)
        counts = (
            RowCounts.of(block, labelling),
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

    counts, judged, flagged, first_blamed = sink.run(executor, source, produce)
    outcome = counts.outcome(source, labelling, recipe.origins, log, filled=recipe.fills)
    if not judged:
        lack = "any value" if recipe.fills else "all its cells"
        raise PcaError(f"{outcome.name}: no row has {lack}, so none could be judged", "check the step that wrote it")
    if unjudged := counts.rows - counts.early - judged:
        lack = "no value at all" if recipe.fills else "missing cells"
        log.warn(f"{counted(unjudged, 'row')} had {lack}, and got no statistics")
    return Alarms(outcome._replace(rows_used=judged), limits, flagged, by_name(first_blamed, model.features))
