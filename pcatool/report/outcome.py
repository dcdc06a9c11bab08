"""What a run read and used."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pcatool.compute.model import Model
from pcatool.compute.monitoring.distances import Limits
from pcatool.records import Column


class Account(NamedTuple):
    name: str
    rows_read: int
    rows_used: int
    labels: Sequence[Column]
    ignored: Sequence[Column]
    notes: Sequence[str] = ()
    missing: Mapping[str, int] = {}  # Cells by column, the worst first.
    filled: bool = False  # Whether those cells were estimated, and their rows used.
    dropped_at: Sequence[int] = ()  # The positions of the rows that were left out of a table in memory.


class Alarms(NamedTuple):
    account: Account
    limits: Limits
    flagged: int
    blamed: Mapping[str, int]  # How often each column came first among the flagged rows, the worst first.

    @property
    def share(self) -> float:
        return self.flagged / self.account.rows_used


def account_from_model(name: str, model: Model) -> Account:
    labels, ignored = (
        [column for column in model.intake.others if column.role == role] for role in ("label", "ignored")
    )
    return Account(name, model.rows, model.rows, labels, ignored)


def constant_features(model: Model) -> list[str]:
    return [model.features[column] for column in (~model.standard.active).nonzero()[0]]


def preparation_of(model: Model) -> list[str]:
    """Each step in words, in the order in which it is applied."""
    steps, standard = model.steps, model.standard
    sized = "of length 1" if steps.normalize == "l2" else f"summing to {steps.total:,.0f}"
    words = [
        steps.normalize and f"each sample {sized}",
        steps.log and "log2(x + 1)",
        model.intake.weights and f"weighted by {model.intake.weights}",
        "centred" if standard.centered else "not centred",
        "scaled" if standard.scaled else "not scaled",
        model.rotation is not None and "varimax-rotated",
        model.whiten and "whitened",
    ]
    return [word for word in words if word]
