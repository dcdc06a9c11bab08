"""From the options to steps that have not learned anything yet."""

import math
from contextlib import suppress
from dataclasses import fields
from itertools import pairwise
from typing import Any

from pcatool.compute.steps.sizing import Sum
from pcatool.compute.steps.skew import Log
from pcatool.compute.steps.step import Step
from pcatool.errors import UsageError
from pcatool.methods import STEPS, method_at
from pcatool.settings import Preparation, require
from pcatool.wording import suggestion

# Shares of one are so small that log(x + 1) would leave them as they are.
_TOTAL_BEFORE_LOG = 1e6


def named_steps() -> dict[str, type[Step]]:
    """Those that --step takes."""
    return {name: kind for name, path in STEPS.items() if (kind := method_at(path)).example}


def settings_of(kind: type[Step]) -> dict[str, Any]:
    return {field.name: field.type for field in fields(kind) if field.type in (int, float, str)}


def steps_for(preparation: Preparation, *, mergeable: bool = False) -> list[Step]:
    """Up to and with --top-features."""
    texts = [*filter(None, [preparation.normalize, "log" * preparation.log]), *preparation.steps]
    texts += [f"top:{preparation.top_features}"] if preparation.top_features else []
    asked, steps = [(text, parsed(text)) for text in texts], list[Step]()
    for (text, step), (_, following) in pairwise([*asked, ("", Step())]):
        if text == "sum" and isinstance(following, Log) and following.offset == 1:
            step = Sum(_TOTAL_BEFORE_LOG)
        why = "it depends on other rows, so parts fitted apart would not add up exactly"
        require(step.merges or not mergeable, f"--mergeable cannot go with --step {text}", why)
        is_too_late = step.past_rows and any(earlier.labels for earlier in steps)
        require(not is_too_late, f"--step {text} cannot come after center-by", "put it before")
        steps += [step.needs, step] if step.needs and steps[-1:] != [step.needs] else [step]
    return steps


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
    raise ValueError(f"{key} must be a {'whole ' * (kind is int)}number")
