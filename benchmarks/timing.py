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


def alternating(commands, rounds):
    """Median time and peak memory of each command, run in turn after one round that warms the caches."""
    runs = [{name: once(command) for name, command in commands.items()} for _ in range(rounds + 1)][1:]
    return {name: Figure(*map(statistics.median, zip(*(run[name] for run in runs), strict=True))) for name in commands}


def serial_shares(command):
    """Of the time that any thread is busy: the main thread's share, and the share that holds the GIL."""

    def samples(options):
        spy, profile = Path(sys.executable).with_name("py-spy"), scratch("profile.txt")
        # The profiler can miss its child's exit, and then fails after it has written the profile.
        once(
            f"{spy} record --format raw --threads --nonblocking --rate 200 {options} -o {profile} -- {command} || true"
        )
        stacks = (line.rpartition(" ") for line in Path(profile).read_text().splitlines())
        return [("_bootstrap (threading.py" not in stack, int(count)) for stack, _, count in stacks]

    busy, with_gil = ([sample for _ in range(3) for sample in samples(options)] for options in ("", "--gil"))
    total = sum(count for _, count in busy)
    return sum(count for is_main, count in busy if is_main) / total, sum(count for _, count in with_gil) / total


def differences(ours, theirs):
    command = [sys.executable, "-m", "benchmarks.compare", ours, *theirs]
    return list(map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()))
