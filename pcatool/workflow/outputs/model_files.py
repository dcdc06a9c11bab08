"""The outputs that describe a model: loadings, variance, the table for a paper, and the model itself."""

from collections.abc import Callable, Collection

import numpy as np

from pcatool.compute.interpret import loadings_of
from pcatool.compute.model import Model
from pcatool.compute.outliers.monitor import Monitor
from pcatool.io import arrays
from pcatool.io.models.file import model_bytes
from pcatool.io.output.catalogue import TABLE_NAMES, ending_of, require_model_name
from pcatool.io.output.frames import Frame
from pcatool.io.output.publication import Publication
from pcatool.io.output.serialiser import serialiser_for
from pcatool.records import Log
from pcatool.settings import LoadingsKind, ModelOutputs, Writing
from pcatool.workflow.outputs.sinks import FileSink, file_sink


def loadings_frame(model: Model, kind: LoadingsKind | None) -> Frame:
    return Frame(["feature", *model.basis.names], [arrays.texts_of(model.features), loadings_of(model, kind)])


def variance_frame(model: Model) -> Frame:
    figures = np.column_stack([model.basis.explained, model.ratios, np.minimum(np.cumsum(model.ratios), 1.0)])
    return Frame(["component", "variance", "ratio", "cumulative"], [arrays.texts_of(model.basis.names), figures])


def table_frame(model: Model, cutoff: float) -> Frame:
    from pcatool.report.paper_table import paper_table

    table = paper_table(model, cutoff)
    return Frame(table.header, [arrays.texts_of(table.names), table.figures])


def _table_writer(
    publication: Publication, location: str, cutoff: float, writing: Writing, log: Log
) -> Callable[[Model], None]:
    from pcatool.report.paper_table import PaperTable, paper_table

    pages = {
        "md": PaperTable.as_markdown,
        "html": PaperTable.as_html,
        "htm": PaperTable.as_html,
        "txt": PaperTable.as_text,
    }
    extension, codec = ending_of(location)
    if location == "-" and not writing.output_format:
        extension = "txt"
    if extension in pages and not codec:
        target = publication.add("--table", location)
        return lambda model: target.write(pages[extension](paper_table(model, cutoff)).encode())
    serialiser = serialiser_for(location, writing, f".html, .md, .txt, {TABLE_NAMES}")
    sink = FileSink(publication.add("--table", location), serialiser, log)
    return lambda model: sink.write_frame(table_frame(model, cutoff))


class ModelFiles:
    """Claims its destinations when it is made, the model's last, and fills them in `write`."""

    def __init__(
        self,
        publication: Publication,
        outputs: ModelOutputs,
        writing: Writing,
        log: Log,
        updates: Collection[str | None] = (),
    ) -> None:
        """`updates` are the input models that the saved one may replace."""
        self._kind = outputs.loadings_kind
        if self._kind and outputs.loadings is None:
            log.warn("--loadings-kind has no effect, since no loadings are written; add --loadings FILE")
        self._loadings, self._variance = (
            None if location is None else file_sink(publication, option, location, writing, log)
            for option, location in (("--loadings", outputs.loadings), ("--variance", outputs.variance))
        )
        table, cutoff = outputs.table, outputs.cutoff or 0
        self._table = None if table is None else _table_writer(publication, table, cutoff, writing, log)
        self._model = None
        if outputs.save_model is not None:
            require_model_name(outputs.save_model)
            self._model = publication.add("--save-model", outputs.save_model, updates)

    def write(self, model: Model, monitor: Monitor | None) -> None:
        if self._loadings:
            self._loadings.write_frame(loadings_frame(model, self._kind))
        if self._variance:
            self._variance.write_frame(variance_frame(model))
        if self._table:
            self._table(model)
        if self._model:
            assert monitor is not None
            self._model.write(model_bytes(model, monitor))
