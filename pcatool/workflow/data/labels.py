"""The label columns of a result: the input's own, and those joined from --metadata."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.columns.layout import Layout
from pcatool.io.names import folded
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.metadata import Metadata
from pcatool.io.table import Table
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Column, Log, Reason
from pcatool.settings import Reading
from pcatool.wording import counted, listed, quoted
from pcatool.workflow.data.request import Join

_MOST_NAMED = 6


@dataclass(frozen=True)
class Matches:
    """Which rows of the metadata were used, and which samples found none."""

    used: Array  # By a sample of the very same name.
    alike: frozenset[tuple[int, str]]  # The others: a row, and the sample that it was matched with.
    strangers: int
    examples: list[str]
    conflicts: Counter[str]

    def merge(self, other: Matches) -> Matches:
        examples = (self.examples + other.examples)[:_MOST_NAMED]
        strangers = self.strangers + other.strangers
        conflicts = self.conflicts + other.conflicts
        return Matches(self.used | other.used, self.alike | other.alike, strangers, examples, conflicts)


class Labels:
    def __init__(self, layout: Layout | None = None, metadata: Join | None = None) -> None:
        self.columns = [column for column in layout.columns if column.role == "label"] if layout else []
        self._metadata = None
        self._is_shared = bool(metadata and metadata.is_shared)
        if layout and metadata:
            table = Inputs([metadata.table], Reading(header=True, skip_footer=0)).first
            _require_sample_names(layout, table, metadata.key)
            self._metadata = Metadata(table, layout.labels, metadata.key)
            self.columns += [Column(name, "label", Reason.METADATA) for name in self._metadata.names]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def notes(self) -> list[str]:
        return [f"{self._metadata.name} joined on {self._metadata.key}"] if self._metadata else []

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
        self._metadata.require_one_match(block.labels, rows)
        names, keys = self._metadata.names_in(block.labels), self._metadata.keys
        used, is_exact = np.zeros(len(keys), bool), arrays.positions_in(names, keys) >= 0
        used[rows[is_exact]] = True
        loose = np.flatnonzero((rows >= 0) & ~is_exact)
        alike = frozenset(zip(rows[loose].tolist(), arrays.take(names, loose).to_pylist(), strict=True))
        strangers = np.flatnonzero(rows < 0)
        examples = arrays.take(block.labels[self._metadata.link.label], strangers[:_MOST_NAMED]).to_pylist()
        return Matches(
            used, alike, len(strangers), list(map(str, examples)), self._metadata.conflicts(block.labels, rows)
        )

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
        if self._is_shared:
            return
        unused = list(map(str, arrays.take(keys, np.flatnonzero(~used)).to_pylist()))
        if not used.any():
            raise PcaError(
                f"{name}: no sample name matches; it has {listed(unused, 3)}, and the table has "
                f"{', '.join(matches.examples[:3])}",
                *self._metadata.keys_holding(arrays.texts_of(matches.examples)) or ["spell the names alike in both"],
            )
        if matches.strangers:
            more = ", …" if matches.strangers > len(matches.examples) else ""
            log.warn(f"{name} lacks {counted(matches.strangers, 'sample')}: {', '.join(matches.examples)}{more}")
        if unused:
            log.warn(f"{name} has {counted(len(unused), 'name')} with no sample: {listed(unused)}")
        for column, count in matches.conflicts.items():
            log.warn(f"{name} has another {quoted(column)} than the table for {counted(count, 'sample')}")


def _require_sample_names(layout: Layout, metadata: Table, key: str | None) -> None:
    """A column of numbers is no key until it is a label."""
    numeric = {folded(column.name): column.name for column in layout.columns if column.role == "feature"}
    if layout.as_stored:
        return
    if key is not None and folded(key) in numeric:
        cause = f"--metadata-key: the table's column {quoted(key)} is a feature"
        raise PcaError(cause, Cure("if it names the samples", label=[numeric[folded(key)]]))
    if not layout.labels:
        shared = [numeric[name] for name in map(folded, metadata.names) if name in numeric]
        raise PcaError(
            "--metadata needs sample names, and the table has no label column",
            Cure("if that holds them", label=shared[:1]) if shared else "name their column with --label",
        )
