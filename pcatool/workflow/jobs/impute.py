"""The input table with its missing cells filled, and every other cell as it was."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.compute.sparse import dense
from pcatool.compute.steps.imputer import Fill
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.columns.layout import Layout
from pcatool.io.formats.columnar import float_type_for
from pcatool.io.output.frames import Frame, rounded, vectors
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.source import require_features, width_of_texts
from pcatool.io.stream.store import Reuse
from pcatool.io.table import LARGEST_EXACT_INTEGER, Table
from pcatool.records import Log, Reason, positions_of
from pcatool.report.outcome import Outcome
from pcatool.settings import Preparation
from pcatool.wording import listed
from pcatool.workflow.data.block_steps import prepared
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts
from pcatool.workflow.data.table_dataset import OpenTable, TableDataset
from pcatool.workflow.data.tables import guessed_table
from pcatool.workflow.outputs.sinks import Sink
from pcatool.workflow.run.executor import Executor


def fill_table(request: Request, executor: Executor, sink: Sink, log: Log) -> tuple[Outcome, tuple[str, ...]]:
    """What was read, and the features."""
    with guessed_table(request, executor, log, Preparation("impute")) as opened:
        require_features(opened.inputs, opened.layout)
        return _fill(opened, sink, log), opened.layout.features


def _fill(opened: OpenTable, sink: Sink, log: Log) -> Outcome:
    inputs, layout, table = opened.inputs, opened.layout, opened.inputs.first
    # Every column is also read as a label, which is how it comes out untouched.
    written = [at for at, column in enumerate(layout.columns) if column.reason != Reason.EXCLUDED]
    names = tuple(table.names[column] for column in written)
    width = max(width_of_texts(names), len(layout.features))
    dataset = TableDataset(opened._replace(layout=replace(layout, labels=names)), dense_width=width).with_gaps()
    dataset.keep(Reuse.OFTEN)
    recipe = dataset.recipe.then(Fill().learned(dataset))
    gappy = dataset.stats().counts < dataset.stats().rows
    if layout.empty:
        log.warn(f"nothing to estimate from, so left empty: {listed(layout.empty)}")

    sink.prefer_delimiter(table.delimiter)
    text_to_text = table.delimiter and sink.serialiser and sink.serialiser.delimiter
    from_text = any(one.is_text for one in inputs)
    labels, spans = dataset.labels, _spans(table, layout)

    def produce(block: Block) -> tuple[Frame, RowCounts]:
        absent = np.isnan(dense(block.values))
        block = prepared(recipe, block)
        filled = dense(block.values)
        absent &= ~np.isnan(filled)  # A row without any value stays as it is.
        if sink.digits and absent.any():
            filled[absent] = rounded(filled[absent], sink.digits)
        parts = dict(zip(written, block.labels, strict=True))
        for column, span in spans.items():
            if table.names[column] in layout.levels:  # An estimate lies between the answers.
                parts[column] = _as_floats(table, column, pa.float64(), filled[:, span])
            elif text_to_text and pa.types.is_string(parts[column].type):
                parts[column] = _patched(table, column, parts[column], filled[:, span.start], absent[:, span.start])
            elif from_text or column in table.vector_widths or gappy[span].any():
                parts[column] = _as_floats(table, column, parts[column].type, filled[:, span])
        return Frame(names, list(parts.values())), RowCounts.of(block, labels)

    counts = sink.write(sink.blocks_of(dataset).map(produce))
    counts.warn_of_estimates(log, dataset.noun, "stayed empty")
    return counts.outcome(dataset.prepared_by(recipe), log)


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
