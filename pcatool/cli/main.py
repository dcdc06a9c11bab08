"""The one place where failures become messages and exit codes."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from pcatool.cli.commands import Job
from pcatool.cli.startup import parse_here, parse_while_loading
from pcatool.errors import PcaError, UsageError
from pcatool.report.terminal.console import Line, show
from pcatool.wording import without_secrets


class Bug(PcaError):
    exit_code = 70


class _Remarks(io.FileIO):
    """Standard error. The exit code tells what was published, whether or not a remark on it could be written."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


def run_and_exit() -> NoReturn:
    # Start-up makes many objects and frees none, so collecting during it is pure delay.
    gc.set_threshold(200_000)
    # BLAS is given its threads once there is work for them; idle ones must sleep, not spin.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    _fill_closed_streams()
    remarks = io.BufferedWriter(_Remarks(2, "w", closefd=False))
    sys.stderr = io.TextIOWrapper(remarks, sys.stderr.encoding, "backslashreplace", line_buffering=True)
    code = execute(sys.argv[1:], parse_while_loading)
    sys.stderr.flush()
    os._exit(code)  # All outputs are closed; tearing down the libraries would only take time.


def _fill_closed_streams() -> None:
    """An output file must never get the number of a standard stream."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        name = ("stdin", "stdout", "stderr")[descriptor]
        setattr(sys, name, open(descriptor, "w" if descriptor else "r"))  # noqa: SIM115
    os.close(descriptor)


def execute(arguments: Sequence[str], parse: Callable[[Sequence[str]], Job | int] = parse_here) -> int:
    try:
        job = parse(arguments)
        code = job() if callable(job) else job
        sys.stdout.flush()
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
