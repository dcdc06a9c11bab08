"""A long table, seen with a column for each name and a row for each sample."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array, spans
from pcatool.compute.steps.groups import natural_key
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.columns.clocks import clocks_among, is_time_name
from pcatool.io.formats.matrix import MatrixTable, sliced
from pcatool.io.names import match_names
from pcatool.io.notation import NumberStyle, missing_labels
from pcatool.io.stream.long_lines import Lines, Parts, Shelf, in_step
from pcatool.io.table import MOST_COLUMNS, Table, too_many_columns
from pcatool.records import Column, Reason, positions_of
from pcatool.wording import column_name, listed, quoted

_MOST_COMPARED = 200_000


class LongTable(NamedTuple):
    name: str
    lines: Lines
    names: str  # The label that names the features.
    others: dict[str, Column]  # The labels that could identify a row.
    needed: list[str]  # Those that must be labels of the result.
    style: NumberStyle


class _RepeatError(Exception):
    def __init__(self, row: int, feature: int) -> None:
        self.row, self.feature = row, feature


def pivoted(long: LongTable, memory: int, wanted: Sequence[str], time: Sequence[str]) -> Table:
    """`wanted` are a model's features, and `time` the labels that --time names."""
    lines = long.lines
    if any(name not in lines.codes for name in (long.names, *long.needed)):
        raise _too_many_rows(long)
    features, column_of = _features(long, wanted)
    by_name = lines.codes[long.names], lines.size_of(long.names)
    varying = [name for name in long.others if name in lines.codes and lines.code_for_each(*by_name, name) is None]
    times = [name for name in varying if long.others[name].reason == Reason.DATES or is_time_name(name)]
    identity = list(dict.fromkeys([*(times if len(times) == 1 else ()), *long.needed]))
    compared = list(dict.fromkeys([long.names, *identity, *varying]))
    # The lines of one feature show what tells the rows apart. Filling the table finds any exception.
    doubtful = _lines_where(lines, [by_name[0]], [int((column_of >= 0).argmax())], compared)
    while True:
        identity = _telling_apart(long, identity, varying, doubtful)
        rows, count = lines.combined(identity)
        found = {name: lines.code_for_each(rows, count, name) for name in long.others if name in (*identity, *varying)}
        labels = {
            name: arrays.take(lines.dictionaries[name].values, codes)
            for name, codes in found.items()
            if codes is not None
        }
        order = _in_time(long, labels, count, time)
        try:
            read = _filled(long, rows, np.argsort(order), column_of, len(features), memory)
        except _RepeatError as repeat:
            code = int(np.flatnonzero(column_of == repeat.feature)[0])
            doubtful = _lines_where(lines, [rows, by_name[0]], [order[repeat.row], code], compared)
        else:
            break
    cells = {name: partial(sliced, arrays.take(label, order)) for name, label in labels.items()}
    table = MatrixTable(long.name, (count, len(features)), lines.dtype, read, features, cells)
    table.label_reasons = {at: long.others[name].reason for at, name in enumerate(labels, len(features))}
    identifying = " and ".join(map(column_name, identity)) or "all of them"
    table.notes += [f"{lines.count:,} lines, a feature for each {long.names}", f"a row for each {identifying}"]
    if unused := [column_name(name) for name in long.others if name not in labels]:
        table.notes.append(f"unused: {listed(unused, 3)}")
    return table


def _features(long: LongTable, wanted: Sequence[str]) -> tuple[list[str], Array]:
    """In an order that the lines' own does not change; and the position of each name's code, or −1 for a gap."""
    if long.lines.size_of(long.names) > MOST_COLUMNS:
        raise too_many_columns(long.name)
    texts = arrays.as_texts(long.lines.dictionaries[long.names].values)
    names = texts.to_pylist()
    is_gap = np.array([not name for name in names])  # NA may be sodium, or a bank's ticker.
    features = sorted(filter(None, names), key=natural_key)
    with suppress(ValueError):
        features = sorted(features, key=float)
    # A sensor that is silent all night has no line, and its cells are missing like any others.
    found = match_names(wanted, positions_of(features))
    if any(at is not None for at in found):
        features += [name for name, at in zip(wanted, found, strict=True) if at is None]
    position = positions_of(features)
    column_of = np.array([position.get(name, -1) for name in names], np.intp)
    if is_gap.any():
        for done, (codes, values) in _counted(long.lines.codes[long.names], long.lines.values):
            for line in np.flatnonzero(is_gap[codes] & ~np.isnan(values))[:1].tolist():
                cause = f"{long.lines.place_of(done + line)}: the value has no {quoted(long.names)}"
                raise PcaError(cause, "name it, or remove the line")
    return features, column_of


def _counted(*columns: Parts) -> Iterator[tuple[int, list[Array]]]:
    """Each batch, with the number of lines before it."""
    done = 0
    for batch in in_step(*columns):
        yield done, batch
        done += len(batch[0])


class _SomeLines(NamedTuple):
    positions: Array
    codes: dict[str, Array]


def _lines_where(lines: Lines, keys: Sequence[Parts], values: Sequence[int], names: Sequence[str]) -> _SomeLines:
    """The first in which the keys have these values."""
    parts, found = [], 0
    for done, batch in _counted(*keys, *(lines.codes[name] for name in names)):
        chosen = np.flatnonzero(np.all([key == value for key, value in zip(batch, values, strict=False)], axis=0))
        chosen = chosen[: _MOST_COMPARED - found]
        parts.append([done + chosen, *(codes[chosen] for codes in batch[len(keys) :])])
        if (found := found + len(chosen)) == _MOST_COMPARED:
            break
    positions, *codes = map(np.concatenate, zip(*parts, strict=True))
    return _SomeLines(positions, dict(zip(names, codes, strict=True)))


def _telling_apart(long: LongTable, identity: list[str], varying: list[str], some: _SomeLines) -> list[str]:
    """With as many more labels as it takes to tell apart these lines of one feature."""

    def may_identify(name: str) -> bool:
        """A line's own number cannot, nor can a remark that most lines lack."""
        cells = arrays.as_texts(arrays.take(long.lines.dictionaries[name].values, some.codes[name]))
        is_shared = long.lines.size_of(name) < long.lines.count or long.lines.size_of(long.names) == 1
        return is_shared and missing_labels(cells, long.style).mean() < 0.5

    candidates = list(filter(may_identify, varying))
    while True:
        order = np.lexsort([some.positions, *(some.codes[name] for name in identity)])
        earlier, later = order[:-1], order[1:]
        for name in identity:
            is_same = some.codes[name][earlier] == some.codes[name][later]
            earlier, later = earlier[is_same], later[is_same]
        if not earlier.size:
            return identity
        shares = {name: np.mean(some.codes[name][earlier] != some.codes[name][later]) for name in candidates}
        # A count beside each value differs as often as a year does, so columns of plain numbers come last.
        plain = {name: share for name, share in shares.items() if long.others[name].reason == Reason.WHOLE_NUMBERS}
        shares |= {name: share / 2 * _is_shared_by_rows(long, name) for name, share in plain.items()}
        if not any(shares.values()):
            pair = [int(earlier[later.argmin()]), int(later.min())]
            raise _repeated_pair(long, identity, some, pair)
        identity = [*identity, max(shares, key=shares.__getitem__)]


def _is_shared_by_rows(long: LongTable, name: str) -> bool:
    """Whether its values come back for most features, as an id's do."""
    return long.lines.size_of(name) * max(long.lines.size_of(long.names) / 2, 1.5) <= long.lines.count


def _repeated_pair(long: LongTable, identity: list[str], some: _SomeLines, pair: list[int]) -> PcaError:
    lines = long.lines
    if len(lines.codes) <= len(long.others):
        return _too_many_rows(long)
    first, second = (lines.place_of(some.positions[at]) for at in pair)
    cells = {name: lines.dictionaries[name].values[some.codes[name][pair[1]]] for name in (long.names, *identity)}
    what = ", ".join(f"{column_name(name)} {quoted(str(cell))}" for name, cell in cells.items())
    return PcaError(
        f"{second}: {what} has a value already, at {first.removeprefix(second.rpartition(', ')[0] + ', ')}",
        "keep one of the two lines",
        "if another column tells them apart, give it to --label",
    )


def _too_many_rows(long: LongTable) -> PcaError:
    cause = f"{long.name}: --pivot cannot hold the labels of so many rows"
    return PcaError(cause, "raise --memory, by about 200 bytes for each row of the result")


def _in_time(long: LongTable, labels: dict[str, pa.Array], count: int, time: Sequence[str]) -> Array:
    """The rows from the oldest on or, where they have no time, as they first came."""
    columns = [long.others[name] for name in labels if not time or name in time]
    try:
        clocks = clocks_among(long.name, columns, lambda name: [labels[name][:1000], labels[name]], long.style)
    except PcaError:  # Only a series needs to know, and will ask.
        clocks = []
    keys = [clock.calendar.times(labels[clock.name], long.style)[0] for clock in reversed(clocks)]
    return np.lexsort(keys) if keys else np.arange(count)


def _filled(
    long: LongTable, rows: Parts, place_of: Array, column_of: Array, width: int, memory: int
) -> Callable[[slice], Array]:
    """How to read some rows of the result. Each band of rows that fits in memory takes a pass over the lines."""
    lines = long.lines
    slab = max(memory // (256 * width * (lines.dtype.itemsize + 1)), 1)
    height = 128 * slab
    shelf = Shelf(memory if len(place_of) <= height else 0)
    slabs: list[Callable[[], Array]] = []

    def cells_in(band: slice) -> Iterator[tuple[Array, Array]]:
        starts = np.where((band.start <= place_of) & (place_of < band.stop), (place_of - band.start) * width, -width)
        columns = np.where(column_of >= 0, column_of, -(2**62))
        for row, name, values in in_step(rows, lines.codes[long.names], lines.values):
            cells = starts[row]
            cells += columns[name]
            inside = slice(None) if cells.min(initial=0) >= 0 else cells >= 0
            yield cells[inside], values[inside]

    for band in spans(len(place_of), height):
        matrix = np.full((band.stop - band.start) * width, np.nan, lines.dtype)
        is_set, count = np.zeros(len(matrix), bool), 0
        for cells, values in cells_in(band):
            matrix[cells], is_set[cells] = values, True
            count += len(cells)
        if np.count_nonzero(is_set) < count:
            matrix[:] = 0
            for cells, _ in cells_in(band):
                np.add.at(matrix, cells, 1)
            row, feature = divmod(int((matrix > 1).argmax()), width)
            raise _RepeatError(band.start + row, feature)
        matrix = matrix.reshape(-1, width)
        slabs += [shelf.kept(matrix[part], matrix[part].nbytes) for part in spans(len(matrix), slab)]
        del matrix, is_set

    def read(wanted: slice) -> Array:
        first = wanted.start // slab
        parts = [load() for load in slabs[first : max(-(-wanted.stop // slab), first + 1)]]
        covering = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return covering[wanted.start - first * slab : wanted.stop - first * slab]

    return read
