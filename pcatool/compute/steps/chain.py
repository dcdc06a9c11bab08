"""From the options to the chain of steps, with those that deal with the gaps that they read."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from pcatool.compute.steps.detection import FillLow
from pcatool.compute.steps.imputer import Fill, Resize
from pcatool.compute.steps.indicators import Indicators
from pcatool.compute.steps.sizes import Sum
from pcatool.compute.steps.skew import Log
from pcatool.compute.steps.standardize import Standardize
from pcatool.compute.steps.step import GroupStep, SizeStep, Step, merges
from pcatool.errors import Cure, StepChange, UsageError
from pcatool.methods import STEPS, method_at
from pcatool.settings import RESET, MissingPolicy, Preparation, require
from pcatool.wording import suggestion

# Shares of one are so small that log(x + 1) would leave them as they are.
_TOTAL_BEFORE_LOG = 1e6


def named_steps() -> dict[str, type[Step]]:
    """Those that --step takes."""
    return {name: kind for name, path in STEPS.items() if (kind := method_at(path)).example}


def settings_of(kind: type[Step]) -> dict[str, Any]:
    return {field.name: field.type for field in fields(kind) if field.type in (int, float, str)}


def steps_for(preparation: Preparation, *, mergeable: bool = False) -> list[Step]:
    """Those that were asked for, with the ones that they need."""
    chain = preparation.chain
    asked = [parsed(text) for text in chain]
    steps: list[Step] = []
    for at, (text, step) in enumerate(zip(chain, asked, strict=True)):
        following = asked[at + 1] if at + 1 < len(asked) else None
        if text == "sum" and isinstance(following, Log) and following.offset == 1:
            step = Sum(_TOTAL_BEFORE_LOG)
        if following is None and isinstance(step, Standardize):
            step = replace(step, centers=False)
        why = "it depends on other rows, so parts fitted apart would not add up exactly"
        require(merges(step) or not mergeable, f"--mergeable cannot go with --step {text}", why)
        _require_suitable_input(chain, asked, at)
        if step.needs and steps[-1:] != [step.needs]:
            steps.append(step.needs)
        steps.append(step)
    return steps


def _require_suitable_input(chain: list[str], steps: list[Step], at: int) -> None:
    """Of the step at that place, given those before it."""
    step = steps[at]
    for before, earlier in enumerate(steps[:at]):
        others = [*chain[:before], *chain[before + 1 :]]
        without = Cure(f"to leave out {chain[before]}", steps=[RESET, *others])
        others.insert(at, chain[before])
        moved = Cure(f"to run {chain[before]} after it", steps=[RESET, *others])
        is_logged_twice = step.takes_logs and earlier.takes_logs
        if step.needs_counts and not (earlier.keeps_counts or earlier == step.needs):
            cause = f"--step {chain[at]} needs raw counts, and comes after {chain[before]}: give it raw counts"
            raise UsageError(cause, without if is_logged_twice or earlier.mixes else moved)
        if is_logged_twice:
            cause = (
                f"--step {chain[at]} takes logarithms, and so does {chain[before]} before it: give it unlogged values"
            )
            raise UsageError(cause, without)
        if step.past_rows and isinstance(earlier, GroupStep):
            raise UsageError(f"--step {chain[at]} cannot come after center-by", moved)


def name_of(step: Step) -> str:
    path = f"{type(step).__module__}.{type(step).__name__}".removeprefix("pcatool.compute.")
    return next(name for name, its_path in STEPS.items() if its_path == path)


def cure_for(change: StepChange, chain: list[str]) -> Cure | str:
    """Nothing if no such step was typed."""
    for at, text in enumerate(chain):
        if text.partition(":")[0].strip() == change.name:
            rest = chain[at:] if change.keeps_it else chain[at + 1 :]
            return Cure(change.purpose, steps=[RESET, *chain[:at], *change.steps, *rest])
    return ""


def parsed(text: str) -> Step:
    name, _, arguments = (part.strip() for part in text.partition(":"))
    kind = method_at(STEPS[name]) if name in STEPS else Step
    if not kind.example:
        raise UsageError(f"there is no step called {name}", suggestion(name, named_steps()), "see `pcatool steps`")
    settings, given = settings_of(kind), {}
    try:
        for argument in arguments.split(",") if arguments else ():
            key, is_named, value = (part.strip() for part in argument.partition("="))
            key, value = (key, value) if is_named else (next(iter(settings), ""), key)
            if key not in settings or key in given:
                raise ValueError(f"it takes {', '.join(settings)}, each once" if settings else "it takes no settings")
            given[key] = value if settings[key] is str else _number(key, value, settings[key])
        step: Step = kind(**given)
    except ValueError as error:
        raise UsageError(f"--step {text}: {error}", f"an example is --step {kind.example}") from None
    return step


def _number(key: str, text: str, kind: type) -> object:
    with suppress(ValueError):
        number = math.e if (key, text) == ("base", "e") else float(text)
        if abs(number) < 1e100 and kind(number) == number:
            return kind(number)
    raise ValueError(f"{key} must be a {'whole ' if kind is int else ''}number")


def with_gap_steps(steps: Sequence[Step], missing: MissingPolicy, *, mergeable: bool) -> list[Step]:
    """With the steps that resize rows with gaps, and the one that fills them."""
    completed: list[Step] = []
    for at, step in enumerate(steps):
        completed.append(step)
        # Filling can resize a row too, but only through steps that it can undo.
        is_left_to_filling = missing != "pairwise" and all(map(_can_be_undone, steps[at + 1 :]))
        if isinstance(step, SizeStep) and not (is_left_to_filling or mergeable or _are_gaps_low(steps)):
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
