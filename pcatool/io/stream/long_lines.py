"""The lines of a long table, with every label turned into codes, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.compute.sparse import dense
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.storage.spool import Spool
from pcatool.io.stream.blocks import Block
from pcatool.io.table import Places

Parts = list[Callable[[], Array]]  # One array for each batch of lines.

_BYTES_PER_ENTRY = 64  # Of Arrow's hash table.


class Where(NamedTuple):
    table: str
    places: Places
    lines: int


class CodedBlock(NamedTuple):
    """Each worker codes its own block, which leaves only the distinct labels to be looked up in turn."""

    labels: list[pa.DictionaryArray]
    values: Array
    where: Where

    @staticmethod
    def of(block: Block) -> CodedBlock:
        labels = block.labels
        values = dense(block.values)[:, 0]
        places = block.row_origin.places
        if block.broken is not None:
            sound = np.flatnonzero(~block.broken)
            labels = tuple(arrays.take(label, sound) for label in labels)
            values = values[sound]
            places = places.of(sound)
        where = Where(block.row_origin.table, places, len(values))
        return CodedBlock(list(map(_encoded, labels)), values, where)


def _encoded(label: pa.Array) -> pa.DictionaryArray:
    if pa.types.is_temporal(label.type) or pa.types.is_integer(label.type):
        return arrays.encoded(label)
    encoded = arrays.encoded(arrays.as_texts(label))
    trimmed = arrays.call("utf8_trim_whitespace", encoded.dictionary)
    return pa.DictionaryArray.from_arrays(encoded.indices, trimmed, safe=False)


class Dictionary:
    """Codes count from 0, in the order in which the values first came."""

    values: pa.Array = pa.nulls(0)

    def codes_of(self, cells: Sequence[pa.Array]) -> Array:
        known = len(self.values)
        encoded = arrays.encoded(pa.concat_arrays([self.values, *cells] if known else cells))
        self.values = encoded.dictionary
        return arrays.to_numpy(encoded.indices)[known:]

    @property
    def working_bytes(self) -> int:
        return int(_BYTES_PER_ENTRY * len(self.values) + 3 * self.values.nbytes)


class Shelf:
    """Keeps things in memory while there is room, and then on the disk."""

    def __init__(self, room: int) -> None:
        self._room, self._spool = room, Spool()

    def kept[T](self, value: T, size: int) -> Callable[[], T]:
        self._room -= size
        if self._room >= 0:
            return lambda: value
        if load := self._spool.written(value):
            return load
        raise PcaError("--pivot has no room for its temporary file", "point TMPDIR at a larger disk, or raise --memory")


class Lines:
    def __init__(self, names: Sequence[str], blocks: Iterable[CodedBlock], memory: int) -> None:
        self._memory, self.shelf = memory, Shelf(memory // 16)
        self.dictionaries = {name: Dictionary() for name in names}
        self.codes: dict[str, Parts] = {name: [] for name in names}  # Less those with too many values to hold.
        self.values: Parts = []
        self._wheres: list[Callable[[], list[Where]]] = []
        self.count = 0
        self.dtype: np.dtype = np.dtype(np.float32)
        for batch in _in_batches(blocks, memory // 24):
            self._add(names, batch)
        pa.default_memory_pool().release_unused()  # The result is numpy's, which could not use it.

    def _add(self, names: Sequence[str], batch: list[CodedBlock]) -> None:
        for at, name in enumerate(names):
            if name not in self.codes:
                continue
            labels = [block.labels[at] for block in batch]
            known = self.dictionaries[name].codes_of([label.dictionary for label in labels])
            starts = np.cumsum([0, *(len(label.dictionary) for label in labels)])
            parts = [known[start:][arrays.to_numpy(one.indices)] for one, start in zip(labels, starts, strict=False)]
            self.codes[name].append(self.kept(np.concatenate(parts)))
            if self.dictionaries[name].working_bytes > 0.7 * self._memory:
                del self.codes[name], self.dictionaries[name]
        values = np.concatenate([block.values for block in batch])
        self.values.append(self.kept(values))
        self._wheres.append(self.shelf.kept([block.where for block in batch], len(values)))
        self.count += len(values)
        self.dtype = np.promote_types(self.dtype, values.dtype)

    def kept(self, array: Array) -> Callable[[], Array]:
        return self.shelf.kept(array, array.nbytes)

    def size_of(self, name: str) -> int:
        return len(self.dictionaries[name].values)

    def place_of(self, line: int) -> str:
        """Of the line with that position among all."""
        for where in (where for load in self._wheres for where in load()):
            if line < where.lines:
                break
            line -= where.lines
        return f"{where.table}, {where.places.of([line])}"

    def combined(self, names: Sequence[str]) -> tuple[Parts, int]:
        """One code for each combination of these labels, and how many there are."""
        if not names:
            return [self.kept(np.zeros(len(load()), np.int32)) for load in self.values], 1
        parts, count = self.codes[names[0]], self.size_of(names[0])
        for name in names[1:]:
            pairs = Dictionary()
            keys = (left.astype(np.int64) << 32 | right for left, right in in_step(parts, self.codes[name]))
            parts = [self.kept(pairs.codes_of([arrays.from_numpy(key)])) for key in keys]
            count = len(pairs.values)
        return parts, count

    def code_for_each(self, keys: Parts, count: int, name: str) -> Array | None:
        """If that label has only one value for each key."""
        found = np.full(count, -1, np.int32)
        for key, codes in in_step(keys, self.codes[name]):
            earlier = found[key]
            found[key] = codes
            if (found[key] != codes).any() or ((earlier != codes) & (earlier >= 0)).any():
                return None
        return found


def in_step(*columns: Parts) -> Iterator[list[Array]]:
    return ([load() for load in loads] for loads in zip(*columns, strict=True))


def _in_batches(blocks: Iterable[CodedBlock], most_bytes: int) -> Iterator[list[CodedBlock]]:
    batch, size = [], 0
    for block in blocks:
        batch.append(block)
        size += block.values.nbytes + sum(label.nbytes for label in block.labels)
        if size >= most_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
