"""Where the rows of a result go."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from pcatool.compute.model import Model
from pcatool.compute.rows import merged
from pcatool.io.output.frames import Frame
from pcatool.io.output.publication import Publication
from pcatool.io.output.serialiser import Serialised, Serialiser, serialiser_for
from pcatool.io.output.targets import Target
from pcatool.io.stream.blocks import Block
from pcatool.io.table import Key
from pcatool.records import Log
from pcatool.settings import Writing
from pcatool.workflow.data.dataset import Dataset
from pcatool.workflow.run.stream import Stream

type Results[S] = Stream[tuple[Frame, S]]  # Each block's rows, and a summary that merges.


class Sink:
    """Takes a pass's summaries, and drops its rows."""

    serialiser: Serialiser | None = None
    takes_rows = False
    is_stream = False  # Whether each row can be read as soon as it is written.

    @property
    def digits(self) -> int | None:
        return self.serialiser.writing.digits if self.serialiser else None

    @property
    def is_columnar(self) -> bool:
        """Whether its columns have types, and may hold lists."""
        return self.serialiser is not None and self.serialiser.format.has_types

    @property
    def holds_model(self) -> bool:
        """Whether the loadings go with the scores."""
        return self.serialiser is not None and self.serialiser.format.holds_model

    @property
    def takes_features(self) -> bool:
        """Whether the centred and scaled rows are wanted too, as a last part without names."""
        return bool(self.serialiser and self.serialiser.embedding and self.serialiser.embedding.has_matrix)

    def describe_scores(self, model: Model, dataset: Dataset, log: Log) -> None:
        if self.serialiser and self.holds_model:
            from pcatool.io.output.anndata import Embedding

            embedding = Embedding(model, dataset.anndata(model.features, log))
            self.serialiser = replace(self.serialiser, embedding=embedding)

    def prefer_delimiter(self, delimiter: str) -> None:
        """For CSV that should look like its input."""
        if self.serialiser and self.serialiser.format.name == "csv" and delimiter in (";", "|"):
            self.serialiser = replace(self.serialiser, delimiter=delimiter)

    def blocks_of(self, dataset: Dataset) -> Stream[Block]:
        return dataset.typed_stream() if self.is_columnar else dataset.stream()

    def write[S](self, results: Results[S]) -> S:
        return results.map(lambda result: result[1]).fold()


def _converted[S, T](results: Results[S], convert: Callable[[Frame], T]) -> Stream[tuple[T, S]]:
    return results.map(lambda result: (convert(result[0]), result[1]))


class _Summaries[S]:
    """Merges the summaries of the results that pass through it, and hands on their rows."""

    total: S

    def taken_from[T](self, results: Iterable[tuple[T, S]]) -> Iterator[T]:
        for number, (rows, summary) in enumerate(results):
            self.total = merged(self.total, summary) if number else summary
            yield rows


class MemorySink(Sink):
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

    def blocks_of(self, dataset: Dataset) -> Stream[Block]:
        return dataset.typed_stream() if self._limit is None else dataset.stream()

    def write[S](self, results: Results[S]) -> S:
        room, summaries = self._limit, _Summaries[S]()
        for frame in summaries.taken_from(_converted(results, partial(Frame.head, rows=room))):
            if not self.frames or (frame.rows and room != 0):
                self.frames.append(frame.head(room).detached())
                room = room and room - self.frames[-1].rows
        return summaries.total


class FileSink(Sink):
    serialiser: Serialiser
    takes_rows = True

    def __init__(self, target: Target, serialiser: Serialiser, log: Log) -> None:
        self._target, self.serialiser, self._log = target, serialiser, log
        self.is_stream = not target.is_staged and serialiser.format.has_lines

    def write[S](self, results: Results[S]) -> S:
        summaries = _Summaries[S]()
        self._write(summaries.taken_from(_converted(results, self.serialiser.serialise)))
        return summaries.total

    def write_frame(self, frame: Frame) -> None:
        self._write([self.serialiser.serialise(frame)])

    def _write(self, blocks: Iterable[Serialised]) -> None:
        for warning in self.serialiser.write(self._target, blocks):
            self._log.warn(warning)


class FolderSink(Sink):
    """Each partition becomes a file, written where it was computed."""

    serialiser: Serialiser
    takes_rows = True

    def __init__(self, publication: Publication, location: str, serialiser: Serialiser, log: Log) -> None:
        self._folder = publication.add_folder("-o", location)
        self.serialiser = serialiser
        self._log = log

    def write[S](self, results: Results[S]) -> S:
        from pcatool.io.output.parts import PartWriter

        writer = PartWriter(self._folder.staging, self.serialiser)

        def write_part(key: Key, results: Iterator[tuple[Serialised, S]]) -> tuple[tuple[str, list[str]], S]:
            summaries = _Summaries[S]()
            return writer.write(key, summaries.taken_from(results)), summaries.total

        summaries = _Summaries[S]()
        parts = _converted(results, self.serialiser.serialise).each_partition(write_part)
        for name, warnings in summaries.taken_from(parts):
            self._folder.parts.append(name)
            for warning in warnings:
                self._log.warn(warning)
        return summaries.total


def file_sink(publication: Publication, option: str, location: str, writing: Writing, log: Log) -> FileSink:
    serialiser = serialiser_for(location, writing)
    return FileSink(publication.add(option, location), serialiser, log)


def rows_sink(publication: Publication, location: str, writing: Writing, log: Log, *, of_scores: bool = False) -> Sink:
    if location.endswith("/"):
        return FolderSink(publication, location, serialiser_for(location, writing), log)
    serialiser = serialiser_for(location, writing, of_scores=of_scores)
    return FileSink(publication.add("-o", location), serialiser, log)
