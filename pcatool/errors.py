"""The failures that users are meant to see."""

from typing import Any, NamedTuple

from pcatool.wording import argument

_SPELLINGS = {
    "columns": "-c",
    "exclude": "-x",
    "delimiter": "-d",
    "k": "-k",
    "na_values": "--na-value",
    "steps": "--step",
}


class Cure:
    """Options that settle an error when they are added to the command, under the names of their settings."""

    def __init__(self, purpose: str, **settings: Any) -> None:
        self.purpose, self.settings = purpose, settings

    @property
    def arguments(self) -> list[str]:
        words = []
        for name, setting in self.settings.items():
            option = _SPELLINGS.get(name, f"--{name.replace('_', '-')}")
            if isinstance(setting, bool):
                words.append(option if setting else f"--no-{name}")
                continue
            for value in setting if isinstance(setting, list) else [setting]:
                words += [option, str(value)]
        return words

    def __str__(self) -> str:
        return f"{self.purpose}, add {' '.join(map(argument, self.arguments))}"

    def followed_by(self, other: Cure) -> Cure:
        """Both at once. Lists add up, as they do on a command line."""
        settings = dict(self.settings)
        for name, setting in other.settings.items():
            settings[name] = settings.get(name, []) + setting if isinstance(setting, list) else setting
        return Cure(self.purpose, **settings)


def more_memory(needed: int) -> Cure:
    return Cure("to allow that", memory=f"{(needed >> 20) + 1}MiB")


class StepChange(NamedTuple):
    """Other steps in place of one that was typed. It becomes a `Cure` in a run that knows all the typed steps."""

    purpose: str
    name: str
    steps: tuple[str, ...]
    keeps_it: bool = False  # Whether they only go before it.

    def __str__(self) -> str:
        return ""  # A saved model's steps cannot be changed.


Remedy = Cure | StepChange | str  # Plain text is for what no option can do.


class PcaError(Exception):
    """Bad data, a bad model or failed I/O: place and cause in `message`, then the remedies, likeliest first."""

    exit_code = 1

    def __init__(self, message: str, *remedies: Remedy) -> None:
        super().__init__(message, *remedies)
        self.message, self.remedies = message, remedies

    @property
    def hint(self) -> str:
        return "; ".join(filter(None, map(str, self.remedies)))

    @property
    def cures(self) -> list[Cure]:
        return [remedy for remedy in self.remedies if isinstance(remedy, Cure)]

    @property
    def cure(self) -> list[str]:
        """Arguments to add to the command; empty where no option helps."""
        return self.cures[0].arguments if self.cures else []

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class UsageError(PcaError):
    """Options that are wrong whatever the data."""

    exit_code = 2


class PcaWarning(UserWarning):
    """What the command prints as a warning, as the Python interface issues it."""
