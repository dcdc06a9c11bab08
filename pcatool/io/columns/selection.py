"""The columns that -c, -x, --label and --categorical name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import translate

import numpy as np

from pcatool.errors import PcaError, UsageError
from pcatool.io.columns.roles import Guess, is_id_name
from pcatool.io.names import is_named_by
from pcatool.io.table import Table
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Reason, Role, items_in, positions_of
from pcatool.settings import Selection
from pcatool.wording import listed, quoted, suggestion

CATEGORICAL = Guess("feature", Reason.CATEGORICAL)
_VALUE_RANGE = re.compile(r"(?!:$)(-?\d+(?:\.\d+)?)?:(-?\d+(?:\.\d+)?)?")
# R puts an X before a name that is a number, and instruments put the unit after it.
_NUMERIC_NAME = re.compile(r"\s*X?(-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(?:[ ._]?(?:nm|[µu]m|cm-1|ppm|k?Hz))?\s*")


def chosen_roles(inputs: Inputs, selection: Selection) -> dict[int, Role]:
    """Roles by position, features in the order given. -x and --label take precedence over -c."""
    table = inputs.first
    features = select(table, selection.columns, "-c")
    labels = select(table, selection.label, "--label")
    named = items_of(table, selection.columns)  # An open range means the columns that the file has.
    features = [column for column in features if column not in table.implied or table.names[column] in named]
    ignored = select(table, selection.exclude, "-x", others=inputs)
    if both := set(labels) & set(ignored):
        name = quoted(table.names[min(both)])
        raise UsageError(f"column {name} is given to both -x and --label", "-x drops it; --label carries it")
    roles: dict[int, Role] = dict.fromkeys(features, "feature")
    roles.update(dict.fromkeys(labels, "label"))
    roles.update(dict.fromkeys(ignored, "ignored"))
    return roles


def items_of(table: Table, lists: Sequence[str]) -> list[str]:
    """A name of the table's is one item, whatever commas it holds."""
    known = set(table.names) if lists else ()
    whole = {text for text in lists if _range_of_names(table, text)}
    items = items_in(lists, {*known, *whole})
    return [item for item in items if item or (item in known and item in lists)]


def select(table: Table, lists: Sequence[str], option: str, others: Iterable[Table] = ()) -> list[int]:
    """An item that only one of the `others` has selects nothing, and is no mistake."""
    position = positions_of(table.names) if lists else {}
    columns = list[int]()
    for item in items_of(table, lists):
        try:
            columns += [position[item]] if item in position else _matching(table, item, option)
        except PcaError:
            if not any(is_named_by(name, item) for other in others for name in other.names):
                raise
    return columns


def _range_of_names(table: Table, item: str) -> range | None:
    """From one name to another, as in A1:O5. A name may hold a colon itself."""
    position = positions_of(table.names) if ":" in item else {}
    for colon in re.finditer(":", item):
        left, right = position.get(item[: colon.start()]), position.get(item[colon.end() :])
        if left is not None and right is not None:
            return range(min(left, right), max(left, right) + 1)
    return None


def _range_of_values(table: Table, item: str) -> list[int]:
    """The columns whose names are numbers from one end to the other, as in 400:700. An end may be left open."""
    if not (ends := _VALUE_RANGE.fullmatch(item)):
        return []
    low, high = sorted([float(ends[1] or "-inf"), float(ends[2] or "inf")])
    numbers = (_NUMERIC_NAME.fullmatch(name) for name in table.names)
    return [at for at, found in enumerate(numbers) if found and low <= float(found[1].replace(",", ".")) <= high]


def feature_ranges(table: Table, selection: Selection) -> tuple[Selection, Selection]:
    """For a table to be transposed: what is about its columns, and the ranges that can only be about its rows."""

    def is_about_rows(item: str) -> bool:
        samples = [at for at in _range_of_values(table, item) if not table.names[at].startswith("X")]
        return bool(_VALUE_RANGE.fullmatch(item)) and not samples and item not in table.names

    def parted(lists: Sequence[str]) -> tuple[list[str], list[str]]:
        items = items_of(table, lists)
        ranges = list(filter(is_about_rows, items))
        return [item for item in items if item not in ranges], ranges

    columns, chosen = parted(selection.columns)
    exclude, excluded = parted(selection.exclude)
    return replace(selection, columns=columns, exclude=exclude), Selection(chosen, excluded)


def _matching(table: Table, item: str, option: str) -> Sequence[int]:
    count = len(table.names)
    if named := _range_of_values(table, item) or _range_of_names(table, item):
        return named
    if span := re.fullmatch(r"(?P<first>[0-9]+)(-(?P<last>[0-9]*))?", item):
        first = int(span["first"])
        last = int(span["last"] or count) if "-" in item else first
        if not 1 <= first <= last <= count:
            raise PcaError(f"{option} {item}: {table.name} has columns 1-{count}", "positions count from 1")
        return range(first - 1, last)
    pattern = re.compile(translate(item))
    if found := [index for index, name in enumerate(table.names) if pattern.match(name)]:
        return found
    if _VALUE_RANGE.fullmatch(item):
        raise PcaError(
            f"{option} {item}: no name in {table.name} is a number in that range", f"it has {listed(table.names)}"
        )
    if ":" in item:
        item = next((end for end in item.split(":") if end not in table.names), item)
    hint = suggestion(item, table.names) or f"its columns are {listed(table.names, 12)}"
    raise PcaError(f"{option}: {table.name} has no column {quoted(item)}", hint)


def named_categories(table: Table, lists: Sequence[str]) -> tuple[list[int], bool]:
    """Those that are named, and whether `all` is asked for too."""
    items = items_of(table, lists)
    named = [item for item in items if item != "all" or item in table.names]
    return select(table, named, "--categorical"), named != items


def likely_categories(inputs: Inputs, guesses: Mapping[int, Guess]) -> list[int]:
    """The labels of text that are no ids: not named like one, and not different in nearly every row."""
    kinds, names = (Reason.TEXT, Reason.TRUTHS, Reason.CATEGORY), inputs.first.names
    texts = [at for at, guess in guesses.items() if guess.reason in kinds and not is_id_name(names[at])]
    if not texts:
        return []
    preview = next(inputs.previews(np.array(texts)))
    cells = {column: list(filter(None, preview.cells(column))) for column in texts}
    return [column for column in texts if len(set(cells[column])) <= max(0.8 * len(cells[column]), 2)]
