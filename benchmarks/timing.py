"""Timing whole processes. Nothing large is imported here, since a child's peak memory starts at its parent's."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(os.environ.get("PCATOOL_BENCH_DIR", "build/bench"))
PCATOOL = str(Path(sys.executable).with_name("pcatool"))
SCANPY = os.environ.get("PCATOOL_BENCH_SCANPY", "build/scanpy/bin/python")  # It asks for an older pandas.


class Figure(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def table(name, maker="tables", python=sys.executable):
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        subprocess.run([python, "-m", f"benchmarks.{maker}", path], check=True)
        os.sync()
    return str(path)


def scratch(name):
    (FOLDER / "out").mkdir(parents=True, exist_ok=True)
    return str(FOLDER / "out" / name)


def peer(name, source, target, k, python=sys.executable):
    if name == "r":
        return f"Rscript benchmarks/peer.R {source} {target} {k}"
    return f"{python} -m benchmarks.peers {name} {source} {target} {k}"


def once(command):
    os.sync()  # No run pays for what an earlier one left unwritten.
    start = time.perf_counter()
    process = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    complaints = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{command} failed:\n{complaints.decode()}")
    return Figure(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def alternating(commands, rounds, rivals=()):
    """Median time and peak memory of each command, run in turn after one round that warms the caches.

    One of the `rivals` that takes half as long again as the best of them in that round is not run again.
    """
    first = {name: once(command) for name, command in commands.items()}
    best = min((first[name].seconds for name in rivals), default=0)
    runs = {name: [] for name in commands if name not in rivals or first[name].seconds < 1.5 * best}
    for _ in range(rounds):
        for name, figures in runs.items():
            figures.append(once(commands[name]))
    return first | {name: Figure(*map(statistics.median, zip(*figures, strict=True))) for name, figures in runs.items()}


def differences(ours, theirs):
    command = [sys.executable, "-m", "benchmarks.compare", ours, *theirs]
    return list(map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()))
