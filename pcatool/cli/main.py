"""The entry point, and the one place where failures become messages and exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from pcatool.cli.starting import Job, parse_here, parse_while_loading
from pcatool.errors import STOP_SIGNALS, PcaError
from pcatool.report.console import Line, show

BUG = 70


class Stopped(BaseException):
    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


def main() -> NoReturn:
    # Start-up makes many objects and frees none, so collecting during it is pure delay.
    gc.set_threshold(200_000)
    # BLAS is given its threads once there is work for them; idle ones must sleep, not spin.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")  # Huge pages add 40 MB to Arrow's pool, and no speed.
    _fill_closed_streams()
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _stop)
    code = execute(sys.argv[1:], parse_while_loading)
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(code)  # All outputs are closed; tearing down the libraries would only take time.


def _fill_closed_streams() -> None:
    """An output file must never get the number of a standard stream."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        name = ("stdin", "stdout", "stderr")[descriptor]
        setattr(sys, name, open(descriptor, "w" if descriptor else "r"))  # noqa: SIM115
    os.close(descriptor)


def _stop(number: int, frame: object) -> None:
    for again in STOP_SIGNALS:
        signal.signal(again, signal.SIG_IGN)  # A second one must not cut the clean-up short.
    raise Stopped(number)


def execute(arguments: Sequence[str], parse: Callable[[Sequence[str]], Job | int] = parse_here) -> int:
    debug = "--debug" in arguments
    try:
        job = parse(arguments)
        code = job() if callable(job) else job
        sys.stdout.flush()
    except Stopped as stopped:
        return 128 + stopped.signal_number
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except PcaError as error:
        return _complain(error.message, error.hint, error.exit_code, debug and error.exit_code == 1)
    except MemoryError:
        return _complain("out of memory", "lower --memory or --jobs, or use a larger machine", 1)
    except OSError as error:
        return _complain(f"input or output failed: {error}", "check the disks, TMPDIR's too", 1, debug)
    except Exception as error:
        hint = "run it again with --debug, and report the traceback"
        return _complain(f"a bug in pcatool: {error!r}", hint, BUG, debug)
    return code or 0


def _complain(message: str, hint: str, code: int, with_traceback: bool = False) -> int:
    lines: list[Line] = [[("error: ", "bold red"), message]]
    with suppress(OSError):
        if with_traceback:
            import traceback

            show([line] for line in traceback.format_exc().splitlines())
        show([*lines, [("hint: ", "bold"), hint]] if hint else lines)
    return code
