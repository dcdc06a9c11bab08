"""What every format's reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Matrix, Sparse
from pcatool.errors import PcaError, Remedy
from pcatool.io.names import distinct_names, index_levels, match_names
from pcatool.io.notation import NumberStyle
from pcatool.io.storage.origins import Origin
from pcatool.records import Notation, Reason, positions_of
from pcatool.wording import quoted

MOST_COLUMNS = 1_000_000
LARGEST_EXACT_INTEGER = 2**53
SKIPPING = "--bad-rows skip gives such rows empty results, and goes on"  # No `Cure`, which a script would take blindly.
REPEATED_HEADER = "the header is repeated here; give the files separately and not joined"


class BadCellError(Exception):
    """A cell that should be a number. It has remedies where the reader knows better ones than the usual."""

    def __init__(self, row: int, column: int, text: str, cause: str = "is not a number", *remedies: Remedy):
        self.row, self.column, self.text, self.cause, self.remedies = row, column, text, cause, remedies


class Evidence(NamedTuple):
    """What some rows of some columns look like; each is a matrix of rows × columns."""

    values: Array  # NaN where the cell is not a number.
    garbled: Array  # Meant as a number, but not one: "<0.1", "#DIV/0!".
    textual: Array
    zero_padded: Array

    @staticmethod
    def of_numbers(values: Array) -> Evidence:
        return Evidence(values.astype(np.float64), *(np.zeros(values.shape, bool) for _ in range(3)))


class Places(NamedTuple):
    """Where some rows are, for messages. Its `str` is the place of the first of them."""

    first: int
    noun: str = "row"
    offsets: Array | None = None  # Each row's distance from `first`, unless the rows follow each other.
    names: pa.Array | None = None  # By offset, where the rows are columns of the file.
    uncounted: Callable[[], int] = int  # Lines that take a reading to count, which only an error asks for.
    broken: Array | None = None  # Of a whole batch: which lines could not be cut into cells, and stand as empty rows.

    def of(self, rows: Array | list[int]) -> Places:
        return self._replace(offsets=np.asarray(rows) if self.offsets is None else self.offsets[rows], broken=None)

    @property
    def number(self) -> int:
        return self.first + self.uncounted() + (0 if self.offsets is None else int(self.offsets[0]))

    def __str__(self) -> str:
        number = self.number
        return f"{self.noun} {number}" if self.names is None else f'sample "{self.names[number - self.first]}"'


class Batch(Protocol):
    """Some rows of a table, before roles are applied."""

    @property
    def rows(self) -> int: ...

    def numbers(self, columns: Array) -> Matrix:
        """A float matrix with NaN for missing cells. A vector column gives all its entries."""

    def label(self, column: int) -> pa.Array: ...

    def evidence(self, columns: Array) -> Evidence: ...

    @property
    def places(self) -> Places: ...


class Piece(NamedTuple):
    """Rows that a worker can load. Pieces of one `partition` are merged before partitions are."""

    partition: int
    number: int  # Rises through the table; where the format counts its rows, it is the first one's.
    size: float  # Its share of the table's `size`, for progress.
    load: Callable[[], Batch]


class Key(NamedTuple):
    """A block's place in the input. It follows from the input alone, and orders all merging."""

    file: int
    partition: int
    number: int


class Shape(NamedTuple):
    """How much to put in a piece: about `cells`, where a row counts as at least `width`."""

    cells: int
    width: int
    sparse_width: int = 0  # The same for a sparse table, unless its pieces must be dense.
    decoded_bytes: int = 0  # How much may be decoded at once, for several pieces.

    def rows(self, own_width: int = 1) -> int:
        return max(self.cells // max(self.width, own_width), 1)


LOOKING = Shape(1 << 18, 1)  # For a look through a table that is no pass.


class Expectation(NamedTuple):
    """What is known of a table before it is opened."""

    names: Collection[str] = ()  # Folded names that its header should have.
    keep_empty: bool = False  # Whether a row of bare separators is a row of missing cells.
    like: Table | None = None  # An earlier file of the same table.
    features: Sequence[str] = ()  # Those that a model needs of it.


class StoredAnnData(NamedTuple):
    """An .h5ad, which a result can be added to."""

    origin: Origin
    genes: Sequence[str]  # The rows of its var.
    labels: Collection[str]  # The columns of its obs.


class Table(ABC):
    name: str
    names: list[str]
    origin: Origin | None = None
    size: float | None = None
    expected_rows: float = np.inf
    is_text = False
    delimiter = ""  # Of delimited text.
    may_hold_ids = True
    is_transposed = False
    density = 1.0  # The share of the cells that a sparse table stores.
    stores_float32 = False
    is_logged = False  # Whether the file declares that its numbers are logarithms.
    counts_sheet = ""  # The --sheet of a matrix in the same file that holds raw counts.
    anndata: StoredAnnData | None = None

    def __init__(self, name: str, names: Sequence[str]) -> None:
        if len(names) > MOST_COLUMNS:
            raise too_many_columns(name)
        self.name = name
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.details: dict[str, object] = {}
        self.names = distinct_names(names, self.notes)
        self.style = NumberStyle()
        # Columns whose type or lack of a name makes them labels.
        self.label_reasons = dict.fromkeys(range(index_levels(names) if self.may_hold_ids else 0), "row names")
        self.unused: dict[int, str] = {}  # Columns that are ignored unless they are asked for, and why.
        self.vector_widths: dict[int, int] = {}
        self.typed_texts: set[int] = set()
        self.implied: set[int] = set()  # Labels that the file does not store.
        self.alleles: dict[str, str] = {}  # The one that each column counts, where its name does not say.
        self.descriptions: dict[str, str] = {}  # The longer names that some formats have for columns.
        self.column_labels: dict[str, list[str]] = {}  # Rows under the header that describe each column.

    @abstractmethod
    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        """Pieces that can give at least `columns`, from the whole table or some partitions."""

    def partitions(self, shape: Shape) -> list[range | None]:
        """The parts that different machines can read on their own."""
        return [None]

    def sample(self, columns: Sequence[int], rows: int) -> Batch:
        """About `rows` rows from the start."""
        return next(self.pieces(columns, Shape(rows, 1))).load()

    def is_worth_storing(self, *, often: bool) -> bool:
        """Whether reading it again, once or `often`, costs more than keeping its blocks on the disk."""
        return self.is_text

    def plain_numbers(self) -> set[int]:
        """Columns that are known, without reading them, to hold ordinary numbers."""
        return set()

    def shown_notation(self, columns: Array) -> Notation | None:
        """What the first rows of these columns prove of how numbers are written, if anything."""
        return None

    def settle_notation(self, columns: Array, usual: Notation | None) -> Notation | None:
        """Set `style` by these features. `usual` decides what they leave open."""
        return None

    def label_type(self, column: int) -> pa.DataType:
        return self.sample([column], 1).label(column).type

    def let_go(self) -> None:  # noqa: B027
        """Drop what is quick to read again, since thousands of tables may be open at once."""

    def find(self, names: Sequence[str]) -> list[int | None]:
        return match_names(names, positions_of(self.names)) if names else []

    def is_loose_index(self, column: int) -> bool:
        """pandas writes these or not as the rows happen to fall, so files may differ in them."""
        is_loose = column in self.implied or self.names[column].startswith("__index_level_")
        return is_loose and self.label_reasons.get(column) == Reason.STORED_INDEX

    def entries(self, column: int) -> list[str]:
        """The feature names that a column gives."""
        if column not in self.vector_widths:
            return [self.names[column]]
        return [f"{self.names[column]}[{entry}]" for entry in range(self.vector_widths[column])]


def skipped_row_note(name: str) -> str:
    return f"the row {quoted(name)} skipped"


def too_many_columns(name: str) -> PcaError:
    return PcaError(
        f"{name}: more than {MOST_COLUMNS:,} columns, which is the limit",
        "store the features in rows and use --transpose --top-features N",
    )


def columns_at[M: (Array, Sparse)](matrix: M, columns: Array) -> M:
    """`matrix[:, columns]`, as a view where the columns are a run."""
    if len(columns) and columns[-1] - columns[0] == len(columns) - 1 and (np.diff(columns) == 1).all():
        return matrix[:, columns[0] : columns[-1] + 1]
    return matrix[:, columns]
