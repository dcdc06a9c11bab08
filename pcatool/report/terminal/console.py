"""Lines of styled text, and their printing. Users' text is escaped here, and never parsed as markup."""

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from pcatool.wording import printable, without_secrets

type Line = Sequence[str | tuple[str, str]]  # Plain text, or text with a rich style.
_ASCII = str.maketrans(
    {"…": "~", "█": "#", "²": "2", "–": "-", "−": "-", "°": " deg", "×": "x", "│": "|", "─": "-", "└": "+"}
    | dict.fromkeys("▏▎▍▌▋▊▉", "")
    | dict(zip("●▲■◆▼✚", "o^#*v+", strict=True))
)


def width_of(stream: TextIO) -> int:
    try:
        return min(max(os.get_terminal_size(stream.fileno()).columns or 80, 40), 120) if stream.isatty() else 80
    except OSError:
        return 80


def text_width(text: str) -> int:
    """How many columns of a terminal the text takes."""
    text = printable(text)
    if text.isascii():  # Spares most runs the loading of rich.
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def clipped(text: str, width: int) -> str:
    text = printable(text)
    if text_width(text) <= width:
        return text
    text = text[:width]
    while text_width(text) > width - 1:
        text = text[:-1]
    return text + "…"


def padded(text: str, width: int, *, right: bool = False) -> str:
    text = clipped(text, width)
    padding = " " * (width - text_width(text))
    return padding + text if right else text + padding


def wrapped(heading: str, items: Sequence[str], width: int, *, most_lines: int = 2, between: str = ", ") -> list[Line]:
    """Items after a heading, on a few lines; those that do not fit are counted."""
    indent = 13
    room, lines = width - indent - 1, [""]
    for shown, item in enumerate(items):
        rest = f" and {len(items) - shown:,} more"
        is_final_line = len(lines) == most_lines
        spare = len(rest) if is_final_line and shown < len(items) - 1 else 0
        item = clipped(item, room - (len(rest) if len(items) > 1 else 0))
        if not lines[-1]:
            lines[-1] = item
        elif text_width(lines[-1] + between + item) + spare <= room:
            lines[-1] += between + item
        elif is_final_line:
            lines[-1] += rest
            break
        else:
            lines[-1:] = [lines[-1] + between.rstrip(), item]
    return [[(f"  {heading if not number else '':<{indent - 2}}", "dim"), line] for number, line in enumerate(lines)]


def show(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stderr
    is_unicode = (stream.encoding or "").lower().startswith("utf")

    def safe(text: str) -> str:
        text = printable(without_secrets(text))
        return text if is_unicode else text.translate(_ASCII).encode("ascii", "backslashreplace").decode()

    spans = [
        [(safe(part), "") if isinstance(part, str) else (safe(part[0]), part[1]) for part in line] for line in lines
    ]
    if stream.isatty():
        from rich.console import Console
        from rich.text import Text

        console = Console(file=stream)
        for line in spans:
            console.print(Text.assemble(*line))
    else:
        stream.write("".join("".join(text for text, _ in line).rstrip() + "\n" for line in spans))
    stream.flush()


def number_text(value: float) -> str:
    """Four significant digits, or the whole number."""
    if value != value:
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def table_lines(
    header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[bool], width: int
) -> list[Line]:
    """Text is shortened to fit; numbers never are, and columns that still do not fit are counted."""
    columns = list(zip(header, *rows, strict=True))
    widths = [max(map(text_width, column)) for column in columns]
    limit = 40
    while limit > 10 and sum(size + 2 for size in widths) - 2 > width:
        widths = [size if is_number else min(size, limit) for size, is_number in zip(widths, numeric, strict=True)]
        limit -= 1
    count = len(widths)
    if sum(widths) + 2 * count - 2 > width:
        while count > 1 and sum(widths[:count]) + 2 * count > width - 14:
            count -= 1

    def line(row: Sequence[str]) -> str:
        return "  ".join(padded(row[at], widths[at], right=numeric[at]) for at in range(count)).rstrip()

    more = f"  … {len(widths) - count:,} more" if count < len(widths) else ""
    return [[(line(header), "bold"), (more, "dim")], *([line(row)] for row in rows)]
