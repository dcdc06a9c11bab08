"""The rows that the pictures show, and how they are coloured."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from pcatool.compute.association import Association
from pcatool.compute.rows import Array

MOST_COMPONENTS = 10
MOST_COLORS = 10
MISSING, OTHER = "(missing)", "(other)"


class SampledLabel(NamedTuple):
    name: str
    texts: list[str | None]
    numbers: Array | None


class Coloring(NamedTuple):
    """Either `groups`, the legend for the texts in `values`, or none for a scale of numbers."""

    name: str
    values: list[str] | list[float]
    groups: list[str]


class RowSample(NamedTuple):
    rows: int  # Of which the arrays below are a sample, or all.
    row_numbers: Array
    scores: Array
    t2: Array
    q: Array
    labels: list[SampledLabel]
    associations: list[Association]
    color_by: str | None

    def coloring(self) -> Coloring | None:
        """By the label asked for, or else the one that goes most with the first two components."""
        usable = [found for found in self.associations if found.correlation is not None or (found.groups or 0) <= 20]
        best = max(usable, key=lambda found: found.strength[:2].sum(), default=None)
        name = self.color_by if self.color_by is not None else best and best.label
        label = next((label for label in self.labels if label.name == name), None)
        if label is None:
            return None
        counts = Counter(text for text in label.texts if text is not None)
        if label.numbers is not None and len(counts) > MOST_COLORS:
            return Coloring(label.name, label.numbers.tolist(), [])
        common = [text for text, _ in counts.most_common(MOST_COLORS)]
        groups = sorted(common, key=lambda text: (len(text), text) if label.numbers is not None else (0, text))
        values = [MISSING if text is None else text if text in groups else OTHER for text in label.texts]
        return Coloring(label.name, values, groups + [rest for rest in (OTHER, MISSING) if rest in values])

    def distinct_label(self) -> list[str] | None:
        """The first that tells the rows apart."""
        for label in self.labels:
            if len(set(label.texts)) == len(label.texts):
                return [text or "" for text in label.texts]
        return None

    def plane(self) -> tuple[Array, Array]:
        """The first two components; with only one, the row number and that one."""
        if self.scores.shape[1] == 1:
            return self.row_numbers.astype(np.float64), self.scores[:, 0]
        return self.scores[:, 0], self.scores[:, 1]
