"""Turning each row into its scores."""

from collections.abc import Callable

import numpy as np

from pcatool.compute.interpret import diagnostic_names, diagnostics_of
from pcatool.compute.model import Model
from pcatool.compute.outliers.judge import Judge
from pcatool.compute.rows import Array, Rows
from pcatool.compute.sparse import by_bands
from pcatool.errors import Cure
from pcatool.io import arrays
from pcatool.io.output.frames import Frame, rounded, vectors
from pcatool.io.stream.blocks import Block
from pcatool.records import Log
from pcatool.report.figures.options import Figure
from pcatool.report.outcome import Outcome
from pcatool.report.row_sample import RowSample
from pcatool.settings import MissingPolicy, Scoring, require
from pcatool.wording import counted
from pcatool.workflow.data.dataset import Dataset
from pcatool.workflow.data.grouping import grouping_of
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts
from pcatool.workflow.data.tables import dataset_for_model
from pcatool.workflow.jobs.by_group import GroupModels
from pcatool.workflow.outputs.chart_rows import ChartRows, ChartSampler, require_labels
from pcatool.workflow.outputs.sinks import Sink
from pcatool.workflow.run.executor import Executor


def check_scoring(sink: Sink, scoring: Scoring, log: Log) -> None:
    require(
        not scoring.vector_output or sink.serialiser is None or (sink.is_columnar and not sink.holds_model),
        "--vector-output needs a format that has lists",
        "write .parquet, .arrow or .jsonl, by the file's name or with --output-format",
    )
    if not sink.takes_rows and scoring != Scoring():
        option = "--diagnostics" if scoring.diagnostics else "--vector-output"
        log.warn(f"{option} has no effect, since no scores are written; add -o FILE")


def as_output(results: Array, block: Block, digits: int | None, as_vector: bool) -> object:
    """Results in the precision of their input, as columns or as one list column."""
    results = results.astype(block.values.dtype, copy=False)
    return vectors(rounded(results, digits) if digits else results) if as_vector else results


def _diagnostics(model: Model, block: Block, scores: Array) -> Array:
    def of_band(rows: slice, values: Array) -> Array:
        return diagnostics_of(model, Rows(values, None if block.weights is None else block.weights[rows]), scores[rows])

    return by_bands(of_band, block.values)


def score(
    dataset: Dataset,
    model: Model,
    scoring: Scoring,
    sink: Sink,
    log: Log,
    sampler: ChartSampler | None = None,
    scorer: Callable[[Block], Array] | None = None,
) -> tuple[RowCounts, RowSample | None]:
    """`dataset` has been through the model's steps. A `scorer` takes the place of its projection."""
    vector, diagnostics = scoring.vector_output, scoring.diagnostics
    require(
        not (diagnostics and sink.takes_rows) or model.basis.is_orthogonal,
        f"--diagnostics cannot go with {model.basis.rotation}: a row has no shares on oblique axes",
        "use a fit with --rotate varimax, or without rotation",
    )
    sink.describe_scores(model, dataset, log)
    labels, digits, takes_features = dataset.labels, sink.digits, sink.takes_features
    results = [vector] if vector else list(model.basis.names)
    if model.cut_points:
        results.append(f"{model.basis.names[0]}_quantile")
    if diagnostics:
        results += diagnostic_names(model)
    names = labels.names_beside(results, log) if sink.takes_rows else []

    def produce(block: Block) -> tuple[Frame, tuple[RowCounts, ChartRows | None]]:
        columns = labels.of(block)
        scores = scorer(block) if scorer else model.projection.scores(block.values)
        parts = [*columns, as_output(scores, block, digits, bool(vector))]
        if model.cut_points:
            parts.append(arrays.from_numpy(model.quantiles(scores), ~np.isnan(scores[:, 0])))
        if diagnostics:
            parts.append(_diagnostics(model, block, scores))
        if takes_features:
            parts.append(model.standard.apply(block.values))
        drawn = sampler.drawn(block, columns, scores) if sampler else None
        return Frame(names, parts), (RowCounts.of(block, labels), drawn)

    counts, drawn = sink.write(sink.blocks_of(dataset).map(produce))
    return counts, sampler.sample(drawn) if sampler and drawn and counts.rows else None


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
    judge: Judge | None = None,
    groups: GroupModels | None = None,
) -> Outcome:
    missing = missing or model.read_spec.missing
    fills = missing in ("mean", "impute")
    with dataset_for_model(
        request,
        model,
        executor,
        log,
        missing,
        weighted=scoring.diagnostics or bool(figure and figure.needs_all_labels),
        may_lack=fills,
        by=groups.grouping.by if groups else None,
    ) as dataset:
        if figure and not figure.has_reference:  # With one, a label may be in either table.
            require_labels(figure, dataset)
        sampler = ChartSampler(model, dataset, figure, judge=judge) if figure else None
        scorer = groups._replace(grouping=grouping_of(dataset, groups.grouping.by)).scorer() if groups else None
        counts, sample = score(dataset, model, scoring, sink, log, sampler, scorer)
        outcome = counts.outcome(dataset, log)
    if counts.incomplete and not fills:
        log.warn(
            f"{counted(counts.incomplete, dataset.noun)} of {counts.rows:,} got empty scores, for missing cells in "
            f"{counts.gaps(dataset.recipe.origins)}",
            Cure("to score them from the cells they have", missing="impute"),
        )
    counts.warn_of_estimates(log, dataset.noun)
    return outcome._replace(sample=sample)
