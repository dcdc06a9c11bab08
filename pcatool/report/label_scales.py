"""A label as groups or as a scale, to colour and shape points by."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from pcatool.compute.association import are_few
from pcatool.compute.rows import Array
from pcatool.compute.steps.groups import natural_key
from pcatool.report.row_sample import SampledLabel
from pcatool.report.terminal.console import number_text

MOST_COLORS = 20
MISSING, OTHER = "(missing)", "(other)"


class Scale(NamedTuple):
    values: Array
    is_time: bool


class Legend(NamedTuple):
    names: list[str]
    real: int  # How many names come before those for the rest and for the missing.
    codes: list[int]  # Each row's place in `names`.


def scale_of(label: SampledLabel) -> Scale | None:
    are_years = label.numbers is not None and np.nanmax(label.numbers) < 10_000
    times = None if are_years else label.times
    values = label.numbers if times is None else times
    return None if values is None else Scale(values, times is not None)


def is_continuous(scale: Scale | None) -> bool:
    """A few numbers are groups, and so are codes that count from 0 or 1, as those of clusters do."""
    if scale is None:
        return False
    distinct = np.unique(scale.values[np.isfinite(scale.values)]).tolist()
    are_codes = any(distinct == list(range(start, start + len(distinct))) for start in (0, 1))
    return len(distinct) > MOST_COLORS if are_codes else not are_few(len(distinct), len(scale.values))


def groups_of(label: SampledLabel, scale: Scale | None, most: int) -> Legend:
    """The largest groups of the whole table, so that the sample never decides a colour. A scale is cut in thirds."""
    if scale is not None and is_continuous(scale):
        return _thirds(label, scale)
    weights = label.weights or Counter(text for text in label.texts if text is not None)
    largest = sorted(weights, key=lambda name: (-weights[name], name))[:most]
    names = sorted(largest, key=lambda name: (natural_key(name.casefold()), name))
    if scale is not None and set(names) <= (value := dict(zip(label.texts, scale.values, strict=True))).keys():
        names.sort(key=value.__getitem__)
    place = {name: at for at, name in enumerate(names)}
    has_rest = len(weights) > len(names)
    codes = [len(names) + has_rest if text is None else place.get(text, len(names)) for text in label.texts]
    return Legend(names + [OTHER] * has_rest + [MISSING] * (None in label.texts), len(names), codes)


def _thirds(label: SampledLabel, scale: Scale) -> Legend:
    values = scale.values
    known = np.flatnonzero(np.isfinite(values))
    edges = known[np.argsort(values[known], kind="stable")][[(len(known) - 1) // 3, 2 * (len(known) - 1) // 3]]
    low, high = (label.texts[at] if scale.is_time else number_text(values[at]) for at in edges)
    codes = np.where(np.isfinite(values), np.searchsorted(values[edges], values), 3)
    names = [f"up to {low}", f"up to {high}", f"above {high}"]
    return Legend(names + [MISSING] * (len(known) < len(values)), 3, codes.tolist())
