"""Each column's role and statistics."""

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.columns.layout import Layout
from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.notation import missing_words
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.inputs import Inputs
from pcatool.io.stream.source import Source
from pcatool.records import Log
from pcatool.report.column_table import ColumnFacts, TableFacts
from pcatool.settings import Preparation
from pcatool.workflow.executor import Executor
from pcatool.workflow.opening import table_to_learn_from
from pcatool.workflow.preparing import Survey
from pcatool.workflow.request import Request

_Sums = tuple[Survey, Array, Inspection]  # The array counts the missing cells in each label.


def describe(request: Request, executor: Executor, log: Log, *, transpose: bool) -> TableFacts:
    with table_to_learn_from(request, Preparation("mean", transpose=transpose), executor, log) as (inputs, layout):
        return _describe(inputs, layout, executor, log)


def _describe(inputs: Inputs, layout: Layout, executor: Executor, log: Log) -> TableFacts:
    source = Source(inputs, layout, executor.memory, needs_features=False)
    words = missing_words(inputs.reading)

    def gaps(label: pa.Array) -> int:
        if not pa.types.is_string(label.type):
            return int(label.null_count)
        found = arrays.positions_in(arrays.call("ascii_lower", label), arrays.texts_of(words))
        return int(label.null_count + np.count_nonzero(found >= 0))

    def summarise(block: Block) -> _Sums:
        return Survey.of(block), np.array([gaps(label) for label in block.labels]), block.inspection

    def merge(left: _Sums, right: _Sums) -> _Sums:
        return left[0].merge(right[0]), left[1] + right[1], left[2].merge(right[2])

    (rows, extent), label_gaps, inspection = executor.fold(source, summarise, merge)
    notes = inspection.conclude(inputs, layout, log)
    table, missing = inputs.first, dict(zip(layout.labels, label_gaps.tolist(), strict=True))
    figures = np.column_stack([extent.count, extent.mean, extent.deviation, extent.low, extent.high]).tolist()
    of_feature = dict(zip(layout.features, figures, strict=True))
    columns = []
    for position, (name, role, reason) in enumerate(layout.columns):
        if role != "feature":
            columns.append(ColumnFacts(name, role, reason, rows if reason == "empty" else missing.get(name)))
            continue
        for entry in table.entries(position):
            count, *statistics = of_feature[entry]
            columns.append(ColumnFacts(entry, role, reason, rows - int(count), *(statistics if count else ())))
    return TableFacts(inputs.name, rows, table.details, [*inputs.notes, *notes], columns)
