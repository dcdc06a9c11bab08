"""Passes that turn each row into its scores, or scores back into rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pcatool.compute.interpret import diagnostic_names, diagnostics_of
from pcatool.compute.model import Model
from pcatool.compute.rows import Array, Rows
from pcatool.io.output.frames import Frame, rounded, vectors
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.source import Source
from pcatool.records import Log
from pcatool.report.outcome import Account
from pcatool.report.row_sample import Portrait
from pcatool.settings import MissingPolicy, Scoring, require
from pcatool.wording import counted
from pcatool.workflow.counting import Census
from pcatool.workflow.executor import Executor
from pcatool.workflow.labelling import Labelling
from pcatool.workflow.opening import source_for_model, source_of_scores
from pcatool.workflow.preparing import Adjustment
from pcatool.workflow.request import Request
from pcatool.workflow.sampling import Painter, Sketch
from pcatool.workflow.sinks import Sink


class Pass(NamedTuple):
    executor: Executor
    source: Source
    labelling: Labelling
    sink: Sink
    log: Log


@dataclass(frozen=True)
class Tally:
    census: Census
    sketch: Sketch | None

    def merge(self, other: "Tally") -> "Tally":
        return Tally(self.census.merge(other.census), self.sketch and other.sketch and self.sketch.merge(other.sketch))


def check_scoring(sink: Sink, scoring: Scoring, log: Log) -> None:
    require(
        not scoring.vector_output or sink.encoding is None or sink.is_columnar,
        "--vector-output needs a format that has lists",
        "write .parquet or .arrow, or give --output-format parquet",
    )
    if not sink.takes_rows and scoring != Scoring():
        option = "--diagnostics" if scoring.diagnostics else "--vector-output"
        log.warn(f"{option} has no effect, since no scores are written; add -o FILE")


def _numbers(results: Array, block: Block, digits: int | None, as_vector: bool) -> object:
    """Results in the precision of their input, as columns or as one list column."""
    results = results.astype(block.values.dtype, copy=False)
    return vectors(rounded(results, digits) if digits else results) if as_vector else results


def project(work: Pass, model: Model, adjustment: Adjustment, scoring: Scoring, painter: Painter | None) -> Tally:
    vector, diagnostics = scoring.vector_output, scoring.diagnostics
    labelling, digits = work.labelling, work.sink.digits
    results = [*([vector] if vector else model.names), *(diagnostic_names(model) if diagnostics else ())]
    names = labelling.names_beside(results, work.log) if work.sink.takes_rows else []

    def produce(block: Block) -> tuple[Frame, Tally]:
        narrow = adjustment.narrowed(block)
        block = adjustment.filled(narrow)
        labels, scores = labelling.of(block), model.project(block.values)
        parts = [*labels, _numbers(scores, block, digits, bool(vector))]
        if diagnostics:
            parts.append(diagnostics_of(model, Rows(block.values, block.weights), scores))
        sketch = painter.sketch(block, labels, scores) if painter else None
        return Frame(names, parts), Tally(Census.of(narrow, labelling), sketch)

    return work.sink.run(work.executor, work.source, produce, Tally.merge)


def transform(
    request: Request,
    model: Model,
    executor: Executor,
    sink: Sink,
    log: Log,
    missing: MissingPolicy | None,
    scoring: Scoring,
    *,
    paint: bool = False,
    color_by: str | None = None,
) -> tuple[Account, Portrait | None]:
    missing = missing or model.intake.missing
    with source_for_model(
        request, model, executor, log, refuse_missing=missing == "error", weighted=scoring.diagnostics
    ) as source:
        labelling = Labelling(source.layout, request.metadata)
        adjustment = Adjustment(model.steps, imputer=model.imputer_for(missing))
        painter = Painter(model, source, labelling.columns, color_by) if paint else None
        tally = project(Pass(executor, source, labelling, sink, log), model, adjustment, scoring, painter)
        census, filled = tally.census, adjustment.imputer is not None
        account = census.account(source, labelling, model.features, log, filled=filled)
    if census.incomplete and not filled:
        log.warn(
            f"{counted(census.incomplete, 'row')} of {census.rows:,} got empty scores, for missing cells in "
            f"{census.gaps(model.features)}; --missing impute scores them from the cells they have"
        )
    return account, painter.portrait(tally.sketch) if painter and tally.sketch else None


def reconstruct(request: Request, model: Model, executor: Executor, sink: Sink, log: Log) -> Account:
    with source_of_scores(request, model, executor, log) as source:
        return _reconstruct(source, model, executor, sink, log)


def _reconstruct(source: Source, model: Model, executor: Executor, sink: Sink, log: Log) -> Account:
    vector = _list_column(model.features) if sink.is_columnar else None
    labelling, digits = Labelling(source.layout, None), sink.digits
    names = labelling.names_beside([vector] if vector else model.features, log)

    def produce(block: Block) -> tuple[Frame, Census]:
        values = _numbers(model.reconstruct(block.values), block, digits, bool(vector))
        return Frame(names, [*block.labels, values]), Census.of(block, labelling)

    census = sink.run(executor, source, produce, Census.merge)
    return census.account(source, labelling, model.names, log, filled=False)


def _list_column(features: Sequence[str]) -> str | None:
    """The name of the list column whose entries these features are, if they are."""
    stem = re.sub(r"\[0\]$", "", features[0])
    return stem if all(name == f"{stem}[{entry}]" for entry, name in enumerate(features)) else None
