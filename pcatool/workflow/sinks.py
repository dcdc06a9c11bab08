"""Where the rows of a result go, and the pass that sends them there."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Any, TypeVar

from pcatool.io.blocks import Block, Key
from pcatool.io.output.frames import Encoded, Encoding, Frame, encoding_for
from pcatool.io.output.publication import Publication
from pcatool.io.output.targets import Target
from pcatool.io.output.writers import write_all
from pcatool.io.source import Source
from pcatool.records import Log
from pcatool.settings import Writing
from pcatool.workflow.executor import Executor

S = TypeVar("S")
Produce = Callable[[Block], tuple[Frame, S]]
_GUARD_WARNING = "text that a spreadsheet would run as a formula got a leading apostrophe; --raw-text turns this off"


class Sink:
    """Takes a pass's summaries, and drops its rows."""

    encoding: Encoding | None = None

    @property
    def takes_rows(self) -> bool:
        return type(self) is not Sink

    @property
    def has_lists(self) -> bool:
        return self.encoding is not None and self.encoding.format in ("parquet", "arrow")

    def run(self, executor: Executor, source: Source, produce: Produce[S], merge: Callable[[S, S], S]) -> S:
        return executor.fold(source, lambda block: produce(block)[1], merge)


def _unzipped(results: Iterable[tuple[Any, S]], merge: Callable[[S, S], S], summary: list[S]) -> Iterator[Any]:
    """Yield the first halves, and leave the merged second halves in `summary`."""
    for rows, part in results:
        summary[:] = [reduce(merge, [*summary, part])]
        yield rows


def _converted(produce: Produce[S], convert: Callable[[Frame], Any]) -> Callable[[Block], tuple[Any, S]]:
    def work(block: Block) -> tuple[Any, S]:
        frame, summary = produce(block)
        return convert(frame), summary

    return work


class Kept(Sink):
    """Keeps the rows, or the first `limit` of them, in memory."""

    def __init__(self, limit: int | None = None) -> None:
        self.frames: list[Frame] = []
        self._limit = limit

    @property
    def names(self) -> list[str]:
        return list(self.frames[0].names)

    def rows(self) -> list[list[object]]:
        return [row for frame in self.frames for row in frame.cells()]

    def run(self, executor: Executor, source: Source, produce: Produce[S], merge: Callable[[S, S], S]) -> S:
        room, summary = self._limit, list[S]()
        work = _converted(produce, partial(Frame.head, rows=room))
        for frame in _unzipped(executor.map(source, work), merge, summary):
            if not self.frames or (frame.rows and room != 0):
                self.frames.append(frame.head(room))
                room = room and room - self.frames[-1].rows
        return summary[0]


class FileSink(Sink):
    encoding: Encoding

    def __init__(self, target: Target, encoding: Encoding, log: Log) -> None:
        self._target, self.encoding, self._log = target, encoding, log

    def run(self, executor: Executor, source: Source, produce: Produce[S], merge: Callable[[S, S], S]) -> S:
        summary: list[S] = []
        self._write(_unzipped(executor.map(source, _converted(produce, self.encoding.encode)), merge, summary))
        return summary[0]

    def write_frame(self, frame: Frame) -> None:
        self._write([self.encoding.encode(frame)])

    def _write(self, blocks: Iterable[Encoded]) -> None:
        if write_all(self._target, self.encoding, blocks):
            self._log.warn(_GUARD_WARNING)


class FolderSink(Sink):
    """Each partition becomes a file, written where it was computed."""

    encoding: Encoding

    def __init__(self, publication: Publication, location: str, encoding: Encoding, log: Log) -> None:
        self._folder, self.encoding, self._log = publication.add_folder("-o", location), encoding, log

    def run(self, executor: Executor, source: Source, produce: Produce[S], merge: Callable[[S, S], S]) -> S:
        from pcatool.io.output.parts import PartWriter

        writer = PartWriter(self._folder.staging, self.encoding)

        def write_part(key: Key, results: Iterator[tuple[Encoded, S]]) -> tuple[tuple[str, bool], S]:
            summary: list[S] = []
            return writer.write(key, _unzipped(results, merge, summary)), summary[0]

        summary: list[S] = []
        parts = executor.each_partition(source, _converted(produce, self.encoding.encode), write_part)
        for name, guarded in _unzipped(parts, merge, summary):
            self._folder.parts.append(name)
            if guarded:
                self._log.warn(_GUARD_WARNING)
        return summary[0]


def file_sink(publication: Publication, option: str, location: str, writing: Writing, log: Log) -> FileSink:
    encoding = encoding_for(location, writing)
    return FileSink(publication.add(option, location), encoding, log)


def rows_sink(publication: Publication, location: str, writing: Writing, log: Log) -> Sink:
    if location.endswith("/"):
        return FolderSink(publication, location, encoding_for(location, writing), log)
    return file_sink(publication, "-o", location, writing, log)
