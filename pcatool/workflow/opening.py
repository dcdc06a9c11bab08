"""From what the user named to a table and its layout. An error while these are in use has its cures tried."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from itertools import islice

from pcatool.compute.model import Model
from pcatool.io.columns.layout import Layout, guessed_layout, known_layout
from pcatool.io.stream.inputs import Inputs
from pcatool.io.stream.source import Source
from pcatool.records import Column, Log
from pcatool.settings import Preparation, Selection
from pcatool.workflow.counting import Census
from pcatool.workflow.curing import cures_tried
from pcatool.workflow.executor import Executor
from pcatool.workflow.labelling import Labelling
from pcatool.workflow.request import Request

Open = Callable[[Request, Log], tuple[Inputs, Layout]]
_REHEARSED_CELLS = 1 << 22


@contextmanager
def table_to_learn_from(
    request: Request, preparation: Preparation, executor: Executor, log: Log
) -> Iterator[tuple[Inputs, Layout]]:
    """With samples in rows, and roles guessed."""

    def guessed(request: Request, log: Log) -> tuple[Inputs, Layout]:
        inputs = request.inputs()
        return inputs, guessed_layout(inputs, request.selection, log, preparation.weights, preparation.transpose)

    drops_rows = preparation.missing == "drop" and not preparation.transpose
    with cures_tried(request, partial(_rehearse, guessed, executor.memory, drops_rows)):
        inputs, layout = guessed(request, log)
        if preparation.transpose:
            inputs = _transposed(inputs, layout, executor, log)
            layout = guessed_layout(inputs, Selection(), Log())
        yield inputs, layout


@contextmanager
def source_for_model(
    request: Request, model: Model, executor: Executor, log: Log, *, refuse_missing: bool, weighted: bool = False
) -> Iterator[Source]:
    """Rows read and prepared as the model's own were."""
    intake, features = model.intake, model.steps.inputs
    reading = replace(
        request.reading,
        na_values=[*intake.na_values, *request.reading.na_values],
        ignore_suffix=intake.ignore_suffix or request.reading.ignore_suffix,
    )
    request = replace(request, reading=reading)

    def known(request: Request, log: Log) -> tuple[Inputs, Layout]:
        if intake.transpose:
            inputs = request.inputs()
            return inputs, guessed_layout(inputs, request.selection, log, transposed=True, intake=intake)
        inputs = request.inputs([*features, *(column.name for column in intake.others)])
        return inputs, known_layout(inputs, features, intake.others, request.selection, intake.notation)

    with cures_tried(request, partial(_rehearse, known, executor.memory, False)):
        inputs, layout = known(request, log)
        if intake.transpose:
            inputs = _transposed(inputs, layout, executor, log, features)
            layout = known_layout(inputs, features, (), Selection())
        if weighted and intake.weights in inputs.first.names:
            layout = replace(layout, weights=intake.weights)
        yield Source(inputs, layout, executor.memory, model.steps, refuse_missing=refuse_missing)


@contextmanager
def source_of_scores(request: Request, model: Model, executor: Executor, log: Log) -> Iterator[Source]:
    def scores(request: Request, log: Log) -> tuple[Inputs, Layout]:
        # A row of bare separators is a row without scores here, and must keep its place.
        inputs = request.inputs(model.names, keep_empty=True)
        table, names = inputs.first, model.names
        vectors = [column for column, width in table.vector_widths.items() if width == model.k]
        if names[0] not in table.names and len(vectors) == 1:
            names = table.entries(vectors[0])
        labels = [Column(name, "label", reason) for name, role, reason in model.intake.others if role == "label"]
        return inputs, known_layout(inputs, names, labels, request.selection)

    with cures_tried(request, partial(_rehearse, scores, executor.memory, False)):
        yield Source(*scores(request, log), executor.memory, output_width=len(model.features))


def _transposed(stored: Inputs, layout: Layout, executor: Executor, log: Log, features: tuple[str, ...] = ()) -> Inputs:
    from pcatool.io.stream.transposed import TransposedTable

    table = TransposedTable(Source(stored, layout, executor.memory), executor.map, executor.memory, log, features)
    return Inputs([table], replace(stored.reading, skip_rows=None, skip_footer=None))  # Skipping is done by now.


def _rehearse(open_table: Open, memory: int, drops_rows: bool, request: Request, log: Log) -> None:
    source = Source(*open_table(request, log), memory)
    labelling = Labelling(source.layout, None)
    # Not the source's own tasks, after which a pipe could not be read again.
    tasks = (task for reader in source.readers() for task in reader.tasks())
    first_tasks = islice(tasks, _REHEARSED_CELLS // source.shape.cells)
    census = reduce(Census.merge, (Census.of(task.load(), labelling) for task in first_tasks))
    if next(tasks, None) is None:
        census.account(source, labelling, source.layout.features, log, filled=False)
        if drops_rows:
            census.require_most_rows(source.inputs, source.layout.features)
