"""Ending the command on a signal.

The handler cleans up and exits, and never raises. An exception could land anywhere: it crashes a library that is
being imported, is swallowed in a finaliser, and cuts a clean-up short.
"""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PATIENCE = 5  # Seconds for one clean-up, which may be waiting for a lock that the interrupted code holds.
_clean_ups: list[Callable[[], object]] = []


def stop_on_signals() -> None:
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda number, _: _stop(number))


def _stop(number: int) -> None:
    for again in _SIGNALS:
        signal.signal(again, lambda *_: None)  # Python complains of a pending signal that is set to be ignored.
    signal.signal(signal.SIGALRM, lambda *_: _stop(number))
    while _clean_ups:
        signal.alarm(_PATIENCE)
        with suppress(Exception):
            _clean_ups.pop()()
    os._exit(128 + number)


@contextmanager
def on_stop(clean_up: Callable[[], object]) -> Iterator[None]:
    """`clean_up` runs if a signal ends the command meanwhile."""
    _clean_ups.append(clean_up)
    try:
        yield
    finally:
        with suppress(ValueError):
            _clean_ups.remove(clean_up)


@contextmanager
def signals_deferred() -> Iterator[None]:
    """For a short step that must not be left half done."""
    import threading

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
