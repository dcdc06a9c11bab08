"""What a chain of steps must do about the missing cells that they read."""

from collections.abc import Sequence

from pcatool.compute.steps.detection import FillLow
from pcatool.compute.steps.imputer import Fill, Resize
from pcatool.compute.steps.indicators import Indicators
from pcatool.compute.steps.step import Step
from pcatool.settings import MissingPolicy


def with_gap_steps(steps: Sequence[Step], missing: MissingPolicy, *, mergeable: bool) -> list[Step]:
    """With the steps that resize rows with gaps, and the one that fills them."""
    completed: list[Step] = []
    for at, step in enumerate(steps):
        completed.append(step)
        # Filling can resize a row too, but only through steps that it can undo.
        is_left_to_filling = missing != "pairwise" and all(map(_can_be_undone, steps[at + 1 :]))
        if step.most_resizing and not (is_left_to_filling or mergeable or _are_gaps_low(steps)):
            completed.append(Resize())
    if missing in ("mean", "impute"):
        completed.append(Fill(means_only=missing == "mean"))
    return completed


def _can_be_undone(step: Step) -> bool:
    return isinstance(step, Indicators) or (step.by_cell and step.inverts)


def spreads_gaps(steps: Sequence[Step], count: int) -> bool:
    """Whether, after the first `count` steps, a gap in any cell has touched all the others in its row."""
    return any(step.mixes for step in steps[:count]) and not _are_gaps_low(steps)


def _are_gaps_low(steps: Sequence[Step]) -> bool:
    """If so, the user has said what they are: values too small to measure."""
    return any(isinstance(step, FillLow) for step in steps)
