"""The input as a sequence of blocks that is the same on every pass."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from pcatool.compute.solvers.route import WIDEST_QUICK, WIDEST_SCATTER
from pcatool.compute.sparse import WIDEST_DENSE
from pcatool.errors import Cure, PcaError
from pcatool.io.columns.layout import Layout
from pcatool.io.columns.roles import Guess
from pcatool.io.columns.selection import likely_categories
from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.stream.blocks import Block, BlockReader, Rules, Task
from pcatool.io.stream.pasts import Pasts, Tail
from pcatool.io.stream.store import BlockStore, Reuse, store_for
from pcatool.io.table import Shape
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Log
from pcatool.settings import DELIMITER_NAMES
from pcatool.wording import listed

_WORKING_BYTES_PER_CELL = 64  # A worker's peak while it parses and reduces a block.
_WRITTEN_BYTES_PER_CELL = _WORKING_BYTES_PER_CELL // 4  # Text is copied some times on its way out.
_FEWEST_CELLS = 1 << 18
_MOST_TEXT_CELLS, _MOST_CELLS = 1 << 19, 1 << 21
_TALL_BLOCK, _HALF_A_ROW_GROUP = 1 << 13, 1 << 16
_NARROW = 24


class Feed(NamedTuple):
    """What happens to each block once, between its reader and all the passes."""

    prepare: Callable[[Block], Block] | None = None
    pasts: Pasts | None = None
    sparse_width: int = 0  # How many dense cells each row of a sparse block comes to; 0 to have it dense at once.

    def tasks(self, tasks: Iterator[Task]) -> Iterator[Task]:
        if prepare := self.prepare:
            tasks = (task._replace(load=partial(lambda load: prepare(load()), task.load)) for task in tasks)
        return _with_pasts(tasks, self.pasts) if self.pasts else tasks

    def tail_of(self, block: Block) -> Tail:
        assert self.pasts and block.order
        return Tail.of(block.key, block.order, block.values, self.pasts.count)


class Source:
    def __init__(
        self,
        inputs: Inputs,
        layout: Layout,
        memory: int,
        log: Log,
        feed: Feed,
        *,
        refuse_missing: bool,
        output_width: int,
        is_last: bool,
    ) -> None:
        """Unless this `is_last` of the sources on these inputs, pipes are recorded for the next."""
        self.inputs, self.layout, self.feed, self._log, self._is_last = inputs, layout, feed, log, is_last
        width = max(len(layout.features) + len(layout.labels), output_width, 1)
        is_huge = inputs.expected_bytes(width) > memory
        cells = min(_block_cells(width, inputs.first.is_text, is_huge), memory // (4 * _WORKING_BYTES_PER_CELL))
        sparse_width = feed.sparse_width + len(layout.labels) if feed.sparse_width and _is_sparse(inputs, layout) else 0
        self.shape = Shape(cells, width, sparse_width)
        rules = Rules(layout, self.shape, refuse_missing, inputs.reading.skips_bad_rows)
        self._readers = [BlockReader(0, inputs.first, rules)]
        self.inspection: Inspection | None = None  # Set by the first pass.
        self._memory = memory
        self._store: BlockStore | None = None
        self._finish: Callable[[Block], Block] | None = None

    @property
    def size(self) -> float | None:
        """In the units of the tasks' sizes. Files that are not open yet count as the average."""
        sizes = [reader.table.size for reader in self._readers]
        return None if None in sizes else sum(filter(None, sizes)) * len(self.inputs) / len(sizes)

    @property
    def is_small(self) -> bool:
        """Whether it is all one block or so, which is not worth starting threads for."""
        return self.inputs.expected_rows <= self.shape.rows()

    @property
    def notes(self) -> list[str]:
        return [*self.inputs.notes, *(self.inspection.dropped.notes if self.inspection else ())]

    def workers(self, jobs: int) -> int:
        """As many of these as half the memory allows."""
        return max(min(jobs, self._memory // (2 * _WORKING_BYTES_PER_CELL * self.shape.cells)), 1)

    def keep(self, reuse: Reuse, jobs: int, *, as_read: bool) -> None:
        """Say, before the first pass, how much the blocks will be wanted again, and if steps leave them `as_read`."""
        width, first = len(self.layout.features), self._readers[0]
        busy = self.workers(jobs) * _WORKING_BYTES_PER_CELL * self.shape.cells
        self._store = store_for(self.inputs, width, self._memory, busy, reuse)
        # Large arrays are fresh memory each time, which pays only where they are kept.
        if reuse is not Reuse.PERHAPS and self.inputs.expected_bytes(width) <= 5 * self._memory // 8:
            decoded_bytes = self._memory if as_read else self._memory // 4
            first.rules = first.rules._replace(shape=self.shape._replace(decoded_bytes=decoded_bytes))

    def keep_as(self, prepare: Callable[[Block], Block], *, narrows: bool) -> None:
        """Say that every later pass starts with this, so that kept blocks need it only once."""
        if self.feed.pasts:  # Those are of the blocks as they are.
            return
        if self._store and self._store.is_complete:
            self._store.update(prepare)
        elif narrows and self.inspection:  # What was not worth keeping whole may fit in memory now.
            self._finish, self._store = prepare, BlockStore(self._memory // 4, use_disk=False)

    def readers(self) -> Iterator[BlockReader]:
        first = self._readers[0]
        for number in range(len(self.inputs)):
            if number == len(self._readers):
                self._readers.append(BlockReader(number, self.inputs.table(number), first.rules, first))
            yield self._readers[number]

    def scan[T](self, run: Callable[[Iterator[Task]], Iterator[tuple[Inspection, T]]]) -> Iterator[T]:
        """One pass. `run` does the tasks, or the same work elsewhere, and gives the results in order."""
        store, inspection = self._store, Inspection()
        is_stored = store is not None and store.is_complete
        tasks = store.tasks() if store and is_stored else self._read()
        if (pasts := self.feed.pasts) and not pasts.must_look_ahead:  # Or this pass is the one that looks.
            tasks = _with_pasts(tasks, pasts)
        for part, result in run(tasks):
            if part.skipped.broken and self.inputs.is_waiting and not inspection.skipped.broken:
                part.skipped.tell_of_first(self._log)
            inspection = inspection.merge(part)
            yield result
        if not is_stored:
            self.inputs.files.require_unchanged()
            self._store = store and store.completed()
        if self.inspection is None:
            inspection.conclude(self.inputs, self.layout, self._log)
            self.inspection = inspection

    def blocks(self, advance: Callable[[float], object] = lambda _: None) -> Iterator[Block]:
        """One pass in this thread. `advance` is told of its progress."""

        def run(tasks: Iterator[Task]) -> Iterator[tuple[Inspection, Block]]:
            for task in tasks:
                yield (block := task.load()).inspection, block
                advance(task.size)

        return self.scan(run)

    def _read(self) -> Iterator[Task]:
        def tasks() -> Iterator[Task]:
            for reader in self.readers():
                if self._is_last:
                    self.inputs.stop_recording()
                yield from reader.tasks(inspect=self.inspection is None)

        fed = Feed(self._finish).tasks(self.feed._replace(pasts=None).tasks(tasks()))
        yield from self._store.keeping(fed) if self._store else fed


def width_of_texts(texts: Iterable[str]) -> int:
    """As an `output_width`, for text that every row of a result may repeat, as JSON Lines does the column names."""
    return sum(len(text.encode()) for text in texts) // _WRITTEN_BYTES_PER_CELL


def _is_sparse(inputs: Inputs, layout: Layout) -> bool:
    """It is not where zeros are missing cells, or whole columns may be."""
    gets_gaps = 0 in inputs.first.style.missing_numbers or layout.may_lack
    return inputs.first.density < 1 and len(layout.features) > WIDEST_DENSE and not gets_gaps


def _block_cells(width: int, is_text: bool, is_huge: bool) -> int:
    """Each column of a block has a cost of its own, and so has adding up a scatter matrix."""
    # A narrow row group of the usual height is then one block, and each worker decodes its own.
    height = _HALF_A_ROW_GROUP if width <= _NARROW else _TALL_BLOCK
    if is_huge:  # Taller blocks are decoded sooner, and no kept ones need their room.
        height = max(height, 4 * _TALL_BLOCK)
    cells = min(4 * width**2, _MOST_TEXT_CELLS) if is_text else min(height * width, _MOST_CELLS)
    return max(cells, _FEWEST_CELLS, width**2 // 2 if WIDEST_QUICK < width <= WIDEST_SCATTER else 0)


def require_features(inputs: Inputs, layout: Layout, *, may_categorise: bool = False) -> None:
    if layout.features or layout.categories:
        return
    if not inputs.first.names or not (start := inputs.first.sample([0], 1)).rows:
        raise no_rows_error(inputs.name)
    roles = listed([f"{column.name or 'the first'} ({column.reason})" for column in layout.columns])
    marks = [
        name for mark, name in DELIMITER_NAMES.items() if inputs.first.delimiter and mark in str(start.label(0)[0])
    ]
    guesses = {at: Guess(column.role, column.reason) for at, column in enumerate(layout.columns)}
    has_categories = may_categorise and likely_categories(inputs, guesses)
    raise PcaError(
        f"{inputs.name} has no numeric column to analyse; it has {roles}",
        *(Cure(f"if a {mark} separates the cells", delimiter=mark) for mark in marks),
        Cure("to analyse its columns of text", categorical=["all"]) if has_categories else "",
        "`pcatool columns` shows how it was read",
    )


def no_rows_error(name: str) -> PcaError:
    return PcaError(f"{name} has a header but no rows", "check the step that wrote it")


def _with_pasts(tasks: Iterable[Task], pasts: Pasts) -> Iterator[Task]:
    """The tasks must start in order. They still load side by side, and each waits only for its forerunner's end."""
    past_of = pasts.walk()

    def load(own: Callable[[], Block], before: Future[None], after: Future[None]) -> Block:
        try:
            block = own()
            tail = Feed(pasts=pasts).tail_of(block)
            before.result()
            block = block._replace(past=past_of(tail))
            after.set_result(None)
        except BaseException as failure:
            after.set_exception(failure)
            raise
        return block

    before = Future[None]()
    before.set_result(None)
    for task in tasks:
        after = Future[None]()
        yield task._replace(load=partial(load, task.load, before, after))
        before = after
