"""The rows that the pictures show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.compute.association import MOST_PERMUTED_ROWS, Association, one_for_each_label
from pcatool.compute.outliers.judge import Limits
from pcatool.compute.rows import Array
from pcatool.wording import counted

MOST_WORST = 200
ROLE = "(rows)"  # The label that tells a reference from the rows that are projected onto it.


class Statistic(NamedTuple):
    field: str  # In `Limits`, and in the charts' rows.
    symbol: str
    plain: str

    @property
    def name(self) -> str:
        return f"{self.plain} ({self.symbol})"


# The columns of `Judged.statistics`. A model may lack the last ones.
STATISTICS = (
    Statistic("t2", "T²", "Extremeness"),
    Statistic("q", "Q", "Misfit"),
    Statistic("hawkins", "Hawkins", "Fine misfit"),
)


class Judged(NamedTuple):
    limits: Limits
    statistics: Array  # Of the drawn rows.
    excess: Array  # The largest of those as a multiple of its limit; above 1 for every flagged row.
    flagged: int  # In the whole table.
    is_robust: bool  # Whether the statistics are those of a fit without wild rows.

    @property
    def kinds(self) -> tuple[Statistic, ...]:
        return STATISTICS[: self.statistics.shape[1]]

    def worst(self) -> Array:
        """The positions of the whole table's worst flagged rows, in order."""
        return np.argsort(-self.excess, kind="stable")[: min(np.count_nonzero(self.excess > 1), MOST_WORST)]


class SampledLabel(NamedTuple):
    name: str
    texts: list[str | None]
    numbers: Array | None
    times: Array | None  # In milliseconds since 1970, if it holds dates.
    weights: dict[str, float] | None  # Of each group in the whole table, unless there are very many.


class RowSample(NamedTuple):
    rows: int  # Of which the arrays below are a sample, or all.
    row_numbers: Array
    by_lot: Array  # False for a row that is here only because it stands out.
    scores: Array
    judged: Judged | None
    labels: list[SampledLabel]
    associations: list[Association]
    color_by: str | None
    time: str | None = None  # The label that --time names.
    weights: str | None = None  # The label that holds them.
    weight_unit: float | None = None  # The weight that counts as one row, if the rows have weights.
    is_projected: Array | None = None  # Where the rows of a reference are drawn too: which are not those.
    reference_rows: int = 0
    noun: str = "row"
    features: Sequence[SampledLabel] = ()  # For a page: some columns of the fit, to colour by,
    blame: Sequence[str] = ()  # and those that set each row apart, with their values.

    @property
    def links(self) -> list[Association]:
        return one_for_each_label(self.associations)

    def p_values(self, found: Association) -> Array:
        """For each component, and then the first two together."""
        label = self.label(found.label)
        if self.rows > MOST_PERMUTED_ROWS or self.weight_unit or label is None:
            return found.p_by_theory(found.weight / (self.weight_unit or 1))
        known = np.array([text is not None for text in label.texts])
        if found.groups:
            cells = np.unique([text for text in label.texts if text is not None], return_inverse=True)[1]
        else:
            assert label.numbers is not None
            known = np.isfinite(label.numbers)
            cells = label.numbers[known]
        return found.p_by_permutation(self.scores[known], cells)

    def label(self, name: str | None) -> SampledLabel | None:
        return next((label for label in self.labels if label.name == name), None)

    def color_label(self) -> SampledLabel | None:
        """The label asked for, or else the one that goes most with the first two components."""
        usable = [found for found in self.links if (found.groups or 0) <= 20 and found.label != self.weights]
        best = max(usable, key=lambda found: found.strength[:2].sum(), default=None)
        if self.color_by is not None:
            return self.label(self.color_by)
        return self.label(best.label) if best else self.label(ROLE)

    def distinct_label(self) -> SampledLabel | None:
        """The first that tells the rows apart. Words come before numbers."""
        first = 0 if self.is_projected is None else int(self.is_projected.argmax())
        distinct = [label for label in self.labels if len(set(label.texts[first:])) == len(label.texts) - first]
        return min(distinct, key=lambda label: label.numbers is not None, default=None)

    def over(self, reference: RowSample) -> RowSample:
        """Both in one, these rows last, so that they are drawn on top. What is said of rows stays about these."""
        counts = len(reference.scores), len(self.scores)
        roles: list[str | None] = [*["reference"] * counts[0], *["projected"] * counts[1]]
        names = dict.fromkeys(label.name for label in [*self.labels, *reference.labels])
        labels = [_stacked(name, reference.label(name), self.label(name), counts) for name in names]
        judged = self.judged
        if judged and reference.judged:
            statistics = np.vstack([reference.judged.statistics, judged.statistics])
            judged = judged._replace(statistics=statistics, excess=np.append(np.zeros(counts[0]), judged.excess))
        return self._replace(
            row_numbers=np.append(reference.row_numbers, self.row_numbers),
            by_lot=np.append(reference.by_lot, np.zeros(counts[1], bool)),
            scores=np.vstack([reference.scores, self.scores]),
            judged=judged,
            labels=[*labels, SampledLabel(ROLE, roles, None, None, None)],
            associations=reference.associations + [one for one in self.associations if not reference.label(one.label)],
            is_projected=np.arange(sum(counts)) >= counts[0],
            reference_rows=reference.rows,
            features=[
                _stacked(one.name, old, one, counts) for old, one in zip(reference.features, self.features, strict=True)
            ],
            blame=[*reference.blame, *self.blame],
        )

    def note(self) -> str:
        if self.is_projected is not None:
            new, old = int(self.is_projected.sum()), int((~self.is_projected).sum())
            return (
                f"Outlined: {_some_of(new, self.rows, f'projected {self.noun}')}. "
                f"Faint: {_some_of(old, self.reference_rows, f'reference {self.noun}')}."
            )
        drawn, shown = int(self.by_lot.sum()), len(self.scores)
        more = f", and {shown - drawn:,} more of those furthest out" if shown > drawn else ""
        return f"A seeded random sample of {drawn:,} of {self.rows:,} {self.noun}s{more}." if shown < self.rows else ""


def _some_of(shown: int, rows: int, noun: str) -> str:
    return counted(rows, noun) if shown == rows else f"a sample of {shown:,} of {counted(rows, noun)}"


def _stacked(name: str, old: SampledLabel | None, new: SampledLabel | None, counts: tuple[int, int]) -> SampledLabel:
    """Rows without the label have the name of their role."""

    def blank(role: str, count: int) -> SampledLabel:
        return SampledLabel(name, [role] * count, np.full(count, np.nan), np.full(count, np.nan), None)

    def both(first: Array | None, second: Array | None) -> Array | None:
        return None if first is None or second is None else np.append(first, second)

    old = old or blank("reference", counts[0])
    new = new or blank("projected", counts[1])
    return SampledLabel(name, old.texts + new.texts, both(old.numbers, new.numbers), both(old.times, new.times), None)
