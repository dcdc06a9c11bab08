"""What 10x Genomics' folders and .h5 files have in common: features of several kinds, and barcodes."""

import re
from collections.abc import Sequence

from pcatool.errors import PcaError
from pcatool.io.formats.sparse.table import SparseTable
from pcatool.io.names import named_or_numbered
from pcatool.records import Reason
from pcatool.wording import listed, quoted

_GENES = "Gene Expression"
_FEATURE_TYPE = r"(?i)(Gene|Protein) Expression|.+ Capture|Peaks|Custom"  # Those that 10x's programs write.


def distinct_symbols(symbols: Sequence[str]) -> list[str]:
    """Repeats are numbered as scanpy numbers them, so that its files match the ones they came from."""
    taken, numbers, names = set(symbols), dict[str, int](), []
    for symbol in symbols:
        name = symbol
        if symbol and symbol in numbers:
            while name in taken:  # Another gene may be called A-1.
                numbers[symbol] += 1
                name = f"{symbol}-{numbers[symbol]}"
            taken.add(name)
        numbers.setdefault(symbol, 0)
        names.append(name)
    return names


def keep_one_kind(table: SparseTable, kinds: Sequence[str], wanted: str | None) -> None:
    """Counts of antibodies, guides or peaks are on other scales than the genes', and would distort each total."""
    if not wanted and not any(re.fullmatch(_FEATURE_TYPE, kind) for kind in set(kinds)):
        return  # Other programs put a biotype or a chromosome in that place.
    kinds = [kind or _GENES for kind in kinds]
    names = list(dict.fromkeys(kinds))
    kind = named_or_numbered(names, wanted or (_GENES if _GENES in names else names[0]))
    if kind is None:
        raise PcaError(f"{table.name}: no feature is of the kind {quoted(wanted or '')}", f"it has {listed(names)}")
    table.unused = dict.fromkeys((at for at, own in enumerate(kinds) if own != kind), Reason.OTHER_KIND)
    if table.unused:
        table.notes.append(f"{kind} only (for {listed([name for name in names if name != kind])}, give --sheet)")
