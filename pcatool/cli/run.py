"""What every command does around its own work: claim outputs, run, publish, and tell."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Self

import orjson

from pcatool.errors import PcaError
from pcatool.io.output.publication import Publication
from pcatool.io.storage.locations import expand
from pcatool.records import Log
from pcatool.report.documents import Document
from pcatool.report.terminal.console import Line, show, width_of, wrapped
from pcatool.report.terminal.progress import Progress
from pcatool.report.terminal.summary import preview
from pcatool.settings import Joining, Reading, Running, Selection, Verbosity, Writing, require
from pcatool.stopping import on_stop
from pcatool.workflow.data.request import Join, Request
from pcatool.workflow.outputs.sinks import MemorySink, Sink, rows_sink
from pcatool.workflow.run.executor import Executor

_PREVIEW_ROWS = 6


def request_for(
    inputs: Sequence[str] | None, reading: Reading, selection: Selection, joining: Joining | None = None
) -> Request:
    require(inputs or not os.isatty(0), "no input was given", "name a file, or pipe a table in")
    join = None
    if joining and joining.metadata is not None:
        files = expand([joining.metadata])
        require(len(files) == 1, "--metadata must be one file")
        join = Join(files[0], joining.metadata_key)
    return Request(expand(inputs or ["-"]), reading, selection, join)


class Run:
    def __init__(
        self,
        verbosity: Verbosity,
        running: Running | None = None,
        request: Request | None = None,
        models: Sequence[str | None] = (),
        cluster: str | None = None,
    ) -> None:
        """`request` and `models` are the inputs, which no output may overwrite."""
        inputs = [*(request.paths if request else ()), *filter(None, models)]
        require(inputs.count("-") <= 1, "standard input can be read only once", "give the others as files")
        self.verbosity, self.log = verbosity, Log(tell=_show_warning)
        self._preview: MemorySink | None = None
        self._open = ExitStack()
        self.publication = self._open.enter_context(Publication(inputs))
        self._json = self.publication.add("--json", "-") if verbosity.json else None
        progress = Progress(shown=sys.stderr.isatty() and not verbosity.quiet)
        if cluster is None:
            self.executor = Executor(running or Running(), progress)
        else:
            from pcatool.workflow.run.dask import ClusterExecutor

            self.executor = ClusterExecutor(cluster, running or Running(), progress)
        self._open.enter_context(on_stop(self.executor.close))
        self._open.callback(self.executor.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._open.close()

    @property
    def draws(self) -> bool:
        """Whether a person is looking at the summary, and no pipe is waiting."""
        return sys.stderr.isatty() and sys.stdout.isatty() and not (self.verbosity.quiet or self.verbosity.json)

    def sink(
        self, output: str | None, writing: Writing, *, has_other_outputs: bool = False, of_scores: bool = False
    ) -> Sink:
        """Rows go where -o says; with no output named, to standard output, or a few of them to a terminal."""
        if output is not None:
            return rows_sink(self.publication, output, writing, self.log, of_scores=of_scores)
        if has_other_outputs or self.verbosity.json:
            return Sink()
        if sys.stdout.isatty():
            self._preview = MemorySink(_PREVIEW_ROWS)
            return self._preview
        return rows_sink(self.publication, "-", writing, self.log)

    def stop_if_strict(self) -> None:
        if self.verbosity.strict and self.log.warnings:
            self.executor.progress.stop()
            self._show_warnings()
            raise PcaError("stopped by a warning, because of --strict", "no file was replaced", self.log.cure or "")

    def finish(
        self,
        summary: Callable[[int], list[Line]],
        document: Callable[[], Document],
        *,
        summary_is_result: bool = False,
        last_check: Callable[[], None] = lambda: None,
    ) -> None:
        self.executor.progress.stop()
        self.stop_if_strict()
        if self._json:
            options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
            text = orjson.dumps(document() | {"warnings": self.log.warnings}, option=options)
            self.publication.commit(last_check, partial(self._json.write, text))
        else:
            self.publication.commit(last_check, partial(self._tell, summary, summary_is_result))
        self._show_warnings()

    def _tell(self, summary: Callable[[int], list[Line]], summary_is_result: bool) -> None:
        if not self.verbosity.quiet:
            stream = sys.stdout if summary_is_result else sys.stderr
            lines = summary(width_of(stream))
            if files := self.publication.files:
                room_for_whole_names = max(width_of(stream), *(len(name) + 30 for name in files))
                lines += wrapped("wrote", files, room_for_whole_names, most_lines=9)
            show(lines, stream)
        if self._preview:
            show(preview(self._preview.names, self._preview.rows(), width_of(sys.stdout)), sys.stdout)

    def _show_warnings(self) -> None:
        for warning in self.log.warnings:
            if warning not in self.log.told:
                _show_warning(warning)


def _show_warning(warning: str) -> None:
    show([[("warning: ", "bold yellow"), warning]])
