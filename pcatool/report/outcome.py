"""What a run read and used."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pcatool.compute.model import Model
from pcatool.compute.outliers.judge import Limits
from pcatool.records import Column
from pcatool.report.row_sample import RowSample

MOST_NAMED = 1000


class SetAside(NamedTuple):
    """The rows that a robust fit left out. The first of them are named."""

    among: int
    total: int
    numbers: list[int]  # From 1, through all the inputs.
    names: list[str | None]  # Empty if no label names the rows.

    def merge(self, other: SetAside) -> SetAside:
        numbers = self.numbers + [self.among + number for number in other.numbers]
        names = self.names + other.names
        return SetAside(self.among + other.among, self.total + other.total, numbers[:MOST_NAMED], names[:MOST_NAMED])


class GroupFacts(NamedTuple):
    name: str
    rows: int
    shares: list[float]
    turns: list[float]  # Degrees from the whole table's components.


class ByGroup(NamedTuple):
    label: str
    facts: list[GroupFacts]
    are_periods: bool


class Outcome(NamedTuple):
    name: str
    rows_read: int
    rows_used: int
    labels: Sequence[Column]
    ignored: Sequence[Column]
    noun: str = "row"
    notes: Sequence[str] = ()
    missing: Mapping[str, int] = {}  # Cells by column, the worst first.
    filled: bool = False  # Whether those cells were estimated, and their rows used.
    dropped_at: Sequence[int] = ()  # The positions of the rows that were left out of a table in memory.
    suggestion: str = ""  # A step that such a table usually gets, or --transpose.
    sample: RowSample | None = None
    turns: Sequence[float] = ()  # Degrees from the components of --align-to.
    advises: bool = False  # Whether to say how many components are worth keeping.
    next_step: str = ""
    aside: SetAside | None = None
    groups: ByGroup | None = None


class Alarms(NamedTuple):
    outcome: Outcome
    limits: Limits
    flagged: int
    blamed: Mapping[str, int]  # How often each column came first among the flagged rows, the worst first.
    model: Model  # The one that judged.
    persist: int
    is_screening: bool = False  # Whether the rows were judged by a fit to themselves.

    @property
    def share(self) -> float:
        return self.flagged / self.outcome.rows_used


def outcome_of_model(name: str, model: Model) -> Outcome:
    labels, ignored = (
        [column for column in model.read_spec.others if column.role == role] for role in ("label", "ignored")
    )
    return Outcome(name, model.rows, model.rows, labels, ignored, model.noun)


def constant_features(model: Model) -> list[str]:
    return [model.features[column] for column in (~model.standard.active).nonzero()[0]]


def preparation_of(model: Model) -> list[str]:
    """Each step in words, in the order in which it is applied."""
    standard, rotation = model.standard, model.basis.rotation
    words = [
        *(step.describe() for step in model.recipe.steps),
        model.read_spec.weights and f"weighted by {model.read_spec.weights} ({_weights_as(model)})",
        model.set_aside is not None and "robust",
        "centred" if standard.centered else "not centred",
        {None: "not scaled", "sd": "scaled"}.get(standard.scale_by, f"{standard.scale_by}-scaled"),
        rotation and f"{rotation}-rotated",
        model.basis.whiten and "whitened",
    ]
    return [word for word in words if word]


def _weights_as(model: Model) -> str:
    if model.weight_unit == 1:
        return f"as counts: n = {model.weight:,.10g}"
    return f"relative: effective n = {model.weight:,.1f}"


def adequacy_words(model: Model) -> list[str]:
    if not (found := model.adequacy):
        return []
    p = "p < 0.001" if found.p < 0.001 else f"p = {found.p:.3f}"
    return [f"KMO {found.kmo:.2f}", f"Bartlett's chi-square({found.df:,}) = {found.chi_square:,.1f}, {p}"]
