"""Each column's role and statistics."""

import numpy as np
import pyarrow as pa

from pcatool.compute.column_stats import ColumnStats
from pcatool.compute.rows import Array
from pcatool.io.notation import missing_labels
from pcatool.io.stream.blocks import Block
from pcatool.records import Log, Reason
from pcatool.report.terminal.columns import ColumnFacts, TableFacts
from pcatool.settings import Preparation
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.table_dataset import TableDataset
from pcatool.workflow.data.tables import guessed_table
from pcatool.workflow.run.executor import Executor


def describe(request: Request, executor: Executor, log: Log, *, transpose: bool) -> TableFacts:
    def gaps(label: pa.Array) -> int:
        if not pa.types.is_string(label.type):
            return int(label.null_count)
        return int(np.count_nonzero(missing_labels(label, inputs.first.style)))

    def summarise(block: Block) -> tuple[ColumnStats, Array]:
        return ColumnStats.of(block.rows(with_gaps=True)), np.array([gaps(label) for label in block.labels])

    with guessed_table(request, executor, log, Preparation("mean", transpose=transpose)) as opened:
        inputs, layout = opened.inputs, opened.layout
        dataset = TableDataset(opened, dense_width=1)
        stats, label_gaps = dataset.stream().map(summarise).fold()
    table = inputs.first
    rows = stats.rows
    missing = dict(zip(layout.labels, label_gaps.tolist(), strict=True))
    figures = np.column_stack([stats.counts, stats.mean, stats.deviation, stats.low, stats.high]).tolist()
    of_feature = dict(zip(layout.features, figures, strict=True))
    columns = []
    for position, (name, role, reason) in enumerate(layout.columns):
        if role != "feature":
            columns.append(ColumnFacts(name, role, reason, rows if reason == Reason.EMPTY else missing.get(name)))
            continue
        for entry in table.entries(position):
            count, *statistics = of_feature[entry]
            columns.append(ColumnFacts(entry, role, reason, rows - int(count), *(statistics if count else ())))
    return TableFacts(inputs.name, rows, table.details, dataset.findings().notes, columns)
