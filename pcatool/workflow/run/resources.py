"""How many cores, and how much memory, this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress

_GROUPS, _MEMBERSHIP = "/sys/fs/cgroup", "/proc/self/cgroup"
_USUAL_BUDGET, _SMALLEST_BUDGET = 1 << 30, 16 << 20
_LIBRARY_BYTES = 300 << 20  # What Python and the libraries take beside the budget.


def usable_cores() -> int:
    """Those that it may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas)])


def default_memory() -> int:
    """The usual budget, or what fits in the container with a quarter to spare."""
    limits = [*_limits("", "memory.max"), *_limits("", "memory.high"), *_limits("memory", "memory.limit_in_bytes")]
    return max(min([_USUAL_BUDGET, *((limit - _LIBRARY_BYTES) * 3 // 4 for (limit,) in limits)]), _SMALLEST_BUDGET)


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for the process's cgroup and each above it. Version 2 names no controller."""
    memberships = (line.split(":", 2) for line in _text(_MEMBERSHIP).splitlines())
    group = next((path for _, names, path in memberships if controller in names.split(",")), "").rstrip("/").split("/")
    for depth in range(1, len(group) + 1):
        words = " ".join(_text(os.path.join(_GROUPS, controller, *group[:depth], file)) for file in files).split()
        if words and all(map(str.isdigit, words)):  # No limit is "max" or -1.
            yield [int(word) for word in words]


def _text(path: str) -> str:
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read())
    return ""
