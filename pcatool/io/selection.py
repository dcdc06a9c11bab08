"""The columns that -c, -x and --label name."""

import re
from collections.abc import Sequence
from fnmatch import translate

from pcatool.errors import PcaError, UsageError
from pcatool.io.names import positions_of
from pcatool.io.table import Table
from pcatool.records import Role
from pcatool.settings import Selection
from pcatool.wording import listed, quoted, suggestion


def chosen_roles(table: Table, selection: Selection) -> dict[int, Role]:
    """Roles by position, features in the order given. -x and --label take precedence over -c."""
    features = select(table, selection.columns, "-c")
    labels, ignored = select(table, selection.label, "--label"), select(table, selection.exclude, "-x")
    if both := set(labels) & set(ignored):
        name = quoted(table.names[min(both)])
        raise UsageError(f"column {name} is given to both -x and --label", "-x drops it; --label carries it")
    roles: dict[int, Role] = dict.fromkeys(features, "feature")
    roles.update(dict.fromkeys(labels, "label"))
    roles.update(dict.fromkeys(ignored, "ignored"))
    return roles


def select(table: Table, lists: Sequence[str], option: str) -> list[int]:
    position = positions_of(table.names) if lists else {}
    items = [item for text in lists for item in ([text] if text in position else filter(None, text.split(",")))]
    return [column for item in items for column in _matching(table, position, item, option)]


def _matching(table: Table, position: dict[str, int], item: str, option: str) -> Sequence[int]:
    if item in position or (item := item.strip()) in position:
        return [position[item]]
    count = len(table.names)
    if span := re.fullmatch(r"([0-9]+)(?:(-)([0-9]*))?", item):
        first, last = int(span[1]), int(span[3] or count) if span[2] else int(span[1])
        if not 1 <= first <= last <= count:
            raise PcaError(f"{option} {item}: {table.name} has columns 1-{count}", "positions count from 1")
        return range(first - 1, last)
    pattern = re.compile(translate(item))
    if found := [index for index, name in enumerate(table.names) if pattern.match(name)]:
        return found
    hint = suggestion(item, table.names) or f"its columns are {listed(table.names, 12)}"
    raise PcaError(f"{option}: {table.name} has no column {quoted(item)}", hint)
