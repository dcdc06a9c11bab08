"""From Python's arguments to a job, and from its rows to a DataFrame."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import fields
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from pcatool.compute.model import Model
from pcatool.errors import PcaWarning
from pcatool.io.formats.dataframes import Data, data_frame, index_labels, sources_of
from pcatool.records import Log
from pcatool.report.outcome import Outcome
from pcatool.settings import BadRows, Quotes, Reading, Running, Selection, require, scale_text
from pcatool.workflow.data.request import Join, Request
from pcatool.workflow.outputs.sinks import MemorySink
from pcatool.workflow.run.executor import Executor

Names = str | Sequence[str]


class Options(TypedDict, total=False):
    """What every function that reads data takes, named as on the command line."""

    exclude: Names
    label: Names
    drop_rows: Names
    pivot: Names
    time: Names
    within: Names
    metadata: Data
    metadata_key: str
    delimiter: str
    header: bool
    header_rows: int
    skip_rows: int
    skip_footer: int
    decimal: str
    thousands: str
    quotes: Quotes
    ignore_suffix: bool
    encoding: str
    na_values: str | float | Sequence[str | float]
    levels: str | Sequence[str] | Sequence[Sequence[str]]
    sheet: str
    raw_text: bool
    bad_rows: BadRows
    jobs: int
    memory: int | str


class Job(NamedTuple):
    request: Request
    executor: Executor
    log: Log
    index_labels: list[str]  # The columns that were made of a DataFrame's index.
    keeps_rows: bool  # Whether the result has the rows of the data.


@contextmanager
def job_for(
    data: Data,
    options: Options,
    *,
    model: Model | None = None,
    names: Sequence[str] = (),
    transpose: bool = False,
    columns: Names | None = None,
    by_labels: bool = False,
) -> Iterator[Job]:
    """A bare array has the `model`'s columns, or these `names`. A job that goes `by_labels` gets the index too."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    given = {**options, "columns": columns, "levels": _scale_texts(options.get("levels") or ())}
    reading = _settings(Reading, given)
    selection = _settings(Selection, given)
    log = Log()
    metadata = None
    if (table := options.get("metadata")) is not None:
        metadata = Join(sources_of(table, Reading(), index_is_label=True)[0], options.get("metadata_key"))
    require(metadata or options.get("metadata_key") is None, "metadata_key needs metadata")
    is_long = bool(selection.pivot)
    if model:
        names, transpose = model.recipe.inputs, model.read_spec.transpose
        is_long |= bool(model.read_spec.pivot) and names[0] not in getattr(data, "columns", ())
        by_labels |= bool(model.recipe.past_rows or model.read_spec.time or model.read_spec.within)
    needs_labels = by_labels or is_long or metadata or selection.drop_rows or selection.time or selection.within
    index = index_labels(data) if needs_labels and not transpose else {}
    if index and isinstance(data, pd.DataFrame):
        data = data.assign(**index)
    sources = sources_of(data, reading, () if transpose else names, index_is_label=transpose)
    with closing(Executor(_settings(Running, given))) as executor:
        yield Job(
            Request(sources, reading, selection, metadata), executor, log, list(index), not (transpose or is_long)
        )
    issue_warnings(log, 4)


def _settings[Settings: (Reading, Running, Selection)](group: type[Settings], given: dict[str, Any]) -> Settings:
    chosen: dict[str, Any] = {}
    for field in fields(group):
        if (value := given.get(field.name)) is not None:
            chosen[field.name] = as_strings(value) if field.default == () else value
    return group(**chosen)


def _scale_texts(levels: str | Sequence[str] | Sequence[Sequence[str]]) -> list[str]:
    """From comma lists, from lists of words, or from one list of words."""
    texts = [
        scale if isinstance(scale, str) else scale_text(scale)
        for scale in ([levels] if isinstance(levels, str) else levels)
    ]
    return texts if all("," in text for text in texts) else [scale_text(texts)]


def as_strings(value: Any) -> list[str]:
    return [str(item) for item in ([value] if np.isscalar(value) else value)]


def result_of(data: Data, job: Job, sink: MemorySink, outcome: Outcome) -> pd.DataFrame:
    """On the index of `data`, if its rows are the result's."""
    if not (job.keeps_rows and isinstance(data, pd.DataFrame)):
        return data_frame(sink.frames)
    kept = np.delete(np.arange(len(data)), outcome.dropped_at)
    result = data_frame(sink.frames, data if len(kept) == len(data) else data.iloc[kept])
    return result.drop(columns=job.index_labels, errors="ignore") if job.index_labels else result


def issue_warnings(log: Log, depth: int) -> None:
    for warning in log.warnings:
        warnings.warn(warning, PcaWarning, stacklevel=depth + 1)
