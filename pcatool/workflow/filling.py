"""The input table with its missing cells filled, and every other cell as it was."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.blocks import Block
from pcatool.io.columnar import float_type_for
from pcatool.io.inputs import Inputs
from pcatool.io.layout import guessed_layout
from pcatool.io.output.frames import Frame, rounded, vectors
from pcatool.io.source import Source
from pcatool.io.table import LARGEST_EXACT_INTEGER
from pcatool.io.text.reader import TextTable
from pcatool.records import Log
from pcatool.report.account import Account
from pcatool.wording import listed
from pcatool.workflow.census import Census
from pcatool.workflow.executor import Executor
from pcatool.workflow.labelling import Labelling
from pcatool.workflow.opening import Request
from pcatool.workflow.passes import Adjustment, imputer_for, require_some_cells, survey
from pcatool.workflow.sinks import Sink


def fill_table(request: Request, executor: Executor, sink: Sink, log: Log) -> tuple[Account, tuple[str, ...]]:
    """What was read, and the features."""
    inputs = Inputs(request.sources, request.reading)
    table = inputs.first
    layout = guessed_layout(inputs, request.selection, log)
    # Every column is also read as a label, which is how it comes out untouched.
    source = Source(inputs, replace(layout, labels=tuple(table.names)), executor.memory)
    source.keep_blocks(1 / 4, surely_needed=True)
    rows, extent = survey(executor, source)
    require_some_cells(inputs.name, extent, layout.features)
    imputer = imputer_for(executor, source, rows, extent, Adjustment())
    if empty := [column.name for column in layout.columns if column.reason == "empty"]:
        log.warn(f"nothing to estimate from, so left empty: {listed(empty)}")

    first_entry = {name: at for at, name in enumerate(layout.features)}
    spans = {
        column: slice(start := first_entry[table.entries(column)[0]], start + table.vector_widths.get(column, 1))
        for column, role in enumerate(layout.columns)
        if role.role == "feature"
    }
    labelling, encoding = Labelling(layout, None), sink.encoding
    digits = encoding and encoding.writing.digits
    as_text = isinstance(table, TextTable) and encoding is not None and encoding.is_text
    if isinstance(table, TextTable) and encoding and encoding.format == "csv" and table.opening.delimiter in ";|":
        sink.encoding = replace(encoding, delimiter=table.opening.delimiter)

    def written(values: Array, column: int) -> pa.Array:
        """Estimates in the column's own notation."""
        assert isinstance(table, TextTable)
        sign = table.style.signs.get(column, "")
        texts = arrays.as_texts(arrays.from_numpy(values * 100 if sign == "%" else values))
        return arrays.joined([arrays.replaced(texts, ".", table.style.decimal), sign], "")

    def produce(block: Block) -> tuple[Frame, Census]:
        absent, filled = np.isnan(block.values), imputer.fill(block.values)
        if digits and block.complete is not None:
            filled[absent] = rounded(filled[absent], digits)
        parts = list(block.labels)
        for column, span in spans.items():
            gaps = absent[:, span.start]
            if as_text and pa.types.is_string(parts[column].type):
                if gaps.any():
                    estimates = written(filled[gaps, span.start], column)
                    parts[column] = arrays.call("replace_with_mask", parts[column], arrays.from_numpy(gaps), estimates)
            elif column in table.vector_widths:
                single = float_type_for({parts[column].type}) == pa.float32()
                parts[column] = vectors(filled[:, span].astype("f4" if single else "f8"))
            elif table.is_text or (extent.count[span] < rows).any():
                if (
                    pa.types.is_integer(parts[column].type)
                    and np.abs(filled[:, span]).max(initial=0) > LARGEST_EXACT_INTEGER
                ):
                    raise PcaError(
                        f"{table.name}: filling {table.names[column]} would round its long integers", "use --label"
                    )
                single = parts[column].type == pa.float32()
                parts[column] = arrays.from_numpy(filled[:, span.start].astype("f4" if single else "f8"))
        return Frame(table.names, parts), Census.of(block, labelling)

    census = sink.run(executor, source, produce, Census.merge)
    return census.account(source, labelling, layout.features, log, filled=True), layout.features
