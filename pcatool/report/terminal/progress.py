"""A progress bar that appears only once the work has taken a while."""

import time
from typing import Any

_QUIET_SECONDS = 0.7


class Progress:
    def __init__(self, *, shown: bool) -> None:
        self._shown = shown
        self._began = time.monotonic()
        self._passes, self._done = 0, 0.0
        self._total: float | None = None
        self._bar: Any = None
        self._task: Any = None

    def start(self, total: float | None) -> None:
        """A new pass over `total` bytes of input."""
        self._passes, self._done, self._total = self._passes + 1, 0.0, total
        if self._task is not None:
            self._bar.remove_task(self._task)
            self._task = None

    def advance(self, size: float) -> None:
        self._done += size
        if not self._shown or time.monotonic() - self._began < _QUIET_SECONDS:
            return
        if self._bar is None:
            self._bar = _bar()
        if self._task is None:
            title = "reading" if self._passes == 1 else f"pass {self._passes}"
            self._task = self._bar.add_task(title, total=self._total, completed=self._done)
        self._bar.update(self._task, completed=self._done)

    def stop(self) -> None:
        if self._bar is not None:
            self._bar.stop()
        self._bar = self._task = None


def _bar() -> Any:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.start()
    return bar
