"""Reading a long table for --pivot."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcatool.errors import PcaError
from pcatool.io.columns.clocks import is_time_name
from pcatool.io.columns.layout import Layout, guessed_layout
from pcatool.io.columns.selection import items_of, select
from pcatool.io.names import is_named_by
from pcatool.io.stream.long_lines import CodedBlock, Lines
from pcatool.io.stream.pivoted import LongTable, pivoted
from pcatool.io.stream.source import no_rows_error
from pcatool.io.table import Table
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Column, Log, Reason
from pcatool.settings import Selection
from pcatool.wording import quoted
from pcatool.workflow.data.table_dataset import OpenTable, TableDataset


def long_layout(inputs: Inputs, selection: Selection, log: Log) -> Layout:
    """The values are its one feature. Every column that could identify a row is a label."""
    table = inputs.first
    pivot = [table.names[column] for column in select(table, selection.pivot, "--pivot")]
    if len(set(pivot)) != 2 or len(pivot) != 2:
        raise PcaError("--pivot takes two columns", "name the one with the names, then the one with the values")
    if table.names.index(pivot[1]) in table.vector_widths:
        raise PcaError(f"--pivot: {quoted(pivot[1])} holds lists", "name a column of single numbers")
    own = Selection(pivot[1:], _excluded_in(table, selection), [*selection.label, pivot[0]], selection.drop_rows)
    layout = guessed_layout(inputs, own, log)
    if not layout.features:
        raise PcaError(
            f"--pivot: {quoted(pivot[1])} holds the values, so it cannot be a label or be left out", "mend that"
        )
    columns = list(layout.columns)
    spare = [at for at, (_, role, reason) in enumerate(columns) if role == "ignored" and reason != Reason.EXCLUDED]
    if spare := [at for at in spare if at not in table.vector_widths]:
        numbers = next(inputs.previews(np.array(spare))).evidence(np.array(spare)).values
        for at, is_whole in zip(spare, (np.nan_to_num(numbers) % 1 == 0).all(axis=0), strict=True):
            if is_time_name(name := columns[at].name):
                columns[at] = Column(name, "label", Reason.TIME_NAME)
            elif is_whole:
                columns[at] = Column(name, "label", Reason.WHOLE_NUMBERS)
    labels = (pivot[0], *(name for name, role, _ in columns if role == "label" and name != pivot[0]))
    # Totals are looked for among the rows of the result.
    return replace(layout, columns=tuple(columns), labels=labels, pivot=tuple(pivot), seeks_totals=False, watched={})


def _excluded_in(table: Table, selection: Selection) -> list[str]:
    items = items_of(table, selection.exclude)
    return [item for item in items if any(is_named_by(name, item) for name in table.names)]


def pivoted_inputs(long: OpenTable, selection: Selection, wanted: Sequence[str] = ()) -> tuple[Inputs, Selection]:
    """With what is left of the selection, which is about the features."""
    inputs, layout, executor, _ = long
    table = inputs.first
    dataset = TableDataset(long)
    lines = Lines(layout.labels, dataset.typed_stream().map(CodedBlock.of), executor.memory)
    if not lines.count:
        raise no_rows_error(inputs.name)
    others = {column.name: column for column in layout.columns if column.name in layout.labels[1:]}
    needed = [table.names[column] for column in select(table, selection.label, "--label")]
    described = LongTable(
        inputs.name, lines, layout.labels[0], others, [one for one in others if one in needed], table.style
    )
    result = pivoted(described, executor.memory, wanted, selection.time)
    result.details, result.notes[:0] = table.details, dataset.findings().notes
    exclude = [item for item in items_of(table, selection.exclude) if item not in _excluded_in(table, selection)]
    reading = replace(
        inputs.reading, levels=(), skip_rows=None, skip_footer=0 if inputs.reading.skip_footer == 0 else None
    )
    chosen = [result.names[at] for at in select(result, selection.columns, "-c") if at not in result.label_reasons]
    return Inputs([result], reading), Selection(chosen or selection.columns, exclude)
