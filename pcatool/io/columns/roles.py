"""Guessing which columns are measurements. A name makes a label of a numeric column only if its cells agree."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.formats.known_layouts import layout_having
from pcatool.io.notation import DATE, is_unit, suffix_of
from pcatool.io.table import LARGEST_EXACT_INTEGER, Evidence, Table
from pcatool.io.tables.inputs import Inputs
from pcatool.io.tables.mixture import Mixture
from pcatool.io.tables.preview import Preview
from pcatool.records import Reason, Role

_THINGS = "sample|subject|patient|participant|respondent|customer|user|row|record|case|item|obs|order|serial"
# The names of ids, as lower-case words. They are what programs call an index; say so; or could name a measurement.
_INDEX_NAME = r"unnamed \d+( \d+)?|index level \d+|row ?names?|"
_ID_NAME = rf"(.* )?(id|uuid|guid)|({_THINGS})id"
_CODE_NAME = (
    rf"id [a-z]+( [a-z]+)*|({_THINGS})( ?(no|nr|num|number|idx|index|code|key))?|index|idx|nr|key|#"
    r"|zip( ?code)?|post(al)? ?code|(.* )?(date|datetime|timestamp)|epoch|unix ?time"
)
_MAY_BE_ID = rf"(?i)id|ind|name|level|no|nr|key|#|zip|post|date|time|epoch|{_THINGS}|^\W*$"


class Guess(NamedTuple):
    role: Role
    reason: str
    doubt: str = ""  # Why the user must confirm it, as words that follow the column's name.
    mixture: Mixture | None = None  # Of the first rows, where later ones could show text to be numbers after all.


NUMERIC = Guess("feature", "numeric")
_EMPTY = Guess("ignored", Reason.EMPTY)


def guess_roles(inputs: Inputs, columns: Sequence[int], *, thorough: bool, by_name: bool = True) -> dict[int, Guess]:
    """`thorough` is for columns that may become features; the rest are not read if their type tells."""
    table = inputs.first
    guesses, known = dict.fromkeys(columns, NUMERIC), layout_having(table.names)
    annotations = set(f"{known.columns},{known.labels}".split(",")) - {""}
    plain = set() if thorough and table.style.missing_numbers else table.plain_numbers()
    names = {at: _as_words(table.names[at]) for at in columns} if table.may_hold_ids else {}
    unsure = []
    for column in columns:
        name = names.get(column)
        if column in table.label_reasons:
            guesses[column] = Guess("label", table.label_reasons[column])
        elif column in table.unused:
            guesses[column] = Guess("ignored", table.unused[column])
        elif column in table.vector_widths:
            guesses[column] = Guess("feature", f"list of {table.vector_widths[column]:,} numbers")
        elif table.names[column] in annotations:
            guesses[column] = Guess("label", f"{known.name} annotation")
        elif name is not None and re.fullmatch(_INDEX_NAME, name):
            guesses[column] = Guess("label", "id, by its name" if name else "row names")
        elif name is not None or column not in plain or (column == 0 and table.may_hold_ids):
            unsure.append(column)

    undecided = np.array(unsure, np.intp)
    for number, preview in enumerate(inputs.previews(undecided) if unsure else ()):
        evidence = preview.evidence(undecided)
        named = np.array([by_name and names.get(column) is not None for column in undecided.tolist()])
        for index in np.flatnonzero(named | _is_unusual(table, undecided, evidence)).tolist():
            column = int(undecided[index])
            cells = Evidence(*(matrix[:, index] for matrix in evidence))
            guesses[column] = _judge(
                table, column, names[column] if named[index] else None, cells, preview.cells(column)
            )
        if number == 0 and unsure[0] == 0 and table.may_hold_ids and guesses[0] is NUMERIC:
            others = sum(len(table.entries(column)) for column in guesses if guesses[column].role == "feature") - 1
            guesses[0] = _judge_first_column(evidence.values[:, 0], preview, others)
        undecided = undecided[(np.isnan(evidence.values) & ~evidence.garbled & ~evidence.textual).all(axis=0)]
        if not undecided.size:
            break
    return guesses | dict.fromkeys(undecided.tolist(), _EMPTY)


def _as_words(name: str) -> str | None:
    """A name as lower-case words, or None if it is plainly no id."""
    if not re.search(_MAY_BE_ID, name):
        return None
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower() or name.strip()
    return words if re.fullmatch(rf"{_INDEX_NAME}|{_ID_NAME}|{_CODE_NAME}|no|time|level \d", words) else None


def is_id_name(name: str) -> bool:
    return _as_words(name) is not None


def _is_unusual(table: Table, columns: Array, evidence: Evidence) -> Array:
    """Which columns need a closer look, of what may be a million."""
    is_huge = np.fmin.reduce(evidence.values, axis=0, initial=np.inf) >= LARGEST_EXACT_INTEGER
    is_huge &= np.fmax.reduce(evidence.values, axis=0, initial=0) > 0
    has_words = (evidence.textual | evidence.zero_padded).any(axis=0)
    return np.asarray(has_words | is_huge | np.isin(columns, list(table.typed_texts)))


def _judge(table: Table, column: int, name: str | None, cells: Evidence, texts: list[str]) -> Guess:
    values = cells.values[~np.isnan(cells.values)]
    is_whole = values.size > 0 and not cells.garbled.any() and bool((values == np.floor(values)).all())
    if cells.textual.any():
        mixture = Mixture.of(texts, table.style.missing)
        is_named_text = name is not None and mixture.texts > mixture.numbers
        if is_named_text or not (mixture.is_numeric or _has_units(texts, mixture)):
            reason = _kind_of_text([text for text, is_text in zip(texts, cells.textual, strict=True) if is_text])
            return Guess("label", reason, mixture=mixture if reason == Reason.TEXT and name is None else None)
    if name is not None and re.search("date|time|epoch", name) and values.size and _are_clock_readings(values):
        return Guess("label", Reason.DATES)
    if not is_whole:
        if name is None or not re.fullmatch(_ID_NAME, name) or not (values.size or cells.garbled.any()):
            return NUMERIC
        role: Role = "feature" if name == "id" and column else "label"
        return Guess(role, "id, by its name", "is named like an id, and holds numbers like a measurement")
    if name in ("index", "idx") and len(set(values.tolist())) < len(values) and not _is_run(values):
        return Guess("feature", "numeric", "is named like an id, and repeats like a measurement")
    if name is not None and _may_name_whole_ids(name, column, values):
        return Guess("label", "id, by its name")
    digits = [len(text.strip()) for text, value in zip(texts, cells.values, strict=True) if value == value]
    padded, is_fixed = int(cells.zero_padded.sum()), min(digits) == max(digits)
    if 2 * padded > len(values) or (is_fixed and padded >= (1 if digits[0] > 3 else 2)):
        return Guess("label", "codes with leading zeros")
    if table.may_hold_ids and values.min() >= LARGEST_EXACT_INTEGER and values.max() < 2.0**64:
        return Guess("label", "long ids")
    return Guess("label", Reason.TEXT) if column in table.typed_texts and not cells.textual.any() else NUMERIC


def _has_units(texts: list[str], mixture: Mixture) -> bool:
    """Whether the texts are measurements with their unit, and not a few groups such as 10 mg and 20 mg."""
    if not all(is_unit(suffix_of(word)) for word in mixture.words):
        return False
    has_decimals = any(re.search(r"\d[.,]\d", word) for word in mixture.words)
    is_varied = len(mixture.words) >= 5 and (has_decimals or 2 * len(set(texts)) > len(texts))
    return bool(mixture.values - {"0"}) or is_varied


def _kind_of_text(words: list[str]) -> str:
    others = [word.strip().lower() for word in words if not DATE.match(word)]
    if len(others) <= min(len(words) / 2, 5):
        return Reason.DATES
    return Reason.TRUTHS if set(others) <= {"true", "false"} else Reason.TEXT


def _are_clock_readings(values: Array) -> bool:
    """Days as spreadsheets count them, or seconds or milliseconds as Unix does, in recent decades."""
    return any(low < values.min() and values.max() < high for low, high in ((3e4, 5.5e4), (5e8, 3e9), (5e11, 3e12)))


@np.errstate(invalid="ignore")  # An infinite value is refused later, with its place.
def _are_calendar_dates(values: Array) -> bool:
    """Such as 20260131 or 202601."""
    months, days = np.divmod(values, 100) if values.min() > 1e7 else (values, np.ones(1))
    years, months = np.divmod(months, 100)
    return bool(
        np.isin(years, range(1800, 2200)).all()
        and np.isin(months, range(1, 13)).all()
        and np.isin(days, range(1, 32)).all()
    )


def _is_run(values: Array) -> bool:
    """Whether they are all the whole numbers from 0 or 1 up to the largest."""
    return bool(values.min() in (0, 1) and len(set(values.tolist())) == np.ptp(values) + 1)


def _may_name_whole_ids(name: str, column: int, values: Array) -> bool:
    if name.startswith("level"):  # pandas' name for an index without one, and anyone's for a height.
        return _is_run(values)
    if name.endswith(" date"):  # It may be "sales to date".
        return _are_calendar_dates(values)
    return name != "time" and (name != "no" or column == 0)


def _judge_first_column(values: Array, preview: Preview, other_features: int) -> Guess:
    """A short run such as 1 to 5 may well be data, so it takes more to be convinced by one."""
    files = np.split(values, np.cumsum([batch.rows for _, batch, _ in preview.parts])[:-1])
    if len(values) < max(5, 2 * len(files)) or values[0] % 1 or not other_features:
        return NUMERIC
    if _are_calendar_dates(values):
        return Guess("label", Reason.DATES)
    runs = [values] if (np.diff(np.sort(values)) == 1).all() or len(values) < 10 else files
    if not all((np.diff(np.sort(run)) == 1).all() for run in runs):
        return NUMERIC
    if len(values) < 10 and (
        other_features < 2 or not _is_run(values) or _are_ratings(preview.parts[0][0], len(values))
    ):
        return NUMERIC
    is_sure = _is_run(values) or all((np.abs(np.diff(run)) == 1).all() for run in runs)
    return Guess("label", "counts the rows", "" if is_sure else "holds a run of whole numbers, each once, as ids do")


def _are_ratings(table: Table, rows: int) -> bool:
    """Whether the second column holds small whole numbers too."""
    return set(arrays.as_texts(table.sample([1], rows).label(1)).to_pylist()) <= set(map(str, range(rows + 1)))
