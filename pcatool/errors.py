"""The failures that users are meant to see."""

import signal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)  # Each ends a run cleanly.


class PcaError(Exception):
    """Bad data, a bad model or failed I/O: place and cause in `message`, the cure in `hint`."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class UsageError(PcaError):
    """Options that are wrong whatever the data."""

    exit_code = 2


class PcaWarning(UserWarning):
    """What the command prints as a warning, as the Python interface issues it."""
