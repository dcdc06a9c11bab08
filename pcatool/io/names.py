"""Column names: making them distinct, and matching them between tables."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import groupby

EXTENSION = r"\.[A-Za-z]\w*"  # What follows the point in s1.2 is part of the name.


def default_name(position: int) -> str:
    return f"column_{position + 1}"


def is_default_name(name: str) -> bool:
    return re.fullmatch(r"column_\d+", name) is not None


def index_levels(names: Sequence[str]) -> int:
    """pandas and R leave the names above the rows' own names blank."""
    return next((at for at, name in enumerate(names[:4]) if name.strip()), 0)


def distinct_names(names: Sequence[str], notes: list[str]) -> list[str]:
    """Name blank columns by position and number the repeats. A blank first name stays: it marks row names."""
    if len(set(names)) == len(names) and all(map(str.strip, names)):
        return list(names)
    result = [name if name.strip() else default_name(at) for at, name in enumerate(names)]
    if names and not names[0].strip():
        result[0] = ""
    levels = index_levels(names)
    result[1:levels] = [f"level_{at}" for at in range(1, levels)]
    taken = set(result)
    if len(taken) == len(result):
        return result
    repeats: dict[str, int] = {}
    renamed = []
    for position, name in enumerate(result):
        repeats[name] = repeats.get(name, 0) + 1
        if repeats[name] > 1:
            while (fresh := f"{name}_{repeats[name]}") in taken:
                repeats[name] += 1
            result[position] = fresh
            taken.add(fresh)
            renamed.append(fresh)
    notes.append(f"repeated names numbered ({renamed[0]}{', …' if len(renamed) > 1 else ''})")
    return result


def folded(name: str) -> str:
    """A name without the differences that no one means: case, surrounding space, and how accents are stored."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def match_names(wanted: Sequence[str], known: Mapping[str, int]) -> list[int | None]:
    """The position of each wanted name: exactly or, where that is unambiguous, by its folded form."""
    found = [known.get(name) for name in wanted]
    if None not in found:
        return found
    taken = set(found)
    spare: dict[str, list[int]] = {}
    for name, position in known.items():
        if position not in taken:
            spare.setdefault(folded(name), []).append(position)
    seekers: dict[str, list[int]] = {}
    for index, name in enumerate(wanted):
        if found[index] is None:
            seekers.setdefault(folded(name), []).append(index)
    for form, indexes in seekers.items():
        if len(indexes) == len(spare.get(form, ())) == 1:
            found[indexes[0]] = spare[form][0]
    return found


def is_named_by(name: str, item: str) -> bool:
    """By itself or by a glob. A name with brackets is no glob for itself."""
    return name == item or fnmatchcase(name, item)


def named_or_numbered(names: Sequence[str], wanted: str) -> str | None:
    """The sheet or array that --sheet means."""
    alike = (name for position, name in enumerate(names, 1) if wanted.casefold() in (name.casefold(), str(position)))
    return wanted if wanted in names else next(alike, None)


def list_column(features: Sequence[str]) -> str | None:
    """The name of the list column whose entries these features are, if they are."""
    stem = "".join(features[:1]).removesuffix("[0]")
    return stem if features and all(name == f"{stem}[{entry}]" for entry, name in enumerate(features)) else None


def spelled(names: Sequence[str], columns: Sequence[int]) -> list[str]:
    """These columns as values for -c, -x or --label, with ranges for runs."""
    items = []
    for _, pairs in groupby(enumerate(columns), lambda pair: pair[1] - pair[0]):
        run = [names[column] or str(column + 1) for _, column in pairs]
        items += [f"{run[0]}:{run[-1]}"] if len(run) > 3 else run
    if not items or any("," in item for item in items):
        return items
    return [",".join(items)]
