"""The input table with its missing cells filled, and every other cell as it was."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array
from pcatool.compute.sparse import dense
from pcatool.compute.steps.imputer import Fill
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.columns.layout import Layout
from pcatool.io.formats.columnar import float_type_for
from pcatool.io.names import positions_of
from pcatool.io.output.frames import Frame, rounded, vectors
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.source import Source, width_of_texts
from pcatool.io.stream.store import Reuse
from pcatool.io.table import LARGEST_EXACT_INTEGER, Table
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Log, Reason
from pcatool.report.outcome import Outcome
from pcatool.settings import Preparation
from pcatool.wording import listed
from pcatool.workflow.data.dataset import PreparedRows, prepared
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts
from pcatool.workflow.data.tables import table_to_learn_from
from pcatool.workflow.outputs.sinks import Sink
from pcatool.workflow.run.executor import Executor


def fill_table(request: Request, executor: Executor, sink: Sink, log: Log) -> tuple[Outcome, tuple[str, ...]]:
    """What was read, and the features."""
    with table_to_learn_from(request, Preparation("impute"), executor, log, purpose="impute") as (inputs, layout):
        return _fill(inputs, layout, executor, sink, log)


def _fill(inputs: Inputs, layout: Layout, executor: Executor, sink: Sink, log: Log) -> tuple[Outcome, tuple[str, ...]]:
    table = inputs.first
    # Every column is also read as a label, which is how it comes out untouched.
    written = [at for at, column in enumerate(layout.columns) if column.reason != Reason.EXCLUDED]
    names = tuple(table.names[column] for column in written)
    width = width_of_texts(names)
    source = Source(inputs, replace(layout, labels=names), executor.memory, log, reuse=Reuse.OFTEN, output_width=width)
    rows = PreparedRows(executor, source, Recipe(layout.features), with_gaps=True)
    recipe, gappy = Recipe(layout.features).then(Fill().learned(rows)), rows.stats().counts < rows.stats().rows
    if layout.empty:
        log.warn(f"nothing to estimate from, so left empty: {listed(layout.empty)}")

    sink.prefer_delimiter(table.delimiter)
    text_to_text = table.delimiter and sink.serialiser and sink.serialiser.is_text
    from_text = any(one.is_text for one in inputs)
    labelling, spans = Labels(layout, None), _spans(table, layout)

    def produce(block: Block) -> tuple[Frame, RowCounts]:
        absent = np.isnan(dense(block.values))
        block = prepared(recipe, block)
        filled = dense(block.values)
        absent &= ~np.isnan(filled)  # A row without any value stays as it is.
        if sink.digits and absent.any():
            filled[absent] = rounded(filled[absent], sink.digits)
        parts = dict(zip(written, block.labels, strict=True))
        for column, span in spans.items():
            if text_to_text and pa.types.is_string(parts[column].type):
                parts[column] = _patched(table, column, parts[column], filled[:, span.start], absent[:, span.start])
            elif from_text or column in table.vector_widths or gappy[span].any():
                parts[column] = _as_floats(table, column, parts[column].type, filled[:, span])
        return Frame(names, list(parts.values())), RowCounts.of(block, labelling)

    counts = sink.run(executor, source, produce)
    counts.warn_of_estimates(log, "stayed empty")
    return counts.outcome(source, labelling, layout.features, log, filled=True), layout.features


def _spans(table: Table, layout: Layout) -> dict[int, slice]:
    """Where each feature column of the table stands in a block's matrix."""
    position = positions_of(layout.features)
    entries = {at: table.entries(at) for at, column in enumerate(layout.columns) if column.role == "feature"}
    return {at: slice(position[names[0]], position[names[-1]] + 1) for at, names in entries.items()}


def _patched(table: Table, column: int, texts: pa.Array, values: Array, gaps: Array) -> pa.Array:
    """The column's own texts, with estimates in its own notation at the gaps."""
    if not gaps.any():
        return texts
    sign = table.style.signs.get(column, "")
    estimates = arrays.as_texts(arrays.from_numpy(values[gaps] * 100 if sign == "%" else values[gaps]))
    estimates = arrays.replaced(estimates, ".", table.style.decimal)
    leads = sign and arrays.matches(texts, rf"^\W*[{sign}]").any()
    estimates = arrays.joined([sign, estimates] if leads else [estimates, sign], "")
    return arrays.call("replace_with_mask", texts, arrays.from_numpy(gaps), estimates)


def _as_floats(table: Table, column: int, kind: pa.DataType, values: Array) -> pa.Array:
    if pa.types.is_integer(kind) and np.abs(values).max(initial=0) > LARGEST_EXACT_INTEGER:
        cure = Cure("to leave it as it is", label=[table.names[column]])
        raise PcaError(f"{table.name}: filling {table.names[column]} would round its long integers", cure)
    values = values.astype(f"f{float_type_for({kind}).byte_width}")
    return (
        vectors(values) if column in table.vector_widths else arrays.from_numpy(values[:, 0], ~np.isnan(values[:, 0]))
    )
