"""The same work on dask.distributed: workers read their own partitions and send back summaries."""

import logging
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import Any, NamedTuple

import pcatool
from pcatool.errors import PcaError, UsageError
from pcatool.io.formats.text.chunks import BlindCutError
from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.storage.locations import origin_at
from pcatool.io.stream.blocks import Block, BlockReader
from pcatool.io.stream.source import Feed, Source
from pcatool.io.table import Key, Table
from pcatool.report.terminal.progress import Progress
from pcatool.settings import Running
from pcatool.stopping import signals_deferred
from pcatool.threads import BLAS_THREADS
from pcatool.workflow.run.executor import Executor, reuse_block_memory
from pcatool.workflow.run.stream import by_partition

PATIENCE = 10  # Seconds to wait for a scheduler, or for a first or replacement worker.
_MALLOC_TRIM = "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_"
_TO_THE_END = 2**40


class ClusterExecutor(Executor):
    is_remote = True

    def __init__(self, address: str, running: Running, progress: Progress | None = None) -> None:
        try:
            import distributed  # noqa: F401
        except ImportError:
            raise PcaError(
                "--cluster needs dask.distributed, which is not installed",
                "install pcatool with its cluster extra: pipx install --force '.[cluster]' in its source folder",
            ) from None
        super().__init__(running, progress)  # Nothing may fail after this, since only `close` lifts its limits.
        self._address, self._open = address, ExitStack()
        self._client: Any = None

    def close(self) -> None:
        with signals_deferred():
            self._open.close()
        super().close()

    def _connect(self) -> None:
        import warnings

        import distributed

        logging.disable()  # Dask, Tornado and asyncio each log by themselves; failures reach us as exceptions.
        self._open.callback(logging.disable, logging.NOTSET)
        warnings.filterwarnings("ignore", module="distributed")
        with signals_deferred():  # A cluster that is half started cannot be closed.
            scheduler = self._local_cluster() if self._address == "local" else self._address
        try:
            self._client = self._open.enter_context(distributed.Client(scheduler, timeout=PATIENCE))
        except OSError, ValueError, RuntimeError:
            raise PcaError(
                f"no Dask scheduler answers at {self._address}", "check the address, and that it is running"
            ) from None
        self._require_workers()
        if self._address == "local":
            self._client.run(logging.disable)  # These workers share our standard error.
        for worker, version in self._client.run(_version_reporter()).items():
            if version != pcatool.__version__:
                has = f"pcatool {version}" if version else "no pcatool"
                raise PcaError(
                    f"the worker at {worker} has {has}, and this is version {pcatool.__version__}",
                    "install the same version on every machine",
                )

    def _local_cluster(self) -> Any:
        import dask
        import distributed

        scratch = self._open.enter_context(tempfile.TemporaryDirectory(prefix="pcatool-"))
        # By default a worker returns its memory after every block, only to fault it in again.
        self._open.enter_context(dask.config.set({_MALLOC_TRIM: None, "temporary-directory": scratch}))
        cluster = distributed.LocalCluster(
            n_workers=self.jobs,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        )
        return self._open.enter_context(cluster)

    def _require_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise PcaError(
                f"the scheduler at {self._address} has no workers", f"start some with `dask worker {self._address}`"
            ) from None

    def each_partition[T, R](
        self, source: Source, function: Callable[[Block], T], consume: Callable[[Key, Iterator[T]], R]
    ) -> Iterator[R]:
        for table in source.inputs:
            if table.origin is None or not table.origin.path:
                raise UsageError(
                    f"--cluster needs files that workers can read in place, and {table.name} is not one",
                    "use CSV, Parquet, Arrow or .npy files on shared storage, s3:// or gs://",
                )
        if self._client is None:
            self._connect()
        self.set_blas_threads(self.jobs)
        self._look_ahead(source)
        return self._scan(source, _Work(source.feed, function, consume, source.inspection is None))

    def _look_ahead(self, source: Source) -> None:
        """No worker sees the partitions before its own, so it takes a pass to find their last rows."""
        feed = source.feed
        if feed.pasts and feed.pasts.found is None:
            tails = _Work(feed._replace(pasts=None), feed.tail_of, lambda _, own: list(own), True)
            feed.pasts.look_ahead(chain.from_iterable(self._scan(source, tails)))

    def _scan(self, source: Source, work: _Work) -> Iterator[Any]:
        self.progress.start(source.size)
        try:
            with self._cluster_failures():
                yield from chain.from_iterable(source.scan(lambda _: self._on_workers(source, work)))
        except PcaError:
            source.inputs.files.require_unchanged()  # A change is the likeliest cause of a worker's failing.
            raise

    def _on_workers(self, source: Source, work: _Work) -> Iterator[Any]:
        def submit(reader: BlockReader, partitions: range | None) -> Any:
            # Dask would look inside tuples for tasks, and reuse the result of a call that looks the same.
            return self._client.submit(lambda: work.run(reader, partitions), pure=False)

        planned = ((reader, part) for reader in source.readers() for part in reader.table.partitions(source.shape))
        window = 4 * sum(self._client.nthreads().values())
        pending: deque[tuple[BlockReader, range | None, Any]] = deque()
        finished_file = -1
        for plan in chain(planned, [None]):
            if plan and plan[0].number > finished_file:
                pending.append((*plan, submit(*plan)))
            while len(pending) > (window if plan else 0):
                reader, partitions, future = pending.popleft()
                try:
                    size, inspection, results = self._result(future)
                except BlindCutError:
                    # The file's later partitions began in the wrong place: one worker reads them all.
                    while pending and pending[0][0] is reader:
                        with suppress(PcaError, BlindCutError):
                            self._result(pending.popleft()[2])
                    rest = range(partitions.start if partitions else 0, _TO_THE_END)
                    size, inspection, results = self._result(submit(reader, rest))
                    finished_file = reader.number
                self.progress.advance(size)
                yield inspection, results

    def map[T](self, source: Source, function: Callable[[Block], T]) -> Iterator[T]:
        return chain.from_iterable(self.each_partition(source, function, lambda _, values: list(values)))

    def blocks(self, source: Source) -> Iterator[Block]:
        return self.map(source, lambda block: block)

    def _result(self, future: Any) -> Any:
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=2)
            self._require_workers()  # Without workers a task would wait for ever.

    @contextmanager
    def _cluster_failures(self) -> Iterator[None]:
        from concurrent.futures import CancelledError

        import distributed

        try:
            yield
        except distributed.KilledWorker:
            raise PcaError("workers keep dying on one partition", "give them more memory; see their logs") from None
        except (CancelledError, distributed.client.FutureCancelledError, OSError, RuntimeError) as error:
            if self._client.status == "running" and isinstance(error, RuntimeError):
                raise
            raise PcaError(f"lost the scheduler at {self._address}", "check that it is running") from error


def _version_reporter() -> Callable[[], str | None]:
    # A nested function is sent as code, so it also runs on a worker that lacks this module.
    def version() -> str | None:
        try:
            import pcatool
        except ImportError:
            return None
        return pcatool.__version__

    return version


class _Work(NamedTuple):
    """What a worker does with its partitions."""

    feed: Feed
    function: Callable[[Block], Any]
    consume: Callable[[Key, Iterator[Any]], Any]
    inspects: bool
    version: str = pcatool.__version__

    def run(self, reader: BlockReader, partitions: range | None) -> tuple[float, Inspection, Any]:
        if pcatool.__version__ != self.version:
            raise PcaError(f"a worker joined with pcatool {pcatool.__version__}", "install one version everywhere")
        reuse_block_memory()
        _require_visible(reader.table)
        size, inspection = 0.0, Inspection()

        def results() -> Iterator[tuple[Key, Any]]:
            nonlocal size, inspection
            for task in self.feed.tasks(reader.tasks(partitions, inspect=self.inspects)):
                block = task.load()
                size, inspection = size + task.size, inspection.merge(block.inspection)
                yield task.key, self.function(block)

        with BLAS_THREADS.at(1):
            summaries = list(by_partition(results(), self.consume))
        return size, inspection, summaries


def _require_visible(table: Table) -> None:
    try:
        if table.origin and origin_at(table.origin.path).size != table.origin.size:
            raise PcaError(f"its {table.name} has another size")
    except PcaError as error:
        raise PcaError(
            f"a worker cannot see the input: {error.message}",
            "workers need the same files at the same path, or the credentials for the store",
        ) from None
