"""Labels from a second table, joined by sample name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import Cure, PcaError, Remedy
from pcatool.io import arrays
from pcatool.io.names import EXTENSION, folded, match_names
from pcatool.io.table import Shape, Table
from pcatool.records import positions_of
from pcatool.wording import column_name, listed, quoted, suggestion


class Link(NamedTuple):
    """A label of the table and a column of the metadata that should say the same of each sample."""

    label: int
    column: int


class Metadata:
    """The key is a column that both tables have and that does not repeat; failing that, each one's first."""

    def __init__(self, table: Table, labels: Sequence[str], key: str | None) -> None:
        everything = range(len(table.names))
        batches = [piece.load() for piece in table.pieces(everything, Shape(1 << 18, len(everything)))]
        columns = [pa.concat_arrays([batch.label(column) for batch in batches]) for column in everything]
        self.name, self._header, self._labels = table.name, table.names, labels
        self._texts = [_keys(column) for column in columns]
        ours = positions_of([folded(name) for name in labels])
        shared = [Link(ours[folded(name)], at) for at, name in enumerate(table.names) if folded(name) in ours]
        own = [column for column in everything if folded(table.names[column]) not in ours]
        spare_label = next((at for at in range(len(labels)) if all(at != link.label for link in shared)), 0)
        # Names come before numbers, which often only count the rows of each table.
        possible = sorted(filter(self._is_distinct, shared), key=self._holds_numbers)
        if key is not None:
            self.link = self._link_for(key, [*shared, *(Link(spare_label, column) for column in own)])
        else:
            self.link = next(iter(possible), Link(ours.get(folded(table.names[0]), 0), 0))
        self.keys = self._texts[self.link.column]
        if key is None and self._holds_numbers(self.link):
            links = (Link(spare_label, column) for column in own)
            possible += [link for link in links if self._is_distinct(link) and not self._holds_numbers(link)]
        self._rivals = [link for link in possible if link != self.link] if key is None else []
        self._repeating = [link for link in shared if not self._is_distinct(link)]
        self._repeat = arrays.first_repeat(self.keys)
        added = [column for column in own if column != self.link.column]
        self.names = [table.names[column] for column in added]
        self._columns = [columns[column] for column in added]

    @property
    def key(self) -> str:
        return self._header[self.link.column] or self._labels[self.link.label] or "the row names"

    def keys_holding(self, names: pa.Array) -> list[Remedy]:
        """The other columns that have some of these samples' names, and could be the key."""
        links = (Link(self.link.label, column) for column in range(len(self._header)) if column != self.link.column)
        holding = (link for link in links if (arrays.positions_in(names, self._texts[link.column]) >= 0).any())
        return [self._joining_on(link) for link in [*filter(self._is_distinct, holding), *self._rivals][:1]]

    def _link_for(self, key: str, links: Sequence[Link]) -> Link:
        """By the column's name in the metadata, or else by that of the table's label."""
        for link in links:
            if folded(self._header[link.column]) == folded(key):
                return link
        if (label := match_names([key], positions_of(self._labels))[0]) is not None:
            return Link(label, 0)
        hint = suggestion(key, self._header) or f"its columns are {listed(self._header)}"
        raise PcaError(f"--metadata-key: {self.name} has no column {quoted(key)}", hint)

    def _is_distinct(self, link: Link) -> bool:
        return arrays.first_repeat(self._texts[link.column]) is None

    def _holds_numbers(self, link: Link) -> bool:
        return bool(arrays.matches(self._texts[link.column], r"^[-\d.]*$").all())

    def _joining_on(self, link: Link) -> Cure:
        name = self._header[link.column]
        return Cure(f"to join on {column_name(name)}", metadata_key=name)

    def require_one_match(self, labels: Sequence[pa.Array], rows: Array) -> None:
        """`rows` are those that the key finds. Another column that could be the key must find no others."""
        for rival in self._rivals:
            for sample in np.flatnonzero(self._differing(rival, labels, rows))[:1].tolist():
                by_key, by_rival = (quoted(_keys(labels[link.label])[sample].as_py()) for link in (self.link, rival))
                cures = map(self._joining_on, sorted([self.link, rival], key=self._holds_numbers))
                raise PcaError(
                    f"{self.name}: {column_name(self.key)} {by_key} and {column_name(self._header[rival.column])} "
                    f"{by_rival} are one sample in the table, and stand in different rows here",
                    *cures,
                )

    def conflicts(self, labels: Sequence[pa.Array], rows: Array) -> Counter[str]:
        """For each column that both tables have: the samples that they put in different groups."""
        counts = {self._header[link.column]: self._differing(link, labels, rows).sum() for link in self._repeating}
        return Counter({name: int(count) for name, count in counts.items() if count})

    def _differing(self, link: Link, labels: Sequence[pa.Array], rows: Array) -> Array:
        """A value that the metadata never has may be another spelling, so it does not count."""
        theirs = self._texts[link.column]
        own_first = arrays.positions_in(theirs, theirs)  # Each value stands for the first row that has it.
        found = arrays.positions_in(_keys(labels[link.label]), theirs)
        is_filled = np.append(arrays.matches(theirs, "."), False)
        return np.asarray(is_filled[found] & is_filled[rows] & (found != np.append(own_first, [-1])[rows]))

    def rows_for(self, labels: Sequence[pa.Array]) -> Array:
        """By the exact name or, failing that, where one name is the other without its folder and extensions."""
        names = self.names_in(labels)
        if self._repeat is not None:
            cause = f"{self.name}: the sample {quoted(self._repeat)} has more than one row"
            raise PcaError(cause, *self.keys_holding(names) or ["give each sample one row"])
        rows = arrays.positions_in(names, self.keys)
        if (rows < 0).any():
            for shorter in _shortenings(names):
                rows = np.where(rows < 0, arrays.positions_in(shorter, self.keys), rows)
            short_keys, owners = self._short_keys
            rows = np.where(rows < 0, owners[arrays.positions_in(names, short_keys)], rows)
        return rows

    def names_in(self, labels: Sequence[pa.Array]) -> pa.Array:
        return _keys(labels[self.link.label])

    @cached_property
    def _short_keys(self) -> tuple[pa.Array, Array]:
        """Every shortening of a key with its row, or -1 if two keys share it. A last -1 stands for no match."""
        owners: dict[str, int] = {}
        for shorter in _shortenings(self.keys):
            for row, name in enumerate(shorter.to_pylist()):
                if name:
                    owners[name] = row if owners.get(name, row) == row else -1
        return arrays.texts_of(list(owners)), np.array([*owners.values(), -1])

    def labels_for(self, labels: Sequence[pa.Array]) -> list[pa.Array]:
        rows = self.rows_for(labels)
        return [arrays.take(column, rows) for column in self._columns]


def _keys(column: pa.Array) -> pa.Array:
    return arrays.call("utf8_trim_whitespace", arrays.as_texts(column))


def _shortenings(names: pa.Array) -> Iterator[pa.Array]:
    """Without their folders, and then with one extension fewer at a time."""
    shorter = arrays.replaced(names, r"^.*[/\\](.)", r"\1", regex=True)
    while True:
        yield (names := shorter)
        if (shorter := arrays.replaced(names, f"(.){EXTENSION}$", r"\1", regex=True)).equals(names):
            return
