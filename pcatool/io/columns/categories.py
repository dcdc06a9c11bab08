"""The columns that --categorical names."""

from collections.abc import Mapping, Sequence

import numpy as np

from pcatool.io.columns.roles import Guess, is_id_name
from pcatool.io.columns.selection import items_of, select
from pcatool.io.table import Table
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Reason

CATEGORICAL = Guess("feature", Reason.CATEGORICAL)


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
    look = next(inputs.looks(np.array(texts)))
    cells = {column: list(filter(None, look.cells(column))) for column in texts}
    return [column for column in texts if len(set(cells[column])) <= max(0.8 * len(cells[column]), 2)]
