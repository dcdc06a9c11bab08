"""Where the rows of a result go, and the pass that sends them there."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

from pcatool.io.output.frames import Frame
from pcatool.io.output.publication import Publication
from pcatool.io.output.serialising import Encoded, Encoding, encoding_for
from pcatool.io.output.targets import Target
from pcatool.io.output.writers import write_all
from pcatool.io.stream.blocks import Block, Key
from pcatool.io.stream.label_types import as_type, common_types
from pcatool.io.stream.source import Source
from pcatool.records import Log
from pcatool.settings import Writing
from pcatool.workflow.executor import Executor

S = TypeVar("S")
T = TypeVar("T")
Produce = Callable[[Block], tuple[Frame, S]]
_GUARD_WARNING = "text that a spreadsheet would run as a formula got a leading apostrophe; --raw-text turns this off"


class Sink:
    """Takes a pass's summaries, and drops its rows."""

    encoding: Encoding | None = None
    takes_rows = False

    @property
    def digits(self) -> int | None:
        return self.encoding.writing.digits if self.encoding else None

    @property
    def is_columnar(self) -> bool:
        return self.encoding is not None and self.encoding.format in ("parquet", "arrow")

    def run(self, executor: Executor, source: Source, produce: Produce[S], merge: Callable[[S, S], S]) -> S:
        return executor.fold(source, lambda block: produce(block)[1], merge)


class _Summaries(Generic[S]):
    """Merges the summaries of the results that pass through it, and hands on their rows."""

    total: S

    def __init__(self, merge: Callable[[S, S], S]) -> None:
        self._merge = merge

    def taken_from(self, results: Iterable[tuple[T, S]]) -> Iterator[T]:
        for number, (rows, summary) in enumerate(results):
            self.total = self._merge(self.total, summary) if number else summary
            yield rows


def _work(
    source: Source, produce: Produce[S], convert: Callable[[Frame], T], *, typed: bool
) -> Callable[[Block], tuple[T, S]]:
    """`typed` is for a result in which each column has one type, whichever file its rows came from."""
    kinds = common_types(source.inputs, source.layout.labels) if typed and len(source.inputs) > 1 else None

    def work(block: Block) -> tuple[T, S]:
        if kinds:
            block = replace(block, labels=tuple(map(as_type, block.labels, kinds)))
        frame, summary = produce(block)
        return convert(frame), summary

    return work


class Kept(Sink):
    """Keeps the rows, or the first `limit` of them, in memory."""

    takes_rows = True

    def __init__(self, limit: int | None = None) -> None:
        self.frames: list[Frame] = []
        self._limit = limit

    @property
    def names(self) -> list[str]:
        return list(self.frames[0].names)

    def rows(self) -> list[list[object]]:
        return [row for frame in self.frames for row in frame.cells()]

    def run(self, executor: Executor, source: Source, produce: Produce[S], merge: Callable[[S, S], S]) -> S:
        room, summaries = self._limit, _Summaries(merge)
        work = _work(source, produce, partial(Frame.head, rows=room), typed=room is None)
        for frame in summaries.taken_from(executor.map(source, work)):
            if not self.frames or (frame.rows and room != 0):
                self.frames.append(frame.head(room))
                room = room and room - self.frames[-1].rows
        return summaries.total


class FileSink(Sink):
    encoding: Encoding
    takes_rows = True

    def __init__(self, target: Target, encoding: Encoding, log: Log) -> None:
        self._target, self.encoding, self._log = target, encoding, log

    def run(self, executor: Executor, source: Source, produce: Produce[S], merge: Callable[[S, S], S]) -> S:
        summaries = _Summaries(merge)
        work = _work(source, produce, self.encoding.encode, typed=self.is_columnar)
        self._write(summaries.taken_from(executor.map(source, work)))
        return summaries.total

    def write_frame(self, frame: Frame) -> None:
        self._write([self.encoding.encode(frame)])

    def _write(self, blocks: Iterable[Encoded]) -> None:
        if write_all(self._target, self.encoding, blocks):
            self._log.warn(_GUARD_WARNING)


class FolderSink(Sink):
    """Each partition becomes a file, written where it was computed."""

    encoding: Encoding
    takes_rows = True

    def __init__(self, publication: Publication, location: str, encoding: Encoding, log: Log) -> None:
        self._folder, self.encoding, self._log = publication.add_folder("-o", location), encoding, log

    def run(self, executor: Executor, source: Source, produce: Produce[S], merge: Callable[[S, S], S]) -> S:
        from pcatool.io.output.parts import PartWriter

        writer = PartWriter(self._folder.staging, self.encoding)

        def write_part(key: Key, results: Iterator[tuple[Encoded, S]]) -> tuple[tuple[str, bool], S]:
            summaries = _Summaries(merge)
            return writer.write(key, summaries.taken_from(results)), summaries.total

        summaries = _Summaries(merge)
        work = _work(source, produce, self.encoding.encode, typed=self.is_columnar)
        parts = executor.each_partition(source, work, write_part)
        for name, guarded in summaries.taken_from(parts):
            self._folder.parts.append(name)
            if guarded:
                self._log.warn(_GUARD_WARNING)
        return summaries.total


def file_sink(publication: Publication, option: str, location: str, writing: Writing, log: Log) -> FileSink:
    encoding = encoding_for(location, writing)
    return FileSink(publication.add(option, location), encoding, log)


def rows_sink(publication: Publication, location: str, writing: Writing, log: Log) -> Sink:
    if location.endswith("/"):
        return FolderSink(publication, location, encoding_for(location, writing), log)
    return file_sink(publication, "-o", location, writing, log)
