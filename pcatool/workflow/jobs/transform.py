"""Passes that turn each row into its scores, or scores back into rows."""

from typing import NamedTuple

from pcatool.compute.interpret import diagnostic_names, diagnostics_of
from pcatool.compute.model import Model
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array, Rows
from pcatool.compute.sparse import by_bands, dense
from pcatool.errors import Cure
from pcatool.io import arrays
from pcatool.io.names import list_column
from pcatool.io.output.frames import Frame, rounded, vectors
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.source import Source
from pcatool.records import Log
from pcatool.report.figures.options import Figure
from pcatool.report.outcome import Outcome
from pcatool.report.row_sample import RowSample
from pcatool.settings import MissingPolicy, Monitoring, Scoring, require
from pcatool.wording import counted
from pcatool.workflow.data.dataset import prepared
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts
from pcatool.workflow.data.tables import source_for_model, source_of_scores
from pcatool.workflow.data.unfit_samples import unfit_samples_gathered
from pcatool.workflow.outputs.chart_rows import ChartRows, ChartSampler
from pcatool.workflow.outputs.sinks import Sink
from pcatool.workflow.run.executor import Executor


class Pass(NamedTuple):
    executor: Executor
    source: Source
    labelling: Labels
    sink: Sink
    log: Log


def check_scoring(sink: Sink, scoring: Scoring, log: Log) -> None:
    require(
        not scoring.vector_output or sink.serialiser is None or sink.is_columnar,
        "--vector-output needs a format that has lists",
        "write .parquet, .arrow or .jsonl, by the file's name or with --output-format",
    )
    if not sink.takes_rows and scoring != Scoring():
        option = "--diagnostics" if scoring.diagnostics else "--vector-output"
        log.warn(f"{option} has no effect, since no scores are written; add -o FILE")


def _numbers(results: Array, block: Block, digits: int | None, as_vector: bool) -> object:
    """Results in the precision of their input, as columns or as one list column."""
    results = results.astype(block.values.dtype, copy=False)
    return vectors(rounded(results, digits) if digits else results) if as_vector else results


def _diagnostics(model: Model, block: Block, scores: Array) -> Array:
    def of_band(rows: slice, values: Array) -> Array:
        return diagnostics_of(model, Rows(values, None if block.weights is None else block.weights[rows]), scores[rows])

    return by_bands(of_band, block.values)


def project(
    work: Pass, model: Model, recipe: Recipe, scoring: Scoring, sampler: ChartSampler | None
) -> tuple[RowCounts, RowSample | None]:
    vector, diagnostics = scoring.vector_output, scoring.diagnostics
    require(
        not (diagnostics and work.sink.takes_rows) or model.basis.is_orthogonal,
        f"--diagnostics cannot go with {model.basis.rotation}: a row has no shares on oblique axes",
        "use a fit with --rotate varimax, or without rotation",
    )
    labelling, digits = work.labelling, work.sink.digits
    results = [*([vector] if vector else model.basis.names), *(diagnostic_names(model) if diagnostics else ())]
    names = labelling.names_beside(results, work.log) if work.sink.takes_rows else []

    def produce(block: Block) -> tuple[Frame, tuple[RowCounts, ChartRows | None]]:
        block = prepared(recipe, block)
        labels, scores = labelling.of(block), model.project(block.values)
        parts = [*labels, _numbers(scores, block, digits, bool(vector))]
        if diagnostics:
            parts.append(_diagnostics(model, block, scores))
        drawn = sampler.drawn(block, labels, scores) if sampler else None
        return Frame(names, parts), (RowCounts.of(block, labelling), drawn)

    counts, drawn = work.sink.run(work.executor, work.source, produce)
    return counts, sampler.sample(drawn) if sampler and drawn else None


def transform(
    request: Request,
    model: Model,
    executor: Executor,
    sink: Sink,
    log: Log,
    missing: MissingPolicy | None,
    scoring: Scoring,
    *,
    figure: Figure | None = None,
) -> Outcome:
    recipe = model.recipe_for(missing := missing or model.read_spec.missing)
    with source_for_model(
        request, model, executor, log, missing, weighted=scoring.diagnostics, may_lack=recipe.fills
    ) as source:
        labelling = Labels(source.layout, request.metadata)
        sampler = None
        if figure:
            from pcatool.workflow.jobs.own_rows import judge_for  # It loads scipy.

            judge = judge_for(model, source, labelling, executor, Monitoring())
            sampler = ChartSampler(model, source, labelling.columns, figure.color_by, figure=figure, judge=judge)
        with unfit_samples_gathered(source, labelling, executor):
            counts, sample = project(Pass(executor, source, labelling, sink, log), model, recipe, scoring, sampler)
        outcome = counts.outcome(source, labelling, recipe.origins, log, filled=recipe.fills)
    if counts.incomplete and not recipe.fills:
        log.warn(
            f"{counted(counts.incomplete, 'row')} of {counts.rows:,} got empty scores, for missing cells in "
            f"{counts.gaps(recipe.origins)}",
            Cure("to score them from the cells they have", missing="impute"),
        )
    counts.warn_of_estimates(log)
    return outcome._replace(sample=sample)


def reconstruct(request: Request, model: Model, executor: Executor, sink: Sink, log: Log) -> Outcome:
    with source_of_scores(request, model, executor, log) as source:
        return _reconstruct(source, model, executor, sink, log)


def _reconstruct(source: Source, model: Model, executor: Executor, sink: Sink, log: Log) -> Outcome:
    lasting, indicators = model.recipe.lasting, model.recipe.indicators
    vector = list_column(lasting.features) if sink.is_columnar else None
    labelling, digits = Labels(source.layout, None), sink.digits
    results = [*([vector] if vector else lasting.features), *(indicators.columns if indicators else ())]
    names = labelling.names_beside(results, log)

    def produce(block: Block) -> tuple[Frame, RowCounts]:
        values, categories = model.reconstruct(dense(block.values))
        numbers = [_numbers(values, block, digits, bool(vector))] if lasting.features else []
        levels = [arrays.take(arrays.texts_of(levels), codes) for codes, levels in categories]
        return Frame(names, [*block.labels, *numbers, *levels]), RowCounts.of(block, labelling)

    outcome = sink.run(executor, source, produce).outcome(source, labelling, model.basis.names, log, filled=False)
    done = ", ".join(filter(None, (step.describe() for step in lasting.steps)))
    return outcome._replace(notes=[*outcome.notes, f"not undone: {done}"]) if done else outcome
