"""Finding named columns in a table, and checking that they count the same alleles."""

import re
from collections.abc import Iterable, Mapping, Sequence

from pcatool.errors import Cure, PcaError, Remedy
from pcatool.io.formats.known_layouts import layout_having
from pcatool.io.names import default_name, match_names
from pcatool.io.table import Table
from pcatool.records import positions_of
from pcatool.wording import counted, listed, plural, quoted, suggestion


def columns_found(
    table: Table, features: Sequence[str], categories: Sequence[str] = (), may_lack: bool | None = None
) -> tuple[list[int], list[int] | None]:
    """The columns that hold `features`, and where each feature is among their entries, if not in order.

    A feature that the table lacks is at -1. `may_lack` is None where no option could allow that.
    """
    entries, owners = table.names, list(range(len(table.names)))
    if table.vector_widths:
        entries = [name for column in owners for name in table.entries(column)]
        owners = [column for column in owners for _ in table.entries(column)]
        entries = _numbered_for(features, table, entries, owners)
    found = match_names(features, positions_of(entries))
    names, places = [*features, *categories], [*found, *table.find(categories)]
    if lacking := [name for name, place in zip(names, places, strict=True) if place is None]:
        _refuse_other_alleles(table, lacking, set(entries) - set(names))
        has_some = len(lacking) < len(names)
        if not (may_lack and has_some):
            cure = Cure("to estimate what it lacks", missing="impute") if has_some and may_lack is not None else ""
            raise _lacking(table, lacking, set(entries) - set(names), cure)
        what = f"{len(lacking):,} of the model's {len(names):,} columns"
        table.warnings.append(f"{table.name} lacks {what}, so their cells count as missing: {listed(lacking)}")
    elif not table.vector_widths:
        return [place for place in found if place is not None], None
    columns = sorted(needed := {owners[place] for place in found if place is not None})
    read = {place: at for at, place in enumerate(place for place, owner in enumerate(owners) if owner in needed)}
    order = [-1 if place is None else read[place] for place in found]
    return columns, None if order == list(range(len(read))) else order


def _refuse_other_alleles(table: Table, lacking: list[str], spare: set[str]) -> None:
    if layout_having(table.names).name != "PLINK":
        lacking = [name for name in lacking if re.match(r"rs\d+_", name)]
    require_same_alleles(table.name, alleles_named_in(sorted(spare)), alleles_named_in(lacking))


def _numbered_for(features: Sequence[str], table: Table, entries: list[str], owners: list[int]) -> list[str]:
    """The features of a bare array have no names, so the only list column of their count stands for them."""
    fitting = [column for column, width in table.vector_widths.items() if width == len(features)]
    are_numbered = all(name == default_name(position) for position, name in enumerate(features))
    if len(fitting) != 1 or not are_numbered or set(features) & set(entries):
        return entries
    first = owners.index(fitting[0])
    return [*entries[:first], *features, *entries[first + len(features) :]]


def named_columns(table: Table, names: Sequence[str]) -> list[int]:
    found = table.find(names)
    if lacking := [name for name, column in zip(names, found, strict=True) if column is None]:
        raise _lacking(table, lacking, set(table.names) - set(names))
    return [column for column in found if column is not None]


def _lacking(table: Table, lacking: list[str], spare: set[str], *remedies: Remedy) -> PcaError:
    return PcaError(
        f"{table.name} lacks the {plural(len(lacking), 'column')} {listed([quoted(name) for name in lacking])}",
        suggestion(lacking[0], spare) or f"columns are matched by name, and it has {listed(table.names)}",
        *remedies,
    )


def alleles_named_in(names: Iterable[str]) -> dict[str, str]:
    """The allele that each variant's column counts, from names such as rs1_A."""
    parts = (name.rpartition("_") for name in names)
    return {variant: allele for variant, _, allele in parts if variant}


def require_same_alleles(name: str, found: Mapping[str, str], expected: Mapping[str, str]) -> None:
    differing = [variant for variant, allele in expected.items() if found.get(variant, allele) != allele]
    if differing:
        examples = [f"{variant} counts {found[variant]} and not {expected[variant]}" for variant in differing]
        raise PcaError(
            f"{name} counts another allele than the model or the first file at {counted(len(differing), 'variant')}: "
            f"{listed(examples, 3)}",
            "export it again with a list of the counted alleles, given to plink's --recode-allele or to plink2's "
            "--export-allele",
        )
