"""Taxonomic profiles list every rank, so each read is counted for its kingdom, again for its phylum, and so on."""

import re
from collections.abc import Sequence

import numpy as np

from pcatool.errors import Cure, PcaError
from pcatool.io.table import Table
from pcatool.wording import quoted

_ROWS_SEEN = 20
_RANKS = {"s": "species", "g": "genera", "f": "families", "o": "orders", "c": "classes", "p": "phyla"}


def refuse_nested_ranks(table: Table, features: Sequence[str]) -> None:
    """Such as `k__A` beside `k__A|p__B`, where the one includes the other."""
    nested = [name for name in features if "|" in name]
    known = set(features) if nested and not table.vector_widths else set()
    children = [name for name in nested if name.rpartition("|")[0] in known]
    if not children:
        return
    parents = [name.rpartition("|")[0] for name in children]
    columns, places = np.unique(np.array(table.find([*parents, *children]), np.intp), return_inverse=True)
    values = table.sample(columns.tolist(), _ROWS_SEEN).evidence(columns).values
    wholes, parts = np.split(values[:, places], 2, axis=1)
    if np.count_nonzero(parts > 1.01 * wholes) > np.count_nonzero(parts > 0) / 20:
        return
    ranks = {found[1] for name in children if (found := re.search(r"\|([a-z])__[^|.]*$", name))}
    cures = [_keeping(table, rank) for rank in _RANKS if rank in ranks][:2]
    option = "drop_rows" if table.is_transposed else "exclude"
    raise PcaError(
        f"{table.name}: {quoted(parents[0])} includes {quoted(children[0])}, so several ranks would be fitted together",
        *cures or [Cure("to keep the top rank", **{option: ["*|*"]})],
        "--skip-footer 0 fits them all",
    )


def _keeping(table: Table, rank: str) -> Cure:
    purpose, kept, lower = f"to keep the {_RANKS[rank]}", f"*|{rank}__*", f"*|{rank}__*|*"
    has_lower = any(re.search(rf"\|{rank}__.*\|", name) for name in table.names)
    dropped = [lower] if has_lower else []
    if table.is_transposed:
        return Cure(purpose, drop_rows=[f"!{kept}", *dropped])
    return Cure(purpose, columns=[kept], exclude=dropped)
