"""What every format's reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io.origins import Origin
from pcatool.settings import Reading

MOST_COLUMNS = 1_000_000
LARGEST_EXACT_INTEGER = 2**53


class BadCellError(Exception):
    """A cell that should be a number. `cure` is set where the reader knows a better one than the usual."""

    def __init__(self, row: int, column: int, text: str, cause: str = "is not a number", cure: str = ""):
        self.row, self.column, self.text, self.cause, self.cure = row, column, text, cause, cure


class Evidence(NamedTuple):
    """What some rows of some columns look like; each is a matrix of rows × columns."""

    values: Array  # NaN where the cell is not a number.
    garbled: Array  # Meant as a number, but not one: "<0.1", "#DIV/0!".
    textual: Array
    zero_padded: Array

    @staticmethod
    def of_numbers(values: Array) -> "Evidence":
        return Evidence(values.astype(np.float64), *(np.zeros(values.shape, bool) for _ in range(3)))


class Batch(Protocol):
    """Some rows of a table, before roles are applied."""

    @property
    def rows(self) -> int: ...

    def numbers(self, columns: Array) -> Array:
        """A float matrix with NaN for missing cells. A vector column gives all its entries."""

    def label(self, column: int) -> pa.Array: ...

    def evidence(self, columns: Array) -> Evidence: ...

    def place(self, row: int) -> str: ...


class Piece(NamedTuple):
    """Rows that a worker can load. Pieces of one `partition` are merged before partitions are."""

    partition: int
    number: int
    size: float  # Its share of the table's `size`, for progress.
    load: Callable[[], Batch]


class Shape(NamedTuple):
    """How much to put in a piece: about `cells`, where a row counts as at least `width`."""

    cells: int
    width: int

    def rows(self, own_width: int = 1) -> int:
        return max(self.cells // max(self.width, own_width), 1)


class Expectation(NamedTuple):
    """What is known of a table before it is opened."""

    names: Collection[str] = ()  # Folded names that its header should have.
    keep_empty: bool = False  # Whether a row of bare separators is a row of missing cells.
    like: "Table | None" = None  # An earlier file of the same table.


class Table(ABC):
    name: str
    names: list[str]
    origin: Origin | None = None
    size: float | None = None
    expected_rows: float = np.inf
    is_text = False
    worth_storing = True  # Whether reading it again costs more than keeping its blocks.
    may_hold_ids = True

    def __init__(self, name: str, names: Sequence[str]) -> None:
        if len(names) > MOST_COLUMNS:
            raise too_many_columns(name)
        self.name = name
        self.notes: list[str] = []
        self.details: dict[str, object] = {}
        self.names = distinct_names(names, self.notes)
        self.label_reasons: dict[int, str] = {}  # Columns whose type makes them labels.
        self.vector_widths: dict[int, int] = {}
        self.typed_texts: set[int] = set()

    @abstractmethod
    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        """Pieces that can give at least `columns`, from the whole table or some partitions."""

    def partitions(self, shape: Shape) -> list[range | None]:
        """The parts that different machines can read on their own."""
        return [None]

    def sample(self, columns: Sequence[int], rows: int) -> Batch:
        """About `rows` rows from the start."""
        return next(self.pieces(columns, Shape(rows, 1))).load()

    def plain_numbers(self) -> set[int]:
        """Columns that are known, without reading them, to hold ordinary numbers."""
        return set()

    def entries(self, column: int) -> list[str]:
        """The feature names that a column gives."""
        if column not in self.vector_widths:
            return [self.names[column]]
        return [f"{self.names[column]}[{entry}]" for entry in range(self.vector_widths[column])]


def too_many_columns(name: str) -> PcaError:
    return PcaError(
        f"{name}: more than {MOST_COLUMNS:,} columns, which is the limit",
        "store the features in rows and use --transpose --top-features N",
    )


def default_name(position: int) -> str:
    return f"column_{position + 1}"


def distinct_names(names: Sequence[str], notes: list[str]) -> list[str]:
    """Name blank columns by position and number the repeats. A blank first name stays: it marks row names."""
    result = [name if name.strip() else default_name(at) if at else "" for at, name in enumerate(names)]
    blanks = next((at for at, name in enumerate(names) if name.strip()), 0)
    if blanks <= 3:  # As pandas leaves above an index of several levels.
        result[1:blanks] = [f"level_{at}" for at in range(1, blanks)]
    taken = set(result)
    if len(taken) == len(result):
        return result
    repeats: dict[str, int] = {}
    renamed = []
    for position, name in enumerate(result):
        repeats[name] = repeats.get(name, 0) + 1
        if repeats[name] > 1:
            while (fresh := f"{name}_{repeats[name]}") in taken:
                repeats[name] += 1
            result[position] = fresh
            taken.add(fresh)
            renamed.append(fresh)
    notes.append(f"repeated names numbered ({renamed[0]}{', …' if len(renamed) > 1 else ''})")
    return result


def columns_at(matrix: Array, columns: Array) -> Array:
    """`matrix[:, columns]`, as a view where the columns are a run."""
    if len(columns) and columns[-1] - columns[0] == len(columns) - 1 and (np.diff(columns) == 1).all():
        return matrix[:, columns[0] : columns[-1] + 1]
    return matrix[:, columns]


def folded(name: str) -> str:
    """A name without the differences that no one means: case, surrounding space, and how accents are stored."""
    import unicodedata

    return unicodedata.normalize("NFC", name).strip().casefold()


def match_names(wanted: Sequence[str], known: Mapping[str, int]) -> list[int | None]:
    """The position of each wanted name: exactly or, where that is unambiguous, by its folded form."""
    found = [known.get(name) for name in wanted]
    if None not in found:
        return found
    taken = set(found)
    spare: dict[str, list[int]] = {}
    for name, position in known.items():
        if position not in taken:
            spare.setdefault(folded(name), []).append(position)
    seekers: dict[str, list[int]] = {}
    for index, name in enumerate(wanted):
        if found[index] is None:
            seekers.setdefault(folded(name), []).append(index)
    for form, indexes in seekers.items():
        if len(indexes) == len(spare.get(form, ())) == 1:
            found[indexes[0]] = spare[form][0]
    return found


def missing_numbers(reading: Reading) -> list[float]:
    """The --na-value words that are numbers; these match by value, in every format."""
    numbers = []
    for word in reading.na_values:
        with suppress(ValueError):
            numbers.append(float(word.replace(reading.decimal or ".", ".")))
    return numbers
