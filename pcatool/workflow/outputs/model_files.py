"""The outputs that describe a model: loadings, variance, the table for a paper, and the model itself."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping

import numpy as np

from pcatool.compute.interpret import loadings_of
from pcatool.compute.model import Model
from pcatool.compute.outliers.monitor import Monitor
from pcatool.io import arrays
from pcatool.io.models.file import model_bytes
from pcatool.io.output.catalogue import TABLE_NAMES, ending_of, require_model_name
from pcatool.io.output.frames import Frame, concatenated
from pcatool.io.output.publication import Publication
from pcatool.io.output.serialiser import serialiser_for
from pcatool.records import Log
from pcatool.settings import LoadingsKind, ModelOutputs, Writing, require
from pcatool.workflow.outputs.sinks import FileSink, file_sink

_LONGEST_NAME = 100


def loadings_frame(model: Model, kind: LoadingsKind | None) -> Frame:
    return Frame(["feature", *model.basis.names], [arrays.texts_of(model.features), loadings_of(model, kind)])


def variance_frame(model: Model) -> Frame:
    figures = np.column_stack([model.basis.explained, model.ratios, np.minimum(np.cumsum(model.ratios), 1.0)])
    return Frame(["component", "variance", "ratio", "cumulative"], [arrays.texts_of(model.basis.names), figures])


def by_group(label: str, models: Mapping[str, Model], frame_of: Callable[[Model], Frame]) -> Frame:
    """Each group's frame, with the group as a first column."""
    frames = [frame_of(model) for model in models.values()]
    whole = concatenated(frames)
    groups = arrays.take(arrays.texts_of(list(models)), np.repeat(np.arange(len(frames)), frames[0].rows))
    return Frame([f"{label}_label" if label in whole.names else label, *whole.names], [groups, *whole.parts])


def table_frame(model: Model, cutoff: float) -> Frame:
    from pcatool.report.paper_table import paper_table

    table = paper_table(model, cutoff)
    frame = Frame(table.header, [arrays.texts_of(table.names), table.figures])
    if not any(table.descriptions):
        return frame
    return Frame([*frame.names, "label"], [*frame.parts, arrays.texts_of(table.descriptions)])


def _table_writer(
    publication: Publication, location: str, cutoff: float, writing: Writing, log: Log
) -> Callable[[Model], None]:
    from pcatool.report.paper_table import PaperTable, paper_table

    pages = {
        "md": PaperTable.as_markdown,
        "html": PaperTable.as_html,
        "htm": PaperTable.as_html,
        "tex": PaperTable.as_latex,
        "txt": PaperTable.as_text,
    }
    extension, codec = ending_of(location)
    if location == "-" and not writing.output_format:
        extension = "txt"
    if extension in pages and not codec:
        target = publication.add("--table", location)
        return lambda model: target.write(pages[extension](paper_table(model, cutoff)).encode())
    serialiser = serialiser_for(location, writing, f".html, .md, .tex, .txt, {TABLE_NAMES}")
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
        *,
        for_groups: bool = False,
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
        self._model = self._folder = None
        self._file_names = Counter[str]()
        if outputs.save_model is not None and for_groups:
            require(
                outputs.save_model.endswith("/"), "--by saves a model for each group", "name a folder, as in models/"
            )
            self._folder = publication.add_folder("--save-model", outputs.save_model, of_models=True)
        elif outputs.save_model is not None:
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

    def save_group(self, label: str, group: str, model: Model, learn_monitor: Callable[[], Monitor] | None) -> None:
        if not (self._folder and learn_monitor):
            return
        from pcatool.io.output.parts import staged_in

        stem = f"{_as_file_name(label or 'group')}={_as_file_name(group)}"
        self._file_names[stem.casefold()] += 1
        if (uses := self._file_names[stem.casefold()]) > 1:  # Some file systems do not tell capitals apart.
            stem += f"~{uses}"
        with staged_in(self._folder.staging, f"{stem}.json") as target:
            target.write(model_bytes(model, learn_monitor()))
        self._folder.parts.append(f"{stem}.json")

    def write_groups(self, label: str, models: Mapping[str, Model]) -> None:
        if self._loadings:
            self._loadings.write_frame(by_group(label, models, lambda model: loadings_frame(model, self._kind)))
        if self._variance:
            self._variance.write_frame(by_group(label, models, variance_frame))


def _as_file_name(text: str) -> str:
    """What a shell or a path would act on is written as in a URL."""
    safe = re.sub(r"[^\w.+-]|^[.-]", lambda odd: "".join(f"%{byte:02X}" for byte in odd[0].encode()), text)
    return safe.encode()[:_LONGEST_NAME].decode(errors="ignore")
