"""Telling the user where a bad cell is, and which options would read it and all its like."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from pcatool.compute.rows import Array
from pcatool.errors import Cure, PcaError, Remedy
from pcatool.io import arrays
from pcatool.io.names import spelled
from pcatool.io.notation import PLACEHOLDER, is_flag, is_unit, kind_of, suffix_of
from pcatool.io.table import REPEATED_HEADER, SKIPPING, BadCellError, Batch, Table
from pcatool.io.tables.mixture import MOST_WORDS
from pcatool.wording import plural, quoted

_MOST_JUDGED = 2000
_NONE = np.empty(0, np.intp)
_LIST_OF_NUMBERS = r"[\d.]+([;|][\d.]*)+"
_CODE_AMONG_INTEGERS = r"\d+ ?[-–] ?\d+|\d+\+|[XY]|MT|[A-Z][\w/.]*? ?\d+"


@contextmanager
def bad_cells_located(
    table: Table, batch: Batch, features: Array = _NONE, naming: Sequence[int] = ()
) -> Iterator[None]:
    """The cure is for all the `features` at once. The `naming` columns could name a row to leave out."""
    try:
        yield
    except BadCellError as bad:
        remedies = list(bad.remedies)
        is_feature = bad.column in features
        if not remedies and is_feature:
            columns = np.array([column for column in features.tolist() if column not in table.vector_widths])
            remedies = _remedies(table, batch, bad, columns, naming)
        elif is_feature and not bad.text and not any(isinstance(one, Cure) for one in remedies):
            remedies.append(_without(table, np.array([bad.column])))
        if is_feature and bad.text and not table.vector_widths:
            remedies.append(SKIPPING)
        what = f"{quoted(bad.text)} {bad.cause}" if bad.text else bad.cause
        place = f"{table.name}, {batch.places.of([bad.row])}, column {quoted(table.names[bad.column])}"
        raise PcaError(f"{place}: {what}", *remedies) from None


def _remedies(table: Table, batch: Batch, bad: BadCellError, columns: Array, naming: Sequence[int]) -> list[Remedy]:
    evidence = batch.evidence(columns)
    is_bad = evidence.garbled | evidence.textual
    words = {}
    for at in np.flatnonzero(is_bad.any(axis=0)).tolist():
        texts = arrays.take(arrays.as_texts(batch.label(columns[at])), np.flatnonzero(is_bad[:, at])[:_MOST_JUDGED])
        words[at] = list(dict.fromkeys(text.strip() for text in texts.to_pylist()))
    row_name = str(batch.label(naming[0])[bad.row].as_py() or "").strip() if naming else ""
    without_row = Cure("to leave the row out", drop_rows=[row_name]) if row_name else ""
    if bad.text.strip() == table.names[bad.column]:
        return [REPEATED_HEADER, without_row]

    flagged, gappy, coded = [], [], []
    for at, found in words.items():
        numbers = evidence.values[~np.isnan(evidence.values[:, at]), at]
        suffixes = {suffix_of(word) for word in found if not PLACEHOLDER.fullmatch(word.partition(" ")[0])}
        if table.is_text and suffixes and all(is_flag(suffix) or is_unit(suffix) for suffix in suffixes):
            if sum(map(is_unit, suffixes)) > 1:
                return ["write the column's numbers in one unit", _without(table, columns[[at]])]
            flagged.append(at)
        elif _are_codes(found, numbers, int(is_bad[:, at].sum())):
            coded.append(at)
        else:
            gappy.append(at)
    gaps = [word for at in gappy for word in words[at]]
    gaps += [stem for at in flagged for word in words[at] if PLACEHOLDER.fullmatch(stem := word.partition(" ")[0])]
    settings = {
        "ignore_suffix": bool(flagged),
        "na_values": list(dict.fromkeys(gaps)),
        "label": spelled(table.names, columns[coded].tolist()),
    }
    aims = ("read the numbers without what follows them", "treat such cells as missing", "carry such columns as labels")
    purpose = " and ".join(aim for aim, setting in zip(aims, settings.values(), strict=True) if setting)
    cure = Cure(f"to {purpose}", **{name: setting for name, setting in settings.items() if setting})
    is_only_bad_row = evidence.textual[bad.row].all() and is_bad.sum() == len(columns)
    if len(words) > 1 and is_only_bad_row and kind_of(bad.text) == "text":
        return [cure, without_row] if PLACEHOLDER.fullmatch(bad.text.strip()) else [without_row, cure]
    remarks = table.is_text and not flagged and all(map(suffix_of, gaps or [""]))
    return [
        cure,
        Cure("to read the numbers alone", ignore_suffix=True) if remarks else "",
        _without(table, columns[list(words)]),
    ]


def _without(table: Table, columns: Array) -> Cure:
    purpose = f"to leave the {plural(len(columns), 'column')} out"
    return Cure(purpose, exclude=spelled(table.names, columns.tolist()))


def _are_codes(words: list[str], numbers: Array, count: int) -> bool:
    """Whether the words show a column to be one of names, as 1;1, 65+ and chromosome X do, and are no gaps in it."""
    if len(words) > MOST_WORDS or count > len(numbers):
        return True
    code = f"{_LIST_OF_NUMBERS}|{_CODE_AMONG_INTEGERS}" if (numbers % 1 == 0).all() else _LIST_OF_NUMBERS
    return any(re.fullmatch(code, word) for word in words)
