"""Turning scores back into rows."""

from pcatool.compute.model import Model
from pcatool.compute.sparse import dense
from pcatool.io import arrays
from pcatool.io.names import list_column
from pcatool.io.output.frames import Frame
from pcatool.io.stream.blocks import Block
from pcatool.records import Log
from pcatool.report.outcome import Outcome
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts
from pcatool.workflow.data.tables import dataset_of_scores
from pcatool.workflow.jobs.transform import as_output
from pcatool.workflow.outputs.sinks import Sink
from pcatool.workflow.run.executor import Executor


def reconstruct(request: Request, model: Model, executor: Executor, sink: Sink, log: Log) -> Outcome:
    lasting, indicators = model.recipe.lasting, model.recipe.indicators
    vector = list_column(lasting.features) if sink.is_columnar else None
    digits = sink.digits
    results = [vector] if vector else list(lasting.features)
    if indicators:
        results += indicators.columns

    with dataset_of_scores(request, model, executor, log) as dataset:
        labels = dataset.labels
        names = labels.names_beside(results, log)

        def produce(block: Block) -> tuple[Frame, RowCounts]:
            values, categories = model.reconstruct(dense(block.values))
            numbers = [as_output(values, block, digits, bool(vector))] if lasting.features else []
            levels = [arrays.take(arrays.texts_of(levels), codes) for codes, levels in categories]
            return Frame(names, [*block.labels, *numbers, *levels]), RowCounts.of(block, labels)

        outcome = sink.write(sink.blocks_of(dataset).map(produce)).outcome(dataset, log)
    done = ", ".join(filter(None, (step.describe() for step in lasting.steps)))
    return outcome._replace(notes=[*outcome.notes, f"not undone: {done}"]) if done else outcome
