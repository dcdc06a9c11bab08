"""The input as a sequence of blocks that is the same on every pass."""

from collections.abc import Iterator

from pcatool.compute.recipe import Steps
from pcatool.errors import Cure, PcaError
from pcatool.io.columns.layout import Layout
from pcatool.io.stream.blocks import BlockReader, Rules, Task
from pcatool.io.stream.inputs import Inputs
from pcatool.io.stream.store import BlockStore
from pcatool.io.table import Shape
from pcatool.settings import DELIMITER_NAMES
from pcatool.wording import listed

WORKING_BYTES_PER_CELL = 64  # A worker's peak while it parses and reduces a block.
_FEWEST_CELLS = 1 << 18
_MOST_TEXT_CELLS, _MOST_CELLS = 1 << 19, 1 << 21


class Source:
    def __init__(
        self,
        inputs: Inputs,
        layout: Layout,
        memory: int,
        steps: Steps | None = None,
        *,
        refuse_missing: bool = False,
        output_width: int = 0,
        needs_features: bool = True,
    ) -> None:
        if needs_features and not layout.features:
            raise _no_features(inputs, layout)
        self.inputs, self.layout, self._memory = inputs, layout, memory
        width = max(len(layout.features) + len(layout.labels), output_width, 1)
        # Merging a scatter matrix must cost little beside computing it, so wide blocks are taller.
        cells = min(max(4 * width**2, _FEWEST_CELLS), _MOST_TEXT_CELLS if inputs.first.is_text else _MOST_CELLS)
        self.shape = Shape(min(cells, memory // (4 * WORKING_BYTES_PER_CELL)), width)
        steps = steps or Steps(layout.features)
        rules = Rules(layout, steps, self.shape, inputs.missing_numbers, refuse_missing)
        self._readers = [BlockReader(0, inputs.first, rules)]
        self._store: BlockStore | None = None
        self._stored = False

    @property
    def size(self) -> float | None:
        """In the units of the tasks' sizes. Files that are not open yet count as the average."""
        sizes = [reader.table.size for reader in self._readers]
        return None if None in sizes else sum(filter(None, sizes)) * len(self.inputs) / len(sizes)

    @property
    def expected_rows(self) -> float:
        return self.inputs.first.expected_rows * len(self.inputs)

    @property
    def is_small(self) -> bool:
        """Whether it is all one block or so, which is not worth starting threads for."""
        return self.expected_rows <= self.shape.rows()

    def readers(self) -> Iterator[BlockReader]:
        first = self._readers[0]
        for number in range(len(self.inputs)):
            if number == len(self._readers):
                self._readers.append(BlockReader(number, self.inputs.table(number), first.rules, first))
            yield self._readers[number]

    def keep_blocks(self, memory_share: float, *, surely_needed: bool) -> None:
        """Store the blocks of the next pass. The disk is used if they are needed, or could not be read again."""
        repeatable = self.inputs.repeatable
        if self.inputs.first.is_worth_storing() or len(self.inputs) > 20 or not repeatable:
            self._store = BlockStore(int(memory_share * self._memory), use_disk=surely_needed or not repeatable)

    def tasks(self) -> Iterator[Task]:
        if self._store and self._stored:
            yield from self._store.tasks()
            return
        for reader in self.readers():
            self.inputs.stop_recording()
            for task in reader.tasks():
                yield self._store.keeping(task) if self._store else task

    def end_pass(self) -> None:
        """To be called when every task of a pass has run."""
        if not self._stored:
            self.inputs.files.require_unchanged()
        if self._store and not self._store.usable:
            self._store = None
        self._stored = self._store is not None


def _no_features(inputs: Inputs, layout: Layout) -> PcaError:
    if not inputs.first.sample([0], 1).rows if inputs.first.names else True:
        return no_rows_error(inputs.name)
    roles = listed([f"{column.name or 'the first'} ({column.reason})" for column in layout.columns])
    cell = str(inputs.first.sample([0], 1).label(0)[0].as_py()) if inputs.first.details.get("delimiter") else ""
    marks = [name for mark, name in DELIMITER_NAMES.items() if mark in cell]
    return PcaError(
        f"{inputs.name} has no numeric column to analyse; it has {roles}",
        *(Cure(f"if a {mark} separates the cells", delimiter=mark) for mark in marks),
        "`pcatool columns` shows how it was read",
    )


def no_rows_error(name: str) -> PcaError:
    return PcaError(f"{name} has a header but no rows", "check the step that wrote it")
