"""From what the user named to a table and its layout. An error while these are in use has its cures tried."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from itertools import islice

from pcatool.compute.model import Model
from pcatool.compute.rows import merged
from pcatool.io.columns.layout import Layout, guessed_layout, known_layout
from pcatool.io.stream.inputs import Inputs
from pcatool.io.stream.source import Feed, Source, require_features, width_of_texts
from pcatool.io.stream.store import Reuse
from pcatool.records import Column, Log
from pcatool.settings import MissingPolicy, Preparation, Selection
from pcatool.workflow.counting import RowCounts
from pcatool.workflow.curing import cures_tried
from pcatool.workflow.executor import Executor
from pcatool.workflow.labelling import Labelling
from pcatool.workflow.preparing import feed_for
from pcatool.workflow.request import Request

Open = Callable[[Request, Log], tuple[Inputs, Layout]]
_REHEARSED_CELLS = 1 << 22


@contextmanager
def table_to_learn_from(
    request: Request,
    preparation: Preparation,
    executor: Executor,
    log: Log,
    *,
    needs_features: bool = True,
    labels: Sequence[str] = (),
) -> Iterator[tuple[Inputs, Layout]]:
    """With samples in rows, and roles guessed. Columns called as in `labels` are labels."""

    def guessed(request: Request, log: Log) -> tuple[Inputs, Layout]:
        inputs = request.inputs(transposed=preparation.transpose)
        own = [label for label in labels if label in inputs.first.names and not preparation.transpose]
        selection = replace(request.selection, label=[*request.selection.label, *own])
        weights, categorical = preparation.weights, preparation.categorical
        return inputs, guessed_layout(inputs, selection, log, weights, preparation.transpose, categorical=categorical)

    drops_rows = preparation.missing == "drop" and not (
        preparation.transpose or preparation.steps or preparation.matrix
    )
    with cures_tried(request, partial(_rehearse, guessed, executor.memory, drops_rows)):
        inputs, layout = guessed(request, log)
        if preparation.transpose:
            inputs = _transposed(inputs, layout, executor, log)
            layout = replace(guessed_layout(inputs, Selection(), Log()), as_stored=layout)
        if needs_features:
            require_features(inputs, layout)
        yield inputs, layout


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
    intake, features, recipe = model.intake, model.recipe.inputs, model.recipe_for(missing)
    categories = recipe.indicators.columns if recipe.indicators else ()
    reading = replace(
        request.reading,
        na_values=[*intake.na_values, *request.reading.na_values],
        ignore_suffix=intake.ignore_suffix or request.reading.ignore_suffix,
    )
    request = replace(request, reading=reading)

    def known(request: Request, log: Log) -> tuple[Inputs, Layout]:
        if intake.transpose:
            inputs = request.inputs(transposed=True)
            return inputs, guessed_layout(inputs, request.selection, log, transposed=True, intake=intake)
        inputs = request.inputs_for([*features, *categories], [column.name for column in intake.others])
        return inputs, known_layout(
            inputs, features, intake.others, request.selection, intake.notation, categories, may_lack
        )

    with cures_tried(request, partial(_rehearse, known, executor.memory, False)):
        inputs, layout = known(request, log)
        if intake.transpose:
            inputs = _transposed(inputs, layout, executor, log, features)
            layout = known_layout(inputs, features, (), Selection(), may_lack=may_lack)
        if weighted and intake.weights in inputs.first.names:
            layout = replace(layout, weights=intake.weights)
        needs_labels = any(step.labels != categories for step in recipe.steps if step.labels)
        refuse, width = missing == "error", max(recipe.widths)
        feed = feed_for(
            inputs, layout, Labelling(layout, request.metadata if needs_labels else None), recipe.steps, refuse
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
        labels = [Column(name, "label", reason) for name, role, reason in model.intake.others if role == "label"]
        return inputs, known_layout(inputs, names, labels, request.selection)

    with cures_tried(request, partial(_rehearse, scores, executor.memory, False)):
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
    source, labelling = Source(inputs, layout, memory, log), Labelling(layout, None)
    # Not a pass of the source's own, after which a pipe could not be read again.
    tasks = (task for reader in source.readers() for task in reader.tasks(inspect=True))
    blocks = (task.load() for task in islice(tasks, _REHEARSED_CELLS // source.shape.cells))
    counts, inspection = reduce(merged, ((RowCounts.of(block, labelling), block.inspection) for block in blocks))
    if next(tasks, None) is None:
        inspection.conclude(inputs, layout, log)
        counts.outcome(source, labelling, layout.features, log, filled=False)
        if drops_rows:
            counts.require_most_rows(inputs, layout.features)
