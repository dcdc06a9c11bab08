"""What `fit`, `merge` and `show` have to tell of a model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pcatool.compute.choosing import advice_for
from pcatool.compute.model import Model
from pcatool.report.outcome import Account
from pcatool.report.row_sample import Portrait


class Findings(NamedTuple):
    account: Account
    model: Model
    advises: bool  # Whether to say which k each rule gives, which takes a simulation.
    turns: Sequence[float] = ()  # Degrees from the components of --align-to.
    portrait: Portrait | None = None

    def advice(self) -> Mapping[str, int]:
        return advice_for(self.model) if self.advises else {}
