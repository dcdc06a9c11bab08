"""What a sheet or a page says first."""

from pcatool.compute.model import Model
from pcatool.report.features import ShownFeatures
from pcatool.report.figures.options import Figure
from pcatool.report.names import plain
from pcatool.report.outcome import Outcome, preparation_of
from pcatool.wording import counted, printable


def title_of(outcome: Outcome, figure: Figure) -> str:
    return plain(figure.title or "", 120) or f"Principal components of {plain(outcome.name.rpartition('/')[2], 60)}"


def overview_of(outcome: Outcome, model: Model) -> str:
    used = f"{outcome.rows_used:,} of " if outcome.rows_used != outcome.rows_read else ""
    size = f"{used}{counted(outcome.rows_read, outcome.noun)}, {counted(len(ShownFeatures(model).names), 'feature')}"
    return printable(f"{size}; {', '.join(preparation_of(model))}.")
