"""Gathering the rows that a saved model's figure shows."""

from dataclasses import replace

from pcatool.compute.outliers.limits import judge_for
from pcatool.errors import PcaError
from pcatool.io.models.file import SavedModel
from pcatool.records import Log
from pcatool.report.figures.options import NONE, Figure
from pcatool.report.outcome import Outcome
from pcatool.settings import MissingPolicy, Monitoring, Scoring
from pcatool.wording import listed, quoted
from pcatool.workflow.data.request import Request
from pcatool.workflow.jobs.transform import transform
from pcatool.workflow.outputs.sinks import Sink
from pcatool.workflow.run.executor import Executor


def rows_to_draw(
    request: Request,
    reference: Request | None,
    saved: SavedModel,
    figure: Figure,
    missing: MissingPolicy | None,
    executor: Executor,
    log: Log,
) -> Outcome:
    judge = judge_for(*saved, Monitoring())

    def drawn(table: Request) -> Outcome:
        if reference and table.metadata:
            table = replace(table, metadata=table.metadata._replace(is_shared=True))
        return transform(table, saved.model, executor, Sink(), log, missing, Scoring(), figure=figure, judge=judge)

    outcome = drawn(request)
    if reference is None:
        return outcome
    beneath = drawn(reference).sample
    assert outcome.sample and beneath
    sample = outcome.sample.over(beneath)
    for option, name in figure.labels().items():
        if name not in (None, NONE) and not sample.label(name):
            names = listed([label.name for label in sample.labels])
            raise PcaError(f"{option}: neither table has a label column {quoted(name or '')}", f"they have {names}")
    return outcome._replace(sample=sample)
