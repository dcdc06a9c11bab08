"""The entry point, and the one place where failures become messages and exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from pcatool.cli.starting import Job, parse_here, parse_while_loading
from pcatool.errors import STOP_SIGNALS, PcaError, UsageError
from pcatool.report.console import Line, show
from pcatool.wording import without_secrets


class Bug(PcaError):
    exit_code = 70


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
    try:
        job = parse(arguments)
        code = job() if callable(job) else job
        sys.stdout.flush()
    except Stopped as stopped:
        return 128 + stopped.signal_number
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except Exception as failure:
        error = _explained(failure)
        with suppress(OSError):
            _complain(error, arguments)
        return error.exit_code
    return code or 0


def _explained(failure: Exception) -> PcaError:
    if isinstance(failure, PcaError):
        return failure
    if isinstance(failure, MemoryError):
        return PcaError("out of memory", "lower --memory or --jobs, or use a larger machine")
    if isinstance(failure, OSError):
        return PcaError(f"input or output failed: {failure}", "check the disks, TMPDIR's too")
    return Bug(f"a bug in pcatool: {failure!r}", "run it again with --debug, and report the traceback")


def _complain(error: PcaError, arguments: Sequence[str]) -> None:
    lines: list[Line] = [[("error: ", "bold red"), error.message]]
    if "--debug" in arguments and not isinstance(error, UsageError):
        import traceback

        lines[:0] = [[line] for line in traceback.format_exc().splitlines()]
    if error.hint:
        lines.append([("hint: ", "bold"), error.hint])
    with suppress(OSError):
        show(lines)
    if "--json" in arguments:
        import json

        document = {"error": without_secrets(error.message), "hint": without_secrets(error.hint), "cure": error.cure}
        print(json.dumps(document, indent=2), flush=True)
