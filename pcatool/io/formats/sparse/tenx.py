"""What 10x Genomics' folders and .h5 files have in common: features of several kinds, and barcodes."""

from collections import Counter
from collections.abc import Sequence

from pcatool.errors import PcaError
from pcatool.io.formats.sparse.table import SparseTable
from pcatool.io.names import named_or_numbered
from pcatool.records import Reason
from pcatool.wording import listed, quoted

_GENES = "Gene Expression"


def distinct_symbols(symbols: Sequence[str]) -> list[str]:
    """Repeats are numbered as scanpy numbers them, so that its files match the ones they came from."""
    seen, names = Counter[str](), []
    for symbol in symbols:
        names.append(f"{symbol}-{seen[symbol]}" if symbol and seen[symbol] else symbol)
        seen[symbol] += 1
    return names


def keep_one_kind(table: SparseTable, kinds: Sequence[str], wanted: str | None) -> None:
    """Counts of antibodies, guides or peaks are on other scales than the genes', and would distort each total."""
    counts = Counter(kinds)
    names = list(counts) or [_GENES]
    kind = named_or_numbered(names, wanted or (_GENES if _GENES in counts else "1"))
    if kind is None:
        raise PcaError(f"{table.name}: no feature is of the kind {quoted(wanted or '')}", f"it has {listed(names)}")
    table.unused = dict.fromkeys((at for at, own in enumerate(kinds) if own != kind), Reason.OTHER_KIND)
    if table.unused:
        table.notes.append(f"{kind} only (for {listed([name for name in names if name != kind])}, give --sheet)")
