"""Plain records that pass between the layers."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Role = Literal["feature", "label", "ignored"]


class Column(NamedTuple):
    name: str
    role: Role
    reason: str


@dataclass
class Log:
    """A run's warnings, each once."""

    warnings: list[str] = field(default_factory=list)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
