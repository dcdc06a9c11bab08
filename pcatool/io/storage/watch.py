"""Opening a run's inputs, and noticing those that change while it depends on them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pcatool.errors import PcaError
from pcatool.io.storage import remote
from pcatool.io.storage.locations import origin_at
from pcatool.io.storage.origins import Origin, Pipe, failures_of

if TYPE_CHECKING:
    from concurrent.futures import Future

_OPENED_AHEAD = 8


class WatchedInputs:
    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        self._opening: dict[int, Future[Origin]] = {}
        self._origins: list[Origin] = []

    def open(self, number: int, pipe: type[Pipe] = Pipe) -> Origin:
        """Once for each input, in order. Objects in a store are slow to answer, so the next few are asked too."""
        for later in range(number + 1, min(number + _OPENED_AHEAD, len(self._paths))):
            if later not in self._opening and remote.is_remote(self._paths[later]):
                self._opening[later] = remote.requests().submit(_with_head, self._paths[later])
        origin = self._opening.pop(number).result() if number in self._opening else origin_at(self._paths[number], pipe)
        self._origins.append(origin)
        return origin

    def require_unchanged(self) -> None:
        each = remote.requests().map if any(origin.is_remote for origin in self._origins) else map
        list(each(_require_unchanged, self._origins))


def _with_head(path: str) -> Origin:
    origin = origin_at(path)
    with failures_of(path), origin.open():
        return origin


def _require_unchanged(origin: Origin) -> None:
    with failures_of(origin.name):
        if origin.stamp() != origin.first_stamp:
            raise PcaError(
                f"{origin.name} changed while it was being read", "run again when it is complete, or on a copy"
            )
