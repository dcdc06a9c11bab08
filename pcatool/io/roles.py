"""Guessing which columns are measurements."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.bad_cells import bad_cells_located
from pcatool.io.inputs import Inputs
from pcatool.io.table import LARGEST_EXACT_INTEGER, Batch, Evidence, Shape, Table
from pcatool.records import Log, Role
from pcatool.wording import argument, quoted

_SAMPLE_CELLS = 40_000
_MOST_SAMPLED_FILES = 20
_THINGS = "sample|subject|patient|participant|respondent|customer|user|row|record|case|item|obs|order|serial"
_ID_NAME = re.compile(rf"(.* )?(id|uuid|guid)|({_THINGS})id|unnamed \d+( \d+)?|index level \d+|level \d|row ?names?|")
# These could name a measurement, so the column must hold whole numbers too.
_CODE_NAME = re.compile(
    rf"id [a-z]+( [a-z]+)*|({_THINGS})( ?(no|nr|num|number|idx|index|code|key))?|index|idx|nr|key|#"
    r"|zip( ?code)?|post(al)? ?code|(.* )?(date|datetime|timestamp)|epoch|unix ?time"
)
_WITH_UNIT = re.compile(r"\s*[-+]?\d+([.,]\d+ ?| )[^\W\d][^\s\d]{0,5}\d{0,3}\s*")
_MAY_BE_ID = re.compile(rf"(?i)id|ind|name|level|no|nr|key|#|zip|post|date|time|epoch|{_THINGS}|^\W*$")


class Guess(NamedTuple):
    role: Role
    reason: str
    doubtful: bool = False  # Its text may be a placeholder, so the reader must watch for numbers.


_NUMERIC = Guess("feature", "numeric")
_EMPTY = Guess("ignored", "empty")


def guess_roles(inputs: Inputs, columns: Sequence[int], log: Log, *, thorough: bool) -> dict[int, Guess]:
    """`thorough` is for columns that may become features; the rest are not read if their type tells."""
    table = inputs.first
    guesses = dict.fromkeys(columns, _NUMERIC)
    plain = set() if thorough and inputs.missing_numbers else table.plain_numbers()
    unsure, codes = [], set()
    for column in columns:
        words = _words(table.names[column]) if table.may_hold_ids else None
        if column in table.label_reasons:
            guesses[column] = Guess("label", table.label_reasons[column])
        elif column in table.vector_widths:
            guesses[column] = Guess("feature", f"list of {table.vector_widths[column]:,} numbers")
        elif words is not None and _ID_NAME.fullmatch(words):
            guesses[column] = Guess("label", "id, by its name" if words else "row names")
        elif words is not None and (_CODE_NAME.fullmatch(words) or (column, words) == (0, "no")):
            codes.add(column)
            unsure.append(column)
        elif column not in plain or (column == 0 and table.may_hold_ids):
            unsure.append(column)

    undecided = np.array(unsure, np.intp)
    for number, look in enumerate(_looks(inputs, undecided) if unsure else ()):
        evidence = look.evidence(undecided, inputs)
        for index, guess in _judge(table, undecided, evidence, look, codes, log):
            guesses[int(undecided[index])] = guess
        if number == 0 and unsure[0] == 0 and table.may_hold_ids and guesses[0] is _NUMERIC:
            others = sum(len(table.entries(column)) for column in guesses if guesses[column].role == "feature") - 1
            if _counts_rows(evidence.values[:, 0], look, others):
                guesses[0] = Guess("label", "counts the rows")
        undecided = undecided[~_filled(evidence).any(axis=0)]
        if not undecided.size:
            break
    guesses.update(dict.fromkeys(undecided.tolist(), _EMPTY))
    return guesses


def _words(name: str) -> str | None:
    """A name as lower-case words, or None if it is plainly no id."""
    if not _MAY_BE_ID.search(name):
        return None
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
    return words or name.strip()


class _Look(NamedTuple):
    """Some batches, with the position in each of the first table's columns."""

    parts: list[tuple[Table, Batch, Array]]

    def evidence(self, columns: Array, inputs: Inputs) -> Evidence:
        found = []
        for table, batch, positions in self.parts:
            with bad_cells_located(table, batch):
                found.append(batch.evidence(positions[columns]))
        evidence = Evidence(*map(np.concatenate, zip(*found, strict=True)))
        evidence.values[np.isin(evidence.values, inputs.missing_numbers)] = np.nan
        return evidence

    def texts(self, column: int, rows: Array) -> set[str]:
        labels = (arrays.as_texts(batch.label(positions[column])) for _, batch, positions in self.parts)
        cells = [text for label in labels for text in label.to_pylist()]
        return {cells[row] for row in np.flatnonzero(rows)[:2000]}


def _looks(inputs: Inputs, columns: Array) -> Iterator[_Look]:
    """First a sample; then, for columns that are empty so far, all the rest."""

    def tables() -> Iterator[tuple[Table, Array]]:
        for table in inputs:
            positions = np.array([-1 if at is None else at for at in table.find(inputs.first.names)])
            if (positions[columns] >= 0).all():  # Otherwise, reading the table will say how it differs.
                yield table, positions

    wanted = min(max(_SAMPLE_CELLS // len(columns), 10), 1000)
    parts = []
    for table, positions in tables():
        parts.append((table, table.sample(np.sort(positions[columns]).tolist(), wanted), positions))
        if sum(batch.rows for _, batch, _ in parts) >= min(wanted, 50) or len(parts) == _MOST_SAMPLED_FILES:
            break
    yield _Look(parts)
    for table, positions in tables():
        for piece in table.pieces(np.sort(positions[columns]).tolist(), Shape(1 << 18, len(columns))):
            yield _Look([(table, piece.load(), positions)])


def _filled(evidence: Evidence) -> Array:
    return np.logical_or(~np.isnan(evidence.values), evidence.garbled | evidence.textual)


def _judge(
    table: Table, columns: Array, evidence: Evidence, look: _Look, codes: set[int], log: Log
) -> Iterator[tuple[int, Guess]]:
    """The guesses for the columns that are not simply numeric."""
    values = evidence.values
    numbers = (~np.isnan(values) | evidence.garbled).sum(axis=0)
    texts = evidence.textual.sum(axis=0)
    with np.errstate(invalid="ignore"):
        whole = ~((values != np.floor(values)) & ~np.isnan(values)).any(axis=0) & ~np.isnan(values).all(axis=0)
    huge = whole & (np.fmin.reduce(values, axis=0, initial=np.inf) >= LARGEST_EXACT_INTEGER)
    huge &= (np.fmax.reduce(values, axis=0, initial=0) < 2.0**64) & table.may_hold_ids
    padded = whole & evidence.zero_padded.any(axis=0)
    named = whole & np.isin(columns, list(codes))
    stored_as_text = whole & np.isin(columns, list(table.typed_texts))

    for index in np.flatnonzero((texts > numbers) | huge | padded | named | stored_as_text).tolist():
        if texts[index] <= numbers[index]:
            reasons = {"id, by its name": named, "codes with leading zeros": padded, "long ids": huge}
            yield index, Guess("label", next((why for why, holds in reasons.items() if holds[index]), "text"))
            continue
        words = look.texts(columns[index], evidence.textual[:, index])
        measured = values[~np.isnan(values[:, index]), index]
        if len(words) <= 2 and len(set(measured.tolist())) >= 5 and not named[index]:
            continue  # Numbers and a placeholder: reading will name the cell.
        with_units = len(words) >= 5 and all(map(_WITH_UNIT.fullmatch, words))
        if with_units or (numbers[index] and not whole[index]):
            name = table.names[columns[index]]
            log.warn(
                f"column {quoted(name)} mixes text and numbers and is taken as a label; "
                f"if it is one, say --label {argument(name)}; if not, mend its cells or name them with --na-value"
            )
        yield index, Guess("label", _kind_of_text(words), doubtful=len(words) <= 2)


def _kind_of_text(words: set[str]) -> str:
    if all(re.match(r"\s*(\d{1,4}[-/.]\d\d?[-/.]\d|\d\d?:\d\d)", word) for word in words):
        return "date or time"
    return "true or false" if {word.strip().lower() for word in words} <= {"true", "false"} else "text"


def _counts_rows(values: Array, look: _Look, other_features: int) -> bool:
    """A short run such as 1 to 5 may well be data, so it takes more to be convinced by one."""
    restarts = np.cumsum([batch.rows for _, batch, _ in look.parts])[:-1] - 1
    in_step = values[1:] == values[:-1] + 1
    unbroken = bool(in_step.all())
    in_step[restarts[(restarts >= 0) & (restarts < len(in_step))]] = True
    if len(values) < 5 or not in_step.all() or values[0] % 1 or 2 * len(restarts) >= len(values):
        return False
    if len(values) >= 10:
        return other_features >= 1
    return unbroken and other_features >= 2 and values[0] in (0, 1)
