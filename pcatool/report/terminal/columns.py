"""What `pcatool columns` prints."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pcatool.records import Role
from pcatool.report.documents import Document
from pcatool.report.terminal.console import Line, number_text, table_lines, wrapped
from pcatool.wording import counted

_MOST_SHOWN = 200
_YES_OR_NO = {True: "yes", False: "no"}


class ColumnFacts(NamedTuple):
    name: str
    role: Role
    reason: str
    missing: int | None = None
    mean: float | None = None
    deviation: float | None = None
    min: float | None = None
    max: float | None = None


class TableFacts(NamedTuple):
    name: str
    rows: int
    dialect: Mapping[str, object]
    notes: Sequence[str]
    columns: Sequence[ColumnFacts]


def columns_document(facts: TableFacts) -> Document:
    columns = [column._asdict() for column in facts.columns]
    return {"rows_read": facts.rows, "dialect": facts.dialect, "notes": facts.notes, "columns": columns}


def columns_summary(facts: TableFacts, width: int, *, brief: bool) -> list[Line]:
    """`brief` is for a terminal, where thousands of rows help no one."""
    lines: list[Line] = [
        [(facts.name, "bold"), f": {counted(facts.rows, 'row')}, {counted(len(facts.columns), 'column')}"]
    ]
    dialect = [
        f"{key.replace('_', ' ')} {_YES_OR_NO[value] if isinstance(value, bool) else value}"
        for key, value in facts.dialect.items()
        if value is not None
    ]
    lines += wrapped("dialect", dialect, width, most_lines=4, between="; ")
    if facts.notes:
        lines += wrapped("read as", facts.notes, width, most_lines=8, between="; ")
    shown = facts.columns[:_MOST_SHOWN] if brief else facts.columns
    rows = [
        [
            column.name,
            column.role,
            column.reason,
            "" if column.missing is None else f"{column.missing:,}",
            *("" if value is None else number_text(value) for value in column[4:]),
        ]
        for column in shown
    ]
    header = ["column", "role", "reason", "missing", "mean", "sd", "min", "max"]
    lines += [[], *table_lines(header, rows, [False] * 3 + [True] * 5, width if brief else 10_000)]
    if len(shown) < len(facts.columns):
        lines.append([(f"… and {len(facts.columns) - len(shown):,} more; a pipe or --json gets them all", "dim")])
    return lines
