"""Finding a table's time and its direction from the first rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa

from pcatool.errors import Cure, PcaError
from pcatool.io.columns.clocks import Clock, LabelCells, clocks_among, is_year_name, named_clock
from pcatool.io.columns.layout import Layout
from pcatool.io.columns.selection import items_of
from pcatool.io.names import match_names
from pcatool.io.stream.series import Series
from pcatool.io.table import Places
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Column, Reason, positions_of
from pcatool.settings import NO_TIME, Selection
from pcatool.wording import column_name, listed, quoted, suggestion


def names_in(by: str | None) -> list[str]:
    """The labels that --by could mean."""
    return list(filter(None, [by, by.rpartition(":")[0]])) if by else []


def with_labels(inputs: Inputs, selection: Selection, carried: Sequence[str]) -> Selection:
    """With --time and --within as names. Those columns are labels, and so are any that must be `carried`."""
    table = inputs.first

    def names(lists: Sequence[str]) -> list[str]:
        items = items_of(table, lists)
        positions = {str(at + 1): name for at, name in enumerate(table.names)} if items else {}
        return [item if item in table.names else positions.get(item, item) for item in items]

    selection = replace(selection, time=names(selection.time), within=names(selection.within))
    found = [at for at in table.find([*carried, *selection.time, *selection.within]) if at is not None]
    excluded = items_of(table, selection.exclude)
    labels = [table.names[at] or "1" for at in found if not any(fnmatchcase(table.names[at], one) for one in excluded)]
    return replace(selection, label=[*selection.label, *labels])


def with_series(layout: Layout, selection: Selection) -> Layout:
    labels = [column.name for column in _ordering(layout)]
    time = selection.time if list(selection.time) == [NO_TIME] else label_names("--time", selection.time, labels)
    return replace(layout, time=tuple(time), within=tuple(label_names("--within", selection.within, labels)))


def _ordering(layout: Layout) -> list[Column]:
    """A column that -x leaves out still tells the order of the rows."""
    return [column for column in layout.columns if column.role == "label" or column.reason == Reason.EXCLUDED]


def series_in(inputs: Inputs, layout: Layout) -> Series:
    within = layout.within
    clocks = clocks_for(inputs, layout.time, [column for column in _ordering(layout) if column.name not in within])
    needed = [*within, *(clock.name for clock in clocks)]
    labels = (*layout.labels, *(name for name in needed if name not in layout.labels))
    series = Series(labels, within, tuple(clocks), inputs.first.style, forgives=inputs.reading.skips_bad_rows)
    return series._replace(is_newest_first=bool(clocks) and _direction(inputs, series) < 0)


def refuse_year_as_feature(table: str, features: Sequence[str]) -> None:
    """For a series without a clock, whose rows could then be in any order."""
    if year := next(filter(is_year_name, features), None):
        cause = f"{table}: the rows are taken as a series, and {quoted(year)} as one of its measurements"
        raise PcaError(cause, Cure("if it is their time", time=[year]), "--time none keeps it as a feature")


def clocks_for(inputs: Inputs, time: Sequence[str], labels: Sequence[Column]) -> list[Clock]:
    if list(time) == [NO_TIME]:
        return []
    cells, style = cells_of(inputs), inputs.first.style
    if not time:
        return clocks_among(inputs.name, labels, cells, style)
    return [named_clock(inputs.name, name, cells, style) for name in time]


def label_names(option: str, given: Sequence[str], labels: Sequence[str]) -> list[str]:
    found = match_names(given, positions_of(labels))
    if None in found:
        name = given[found.index(None)]
        hint = suggestion(name, labels) or f"the labels are {listed([column_name(one) for one in labels]) or 'none'}"
        raise PcaError(f"{option}: there is no label column {quoted(name)}", hint)
    return [labels[at] for at in found if at is not None]


def cells_of(inputs: Inputs) -> LabelCells:
    def cells(name: str) -> Iterator[pa.Array]:
        column = inputs.first.names.index(name)
        return (preview.texts(column) for preview in inputs.previews(np.array([column])))

    return cells


def _direction(inputs: Inputs, series: Series) -> float:
    """That of most steps, in the first rows that have any."""
    series = series._replace(labels=(*series.within, *(clock.name for clock in series.clocks)), forgives=True)
    columns = [inputs.first.names.index(name) for name in series.labels]
    for preview in inputs.previews(np.array(columns)):
        labels = [preview.texts(column) for column in columns]
        stamps = series.stamps(inputs.name, Places(1), labels, len(labels[0]))
        # Among very many series, none may have come twice yet.
        for steps in (series.steps_in(stamps), series._replace(within=()).steps_in(stamps)):
            if steps.any():
                return float(steps.sum())
    return 1
