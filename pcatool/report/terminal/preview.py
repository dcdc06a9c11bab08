"""The first rows of a result, for a terminal."""

from collections.abc import Sequence

from pcatool.report.terminal.console import Line, number_text, table_lines

_MOST_LABELS = 4


def preview(names: Sequence[str], rows: Sequence[Sequence[object]], width: int) -> list[Line]:
    if not rows:
        return []
    numeric = [isinstance(cell, float) for cell in rows[0]]
    # However many labels there are, the results must be in view.
    first_result = numeric.index(True) if True in numeric else 0
    shown = [at for at in range(len(names)) if at < _MOST_LABELS or at >= first_result]
    texts = [[number_text(cell) if isinstance(cell := row[at], float) else str(cell) for at in shown] for row in rows]
    table = table_lines([names[at] for at in shown], texts, [numeric[at] for at in shown], width)
    return [[], *table, [("These are the first rows. Save them all with -o FILE, or with > FILE.", "dim")]]
