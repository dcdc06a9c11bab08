"""Getting from the arguments to a job quickly.

Typer takes as long to load as numpy and Arrow together, and the two sides need nothing from each other. So
a child process parses the arguments while this one loads the libraries, which halves a small run.
"""

import os
import pickle
import re
import sys
from collections.abc import Sequence
from contextlib import suppress

from pcatool.cli.commands import COMMANDS, Job


def parse_here(arguments: Sequence[str]) -> Job | int:
    from pcatool.cli.app import parse

    return parse(arguments)


def parse_while_loading(arguments: Sequence[str]) -> Job | int:
    if not arguments or arguments[0] not in COMMANDS or {"-h", "--help"} & set(arguments):
        return parse_here(arguments)
    if sys.platform == "darwin" and any(re.match(r"--jobs|-\w*j", argument) for argument in arguments):
        return _with_accelerate_limited(parse_here(arguments))
    receiver, sender = os.pipe()
    child = os.fork()
    if not child:
        try:
            with open(sender, "wb") as pipe:
                pickle.dump(parse_here(arguments), pipe)
            sys.stdout.flush()
        finally:
            os._exit(0)
    os.close(sender)
    import pcatool.cli.run  # noqa: F401

    with open(receiver, "rb") as pipe:
        answer = pipe.read()
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
    # No answer means that parsing failed; doing it again here raises the error where it is reported.
    job: Job | int = pickle.loads(answer) if answer else parse_here(arguments)
    return job


def _with_accelerate_limited(job: Job | int) -> Job | int:
    """Apple's BLAS takes its limit from the environment, once and for all, so numpy must not be loaded yet."""
    running = getattr(job, "keywords", {}).get("running")
    if running and running.jobs:
        os.environ["VECLIB_MAXIMUM_THREADS"] = str(running.jobs)
    return job
