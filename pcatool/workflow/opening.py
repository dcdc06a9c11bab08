"""From what the user named to a source of blocks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pcatool.compute.model import Model
from pcatool.io.inputs import Inputs
from pcatool.io.layout import known_layout
from pcatool.io.locations import Location
from pcatool.io.source import Source
from pcatool.io.table import Table
from pcatool.records import Column, Log
from pcatool.settings import Reading, Selection
from pcatool.workflow.executor import Executor


class Request(NamedTuple):
    """Which data, and how to read it."""

    sources: Sequence[Location | Table]
    reading: Reading
    selection: Selection
    metadata: Location | Table | None = None

    @property
    def paths(self) -> list[str]:
        return [source.path for source in [*self.sources, self.metadata] if isinstance(source, Location)]


def open_inputs(
    request: Request, executor: Executor, log: Log, *, transpose: bool, known: Sequence[str] = ()
) -> tuple[Inputs, Selection]:
    """The inputs with samples in rows, and what of the selection is still to be applied to them."""
    if not transpose:
        return Inputs(request.sources, request.reading, known), request.selection
    from pcatool.io.transposed import TransposedTable, layout_of_stored

    stored = Inputs(request.sources, request.reading)
    source = Source(stored, layout_of_stored(stored, request.selection, log), executor.memory)
    reading = replace(request.reading, skip_rows=None, skip_footer=None)  # Done by now.
    return Inputs([TransposedTable(source, executor.map, executor.memory)], reading), Selection()


def source_for_model(
    request: Request, model: Model, executor: Executor, log: Log, *, refuse_missing: bool, weighted: bool = False
) -> Source:
    """Rows read and prepared as the model's own were."""
    intake, features = model.intake, model.steps.inputs
    reading = replace(request.reading, na_values=[*intake.na_values, *request.reading.na_values])
    known = [*features, *(column.name for column in intake.others)]
    inputs, selection = open_inputs(
        request._replace(reading=reading), executor, log, transpose=intake.transpose, known=known
    )
    layout = known_layout(inputs, features, intake.others, selection)
    if weighted and intake.weights in inputs.first.names:
        layout = replace(layout, weights=intake.weights)
    return Source(inputs, layout, executor.memory, model.steps, refuse_missing=refuse_missing)


def source_of_scores(request: Request, model: Model, executor: Executor) -> Source:
    # A row of bare separators is a row without scores here, and must keep its place.
    inputs = Inputs(request.sources, request.reading, model.names, keep_empty=True)
    table, names = inputs.first, model.names
    vectors = [column for column, width in table.vector_widths.items() if width == model.k]
    if names[0] not in table.names and len(vectors) == 1:
        names = table.entries(vectors[0])
    labels = [Column(name, "label", reason) for name, role, reason in model.intake.others if role == "label"]
    layout = known_layout(inputs, names, labels, request.selection)
    return Source(inputs, layout, executor.memory, output_width=len(model.features))
