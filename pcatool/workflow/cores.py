"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress


def usable_cores() -> int:
    """Those that it may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *_quotas()])


def _quotas(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> Iterator[int]:
    def words(path: str) -> list[str]:
        with suppress(OSError), open(path) as file:
            return file.read().split()
        return []

    group = next((line[3:] for line in words(membership) if line.startswith("0::")), "").rstrip("/").split("/")
    limits = [words("/".join([root, *group[1:depth], "cpu.max"])) for depth in range(1, len(group) + 1)]
    limits.append(words(f"{root}/cpu/cpu.cfs_quota_us") + words(f"{root}/cpu/cpu.cfs_period_us"))
    return (math.ceil(int(limit[0]) / int(limit[1])) for limit in limits if limit and limit[0].isdigit())
