"""Our own threads, and those of libraries. Their counts belong to the whole process, so every limit is set here."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor


class Pool(NamedTuple):
    """A library's threads."""

    size: Callable[[], int]
    resize: Callable[[int], object]


class ThreadLimit:
    """Limits may overlap, and end in any order. The lowest is in force, and the last to end restores the pools."""

    def __init__(self, pools: Callable[[], Mapping[str, Pool]]) -> None:
        self._pools = pools
        self._lock = threading.RLock()  # A signal's clean-up may interrupt the thread that holds it.
        self._limits: dict[object, int] = {}
        self._original_sizes: dict[str, int] = {}

    def current(self, otherwise: int) -> int:
        return max((pool.size() for pool in self._pools().values()), default=otherwise)

    def hold(self, owner: object, threads: int) -> None:
        """In place of this owner's earlier limit. It may be above the pools' own sizes."""
        with self._lock:
            self._limits[owner] = threads
            self._apply()

    def release(self, owner: object) -> None:
        with self._lock:
            if self._limits.pop(owner, None):
                self._apply()

    @contextmanager
    def at(self, threads: int) -> Iterator[None]:
        owner = object()
        self.hold(owner, threads)
        try:
            yield
        finally:
            self.release(owner)

    def _apply(self) -> None:
        for name, pool in self._pools().items():
            original = self._original_sizes.setdefault(name, pool.size())
            pool.resize(min(self._limits.values(), default=original))
        if not self._limits:
            self._original_sizes.clear()


@cache
def _blas_pools(has_scipy: bool) -> dict[str, Pool]:
    """Finding them takes a millisecond, and scipy adds one of its own."""
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return {library.filepath: Pool(library.get_num_threads, partial(_resize_blas, library)) for library in libraries}


def _resize_blas(library: Any, threads: int) -> None:
    """threadpoolctl 3.8 heeds only the first thread that sets OpenBLAS, and a limit may end on another thread."""
    hand_over = getattr(library, "clear_controlling_thread", lambda force: None)
    hand_over(force=True)
    library.set_num_threads(threads)
    hand_over(force=False)


BLAS_THREADS = ThreadLimit(lambda: _blas_pools("scipy.linalg" in sys.modules))


@contextmanager
def thread_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """After a failure, the work that has not begun is dropped, and no one waits for the rest."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
