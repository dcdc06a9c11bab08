"""One file for each command."""

from collections.abc import Callable

COMMANDS = ("fit", "transform", "reconstruct", "show", "columns", "plot", "outliers", "merge", "impute", "steps")
Job = Callable[[], int | None]  # A command with its arguments. It may return an exit code.
