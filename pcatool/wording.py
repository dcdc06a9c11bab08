"""How names, counts and users' own text appear in messages."""

import re
from collections.abc import Iterable, Mapping, Sequence

# Control characters, direction overrides and lone surrogates all act on a terminal or break it.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_URL_SECRET = re.compile(r"(?<=://)[^/\s:]*:[^\s@]*@|(?<=://)[^/\s]*@")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def without_secrets(text: str) -> str:
    return _URL_SECRET.sub("***@", text)


def shortened(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def quoted(text: str) -> str:
    return f'"{shortened(text)}"'


def column_name(name: str) -> str:
    """Only the first column can be without a name."""
    return name or "the first column"


def argument(text: str) -> str:
    """`text` as one would type it in a shell."""
    from shlex import quote

    return quote(text)


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {plural(number, noun)}"


def plural(number: float, noun: str) -> str:
    return noun if number == 1 else f"{noun}s"


def with_counts(counts: Mapping[str, int]) -> list[str]:
    return [f"{name} ({count:,})" for name, count in counts.items()]


def listed(names: Sequence[str], limit: int = 6) -> str:
    shown = ", ".join(shortened(name) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def in_words(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def size_text(size: float) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.0f} MiB"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A "did you mean" for the nearest known name, or nothing."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), list(by_folded)[:50_000], n=1, cutoff=0.6)
    return f"did you mean {quoted(by_folded[close[0]])}?" if close else ""
