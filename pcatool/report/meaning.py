"""What a model says, in words for the summary and the report alike."""

import numpy as np

from pcatool.compute.model import Model
from pcatool.report.features import ShownFeatures
from pcatool.report.outcome import Outcome
from pcatool.wording import in_words

_MOST_NAMED = 4
_WHY = {
    "floor": "clear of the rest, which look like noise",
    "chance": "above what unrelated columns would give by chance",
    "rest": "above all the later ones together",
}


def meaning_of(features: ShownFeatures, component: int, width: int = 36, most_named: int = _MOST_NAMED) -> str:
    """Such as "rises with mass, and falls with speed"."""
    column = features.loadings[:, component]
    sizes = np.abs(column)
    is_strong = sizes > 0.5 * sizes.max()
    if len(column) > _MOST_NAMED and is_strong.all() and column.min() * column.max() > 0:
        return f"{'rises' if column[0] > 0 else 'falls'} with every feature"
    order = np.argsort(-sizes.round(12), kind="stable")[: is_strong.sum()]
    rising, falling = order[column[order] > 0], order[column[order] < 0]
    # Each side keeps a name, so that a contrast does not read as a sum.
    leading = [*rising[:1].tolist(), *falling[:1].tolist(), *order[:most_named].tolist()]
    named = list(dict.fromkeys(leading))[:most_named]
    sides = []
    for verb, side in (("rises", rising), ("falls", falling)):
        names = features.short_names([at for at in side.tolist() if at in named], width)
        if more := len(side) - len(names):
            names.append(f"{more:,} more")
        if names:
            sides.append(f"{verb} with {in_words(names)}")
    return ", and ".join(sides)


def advice_on_k(model: Model) -> str:
    """How many components are worth keeping, and why."""
    if model.signal is None:
        return "For advice on how many to keep, fit with -k auto."
    if not model.signal:
        return "No component stands clear of noise, so the patterns here may be chance."
    kind = "unrotated component" if model.basis.rotation else "component"
    first = f"The first {kind} stands" if model.signal == 1 else f"The first {model.signal:,} {kind}s stand"
    clear = f"{first} {_WHY[model.noise.rule] if model.noise else 'clear of noise'}"
    if model.signal < model.k:
        return f"{clear}; read later ones with more care."
    if model.signal > model.k:
        return f"{clear}, so try -k {model.signal}."
    return f"{clear}, so that is a good number to keep."


def next_step(outcome: Outcome, model: Model, *, is_k_given: bool, has_report: bool, has_cure: bool) -> str:
    """The one that would help most. Where a warning `has_cure`, that is the one."""
    if outcome.suggestion or has_cure:
        return outcome.suggestion
    if not is_k_given and model.signal and model.signal > model.k:
        return f"{model.signal:,} components stand clear of noise: add -k {model.signal} to keep them"
    return "" if has_report else "to see this in charts, add --report report.html"
