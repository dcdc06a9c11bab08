"""Blocks kept for later passes: in memory up to a limit, then in a temporary file that has no name."""

import threading
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial

import numpy as np

from pcatool.compute.rows import Array
from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.storage.spool import Spool
from pcatool.io.stream.blocks import Block, Task
from pcatool.io.table import Key
from pcatool.io.tables.inputs import Inputs

_SLAB = 32 << 20
_MANY_FILES = 20  # Opening more than these again costs more than keeping their blocks.


class Reuse(Enum):
    """How much the blocks are wanted after the first pass."""

    PERHAPS = auto()
    ONCE = auto()
    OFTEN = auto()
    TURNED = auto()  # They are the table before it is transposed.
    CONSTANTLY = auto()


def store_for(inputs: Inputs, width: int, memory: int, busy: int, reuse: Reuse) -> BlockStore | None:
    """None where reading the input again is as good. The workers need `busy` bytes of the `memory`."""
    table = inputs.first
    spare = 3 * memory // 4 - busy  # A quarter is left for the solver and the outputs.
    rooms = {Reuse.PERHAPS: memory // 32, Reuse.TURNED: memory // 4, Reuse.CONSTANTLY: max(spare, memory // 2)}
    room = rooms.get(reuse, spare)
    if table.is_transposed:  # Its own source holds a quarter of the memory already.
        return BlockStore(min(room, memory // 4), use_disk=False)
    if not inputs.repeatable:
        return BlockStore(room, use_disk=True)
    if len(inputs) > _MANY_FILES or table.is_worth_storing(often=reuse not in (Reuse.PERHAPS, Reuse.ONCE)):
        return BlockStore(room, use_disk=reuse is not Reuse.PERHAPS)
    # Sparse blocks take some arranging, which those in memory need only once.
    is_wanted = reuse is Reuse.CONSTANTLY if table.density < 1 else table.origin is not None
    return BlockStore(room, use_disk=False) if is_wanted and inputs.expected_bytes(width) <= room else None


class BlockStore:
    """Keeps every block or none: once one does not fit, the store gives up and the input is read again."""

    def __init__(self, memory: int, *, use_disk: bool) -> None:
        self._memory = memory
        self._spool = Spool() if use_disk else None
        self._tasks: dict[Key, Task] | None = {}  # None once it has given up.
        self._lock = threading.Lock()
        self._held: set[Key] = set()  # Those in memory.
        self._slab: Array = np.empty(0, np.uint8)  # What is still free of it.
        self.is_complete = False

    def keeping(self, tasks: Iterator[Task]) -> Iterator[Task]:
        return (task._replace(load=partial(self._load_and_keep, task)) for task in tasks)

    def completed(self) -> BlockStore | None:
        """At the end of a pass; None if it does not have all the blocks."""
        self.is_complete = bool(self._tasks)
        return self if self.is_complete else None

    def tasks(self) -> Iterator[Task]:
        tasks = self._tasks or {}
        return (tasks[key] for key in sorted(tasks))

    def update(self, change: Callable[[Block], Block]) -> None:
        """Each block in memory is changed when it is next loaded, and kept so unless that makes it larger."""

        def load(tasks: dict[Key, Task], task: Task) -> Block:
            changed = change(block := task.load())
            tasks[task.key] = (
                task._replace(load=lambda: changed) if changed.values.nbytes <= block.values.nbytes else task
            )
            return changed

        if self.is_complete and (tasks := self._tasks):
            tasks |= {key: tasks[key]._replace(load=partial(load, tasks, tasks[key])) for key in self._held}

    def _load_and_keep(self, task: Task) -> Block:
        block = task.load()
        if (tasks := self._tasks) is not None:
            kept = block._replace(inspection=Inspection())
            if load := self._in_memory(kept) or (self._spool and self._spool.written(kept)):
                tasks[task.key] = task._replace(load=load)
            else:
                self._tasks = self._spool = None
        return block

    def _in_memory(self, block: Block) -> Callable[[], Block] | None:
        """How to get it back, unless the memory has no room."""
        if self._memory < 0:
            return None
        values = block.values
        # A slice of a row group is in a large array already.
        narrow = _narrowed(values) if isinstance(values, np.ndarray) and values.flags.forc else None
        with self._lock:
            self._memory -= (values if narrow is None else narrow).nbytes + block.other_bytes
            if self._memory < 0:
                return None
            self._held.add(block.key)
        if narrow is None:
            return lambda: block
        held, dtype = self._in_slab(narrow), values.dtype
        block = block._replace(values=held)
        return lambda: block._replace(values=held.astype(dtype, copy=False))

    def _in_slab(self, values: Array) -> Array:
        """A copy. Large arrays get huge pages, so that filling them costs a sixth as much as keeping small ones."""
        size = -(-values.nbytes // 64) * 64
        with self._lock:
            if len(self._slab) < size:
                self._slab = np.empty(max(_SLAB, size), np.uint8)
            space, self._slab = self._slab[:size], self._slab[size:]
        copy: Array = np.ndarray(values.shape, values.dtype, space, order="C" if values.flags.c_contiguous else "F")
        copy[:] = values
        return copy


@np.errstate(invalid="ignore")
def _narrowed(values: Array) -> Array:
    """Pixels, counts and answers take one or two bytes a cell."""
    for kind in (np.uint8, np.int16):
        if (values[:8].astype(kind) == values[:8]).all() and ((narrow := values.astype(kind)) == values).all():
            return narrow
    return values
