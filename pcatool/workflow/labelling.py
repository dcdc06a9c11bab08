"""The label columns of a result: the input's own, and those joined from --metadata."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.columns.layout import Layout
from pcatool.io.storage.locations import Location
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.inputs import Inputs
from pcatool.io.stream.metadata import Metadata
from pcatool.io.table import Table
from pcatool.records import Column, Log, Reason
from pcatool.settings import Reading
from pcatool.wording import counted, listed, quoted

_MOST_NAMED = 6


@dataclass(frozen=True)
class Matches:
    """Which rows of the metadata were used, and which samples found none."""

    used: Array  # By a sample of the very same name.
    alike: frozenset[tuple[int, str]]  # The others: a row, and the sample that it was matched with.
    strangers: int
    examples: list[str]

    def merge(self, other: "Matches") -> "Matches":
        examples = (self.examples + other.examples)[:_MOST_NAMED]
        return Matches(self.used | other.used, self.alike | other.alike, self.strangers + other.strangers, examples)


class Labelling:
    def __init__(self, layout: Layout, metadata: Location | Table | None) -> None:
        self.columns = [column for column in layout.columns if column.role == "label"]
        self._metadata = None
        if metadata is not None:
            table = Inputs([metadata], Reading(header=True, skip_footer=0)).first
            self._metadata = Metadata(table, layout.labels)
            self.columns += [Column(name, "label", Reason.METADATA) for name in self._metadata.names]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def names_beside(self, results: Sequence[str], log: Log) -> list[str]:
        """The whole header: the labels, renamed where a result has their name, then the results."""
        names, taken = self.names, {*self.names, *results}
        for position in [names.index(name) for name in set(results).intersection(names)]:
            old = names[position]
            while names[position] in taken:
                names[position] += "_label"
            log.warn(f"the label column {quoted(old)} is written as {quoted(names[position])}: a result has its name")
        return [*names, *results]

    def of(self, block: Block) -> list[pa.Array]:
        return [*block.labels, *(self._metadata.labels_for(block.labels) if self._metadata else ())]

    def matches(self, block: Block) -> Matches | None:
        if self._metadata is None:
            return None
        rows = self._metadata.rows_for(block.labels)
        names, keys = self._metadata.names_in(block.labels), self._metadata.keys
        used, is_exact = np.zeros(len(keys), bool), arrays.positions_in(names, keys) >= 0
        used[rows[is_exact]] = True
        loose = np.flatnonzero((rows >= 0) & ~is_exact)
        alike = frozenset(zip(rows[loose].tolist(), arrays.take(names, loose).to_pylist(), strict=True))
        strangers = np.flatnonzero(rows < 0)
        examples = arrays.take(block.labels[self._metadata.label], strangers[:_MOST_NAMED]).to_pylist()
        return Matches(used, alike, len(strangers), list(map(str, examples)))

    def report(self, matches: Matches | None, log: Log) -> None:
        if matches is None or self._metadata is None:
            return
        name, keys, used = self._metadata.name, self._metadata.keys, matches.used.copy()
        claims: dict[int, str] = {}
        for row, sample in sorted(matches.alike):
            if used[row]:
                key = keys[row].as_py()
                raise PcaError(
                    f"{name}: {quoted(key)} could mean the sample {quoted(claims.get(row, key))} or {quoted(sample)}",
                    "give each of them a row under its full name",
                )
            used[row], claims[row] = True, sample
        unused = list(map(str, arrays.take(keys, np.flatnonzero(~used)).to_pylist()))
        if not used.any():
            raise PcaError(
                f"{name}: no sample name matches; it has {listed(unused, 3)}, and the table has "
                f"{', '.join(matches.examples[:3])}",
                "put the sample names in its first column, or give the column one name in both files",
            )
        if matches.strangers:
            more = ", …" if matches.strangers > len(matches.examples) else ""
            log.warn(f"{name} lacks {counted(matches.strangers, 'sample')}: {', '.join(matches.examples)}{more}")
        if unused:
            log.warn(f"{name} has {counted(len(unused), 'name')} with no sample: {listed(unused)}")
