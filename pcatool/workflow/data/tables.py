"""From what the user named to a table and its layout. An error while these are in use has its cures tried."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from itertools import islice, takewhile
from typing import Literal

from pcatool.compute.model import Model, ReadSpec
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import merged
from pcatool.compute.steps.chain import parsed
from pcatool.compute.steps.step import Step
from pcatool.errors import Cure, PcaError, Remedy
from pcatool.io.columns.by_name import require_same_alleles
from pcatool.io.columns.layout import Layout, guessed_layout, known_layout
from pcatool.io.columns.ranks import refuse_nested_ranks
from pcatool.io.stream.source import Feed, Source, require_features, width_of_texts
from pcatool.io.stream.store import Reuse
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Column, Log
from pcatool.settings import RESET, MissingPolicy, Preparation, Selection, require
from pcatool.wording import quoted
from pcatool.workflow.data.dataset import feed_for
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.data.lost_rows import require_most_rows
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts
from pcatool.workflow.data.verify_hints import hints_verified
from pcatool.workflow.run.executor import Executor

Open = Callable[[Request, Log], tuple[Inputs, Layout]]
_REHEARSED_CELLS = 1 << 22


@contextmanager
def table_to_learn_from(
    request: Request,
    preparation: Preparation,
    executor: Executor,
    log: Log,
    *,
    purpose: Literal["fit", "impute", "describe"] = "fit",
    steps: Sequence[Step] = (),
) -> Iterator[tuple[Inputs, Layout]]:
    """With samples in rows, and roles guessed. The columns that `steps` go by are labels."""

    def guessed(request: Request, log: Log) -> tuple[Inputs, Layout]:
        if preparation.transpose:
            return _with_samples_in_columns(request, log)
        inputs = request.inputs()
        own = [label for step in steps for label in step.labels if label in inputs.first.names]
        selection = replace(request.selection, label=[*request.selection.label, *own])
        return inputs, guessed_layout(inputs, selection, log, preparation.weights, categorical=preparation.categorical)

    drops_rows = preparation.missing == "drop" and not (
        preparation.transpose or preparation.steps or preparation.matrix
    )
    with hints_verified(request, partial(_rehearse, guessed, executor.memory, drops_rows)):
        inputs, layout = guessed(request, log)
        _refuse_logged(inputs, steps, preparation.chain)
        seeks_totals = layout.seeks_totals
        if preparation.transpose:
            inputs = _transposed(inputs, layout, executor, log)
            layout = replace(guessed_layout(inputs, Selection(), Log()), as_stored=layout)
        if purpose != "describe":
            require_features(inputs, layout, may_categorise=purpose == "fit" and not preparation.transpose)
        if purpose == "fit" and seeks_totals:
            refuse_nested_ranks(inputs.first, layout.features)
        yield inputs, replace(layout, weights_are=preparation.weights_are)


def _with_samples_in_columns(request: Request, log: Log, read_spec: ReadSpec | None = None) -> tuple[Inputs, Layout]:
    from pcatool.io.stream.sample_files import joined_by_name

    inputs, selection, column = joined_by_name(
        request.inputs(), request.selection, read_spec and read_spec.sample_column
    )
    if read_spec and column not in (None, read_spec.sample_column):
        raise PcaError(
            f"the model was not fitted to the column {quoted(column or '')} of such files", "fit a model to them"
        )
    layout = guessed_layout(inputs, selection, log, transposed=True, read_spec=read_spec)
    return inputs, replace(layout, sample_column=column)


def _refuse_logged(inputs: Inputs, steps: Sequence[Step], chain: Sequence[str] = ()) -> None:
    """`chain` is the typed steps, unless they are a model's. With --sheet, the user has chosen the numbers."""
    table = inputs.first
    if not table.is_logged or inputs.reading.sheet or not any(step.takes_logs or step.needs_counts for step in steps):
        return
    remedies: list[Remedy] = [Cure("for its counts", sheet=table.counts_sheet)] if table.counts_sheet else []
    later = list(takewhile(lambda text: not (parsed(text).takes_logs or parsed(text).needs_counts), reversed(chain)))
    if chain and not any(text.startswith("dispersed") for text in later):
        remedies.append(Cure("to take the logarithms that it has", steps=[RESET, *reversed(later)]))
    raise PcaError(
        f"{table.name} says that its numbers are logarithms, and the steps need counts",
        *remedies,
        "--sheet X takes its numbers for counts all the same",
    )


@contextmanager
def source_for_model(
    request: Request,
    model: Model,
    executor: Executor,
    log: Log,
    missing: MissingPolicy,
    *,
    weighted: bool = False,
    may_lack: bool = False,
) -> Iterator[Source]:
    """Rows read and prepared as the model's own were."""
    model.require_means()
    read_spec, features, recipe = model.read_spec, model.recipe.inputs, model.recipe_for(missing)
    require(
        read_spec.transpose or not request.selection.columns,
        "-c cannot go with this model, which has settled its features",
        "leave it out",
    )
    categories = recipe.indicators.columns if recipe.indicators else ()
    reading = replace(
        request.reading,
        na_values=[*read_spec.na_values, *request.reading.na_values],
        ignore_suffix=read_spec.ignore_suffix or request.reading.ignore_suffix,
    )
    request = replace(request, reading=reading)

    def known(request: Request, log: Log) -> tuple[Inputs, Layout]:
        if read_spec.transpose:
            return _with_samples_in_columns(request, log, read_spec)
        inputs = request.inputs_for([*features, *categories], [column.name for column in read_spec.others])
        return inputs, known_layout(
            inputs, features, read_spec.others, request.selection, read_spec.notation, categories, may_lack
        )

    with hints_verified(request, partial(_rehearse, known, executor.memory, False)):
        inputs, layout = known(request, log)
        _refuse_logged(inputs, recipe.steps)
        if read_spec.transpose:
            inputs = _transposed(inputs, layout, executor, log, features)
            require_same_alleles(
                inputs.name, inputs.first.alleles, dict(zip(features, read_spec.alleles, strict=False))
            )
            layout = replace(known_layout(inputs, features, (), Selection(), may_lack=may_lack), as_stored=layout)
        if weighted and read_spec.weights in inputs.first.names:
            layout = replace(layout, weights=read_spec.weights)
        needs_labels = any(step.labels != categories for step in recipe.steps if step.labels)
        refuse, width = missing == "error", max(recipe.widths)
        feed = feed_for(
            inputs, layout, Labels(layout, request.metadata if needs_labels else None), recipe.steps, refuse
        )
        yield Source(inputs, layout, executor.memory, log, feed, refuse_missing=refuse, output_width=width)


@contextmanager
def source_of_scores(request: Request, model: Model, executor: Executor, log: Log) -> Iterator[Source]:
    model.require_means()

    def scores(request: Request, log: Log) -> tuple[Inputs, Layout]:
        inputs = request.inputs_for(model.basis.names, are_scores=True)
        table, names = inputs.first, model.basis.names
        vectors = [column for column, width in table.vector_widths.items() if width == model.k]
        if names[0] not in table.names and len(vectors) == 1:
            names = table.entries(vectors[0])
        labels = [Column(name, "label", reason) for name, role, reason in model.read_spec.others if role == "label"]
        return inputs, known_layout(inputs, names, labels, request.selection)

    with hints_verified(request, partial(_rehearse, scores, executor.memory, False)):
        yield Source(*scores(request, log), executor.memory, log, output_width=_reconstructed_width(model))


def _reconstructed_width(model: Model) -> int:
    texts = list(model.recipe.lasting.features)
    if indicators := model.recipe.indicators:
        texts += [*indicators.columns, *(max(levels, key=len) for levels in indicators.levels)]
    return max(len(model.features), width_of_texts(texts))


def _transposed(stored: Inputs, layout: Layout, executor: Executor, log: Log, features: tuple[str, ...] = ()) -> Inputs:
    from pcatool.io.stream.transposed import TransposedTable

    require_features(stored, layout)
    source = Source(stored, layout, executor.memory, log, Feed(sparse_width=1), Reuse.TURNED)
    table = TransposedTable(source, executor.map, executor.memory, features)
    return Inputs([table], replace(stored.reading, skip_rows=None, skip_footer=None))  # Skipping is done by now.


def _rehearse(open_table: Open, memory: int, drops_rows: bool, request: Request, log: Log) -> None:
    inputs, layout = open_table(request, log)
    require_features(inputs, layout)
    source, labelling = Source(inputs, layout, memory, log), Labels(layout, None)
    # Not a pass of the source's own, after which a pipe could not be read again.
    tasks = (task for reader in source.readers() for task in reader.tasks(inspect=True))
    blocks = [task.load() for task in islice(tasks, _REHEARSED_CELLS // source.shape.cells)]
    counts, inspection = reduce(merged, ((RowCounts.of(block, labelling), block.inspection) for block in blocks))
    if next(tasks, None) is None:
        inspection.conclude(inputs, layout, log)
        counts.outcome(source, labelling, layout.features, log, filled=False)
        if drops_rows:
            require_most_rows(blocks, inputs, Recipe(layout.features))
