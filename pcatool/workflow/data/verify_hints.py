"""Trying an error's cures on the start of the table, so that only one that works is offered, with all it needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from pcatool.errors import Cure, PcaError
from pcatool.io.storage.locations import Location
from pcatool.io.table import SKIPPING
from pcatool.records import Log
from pcatool.settings import Reading, Selection
from pcatool.wording import argument
from pcatool.workflow.data.request import Request

Rehearsal = Callable[[Request, Log], None]  # Reads a table's start as the run would, and raises what it would.
_MOST_STEPS = 6
_READING_SETTINGS = {field.name for group in (Reading, Selection) for field in fields(group)}


@contextmanager
def hints_verified(request: Request, rehearse: Rehearsal) -> Iterator[None]:
    try:
        yield
    except PcaError as error:
        can_reopen = all(isinstance(source, Location) for source in request.sources)
        cures = list(filter(_changes_reading, error.cures)) if can_reopen else []
        # An error that a rehearsal does not meet lies further on, where trying would take too long.
        if cures and (again := _failure(request, Cure(""), rehearse)) and again.message == error.message:
            tried: dict[object, Cure | PcaError] = {cure: _completed(request, cure, rehearse) for cure in cures}
            remedies = (tried.get(remedy, remedy) for remedy in error.remedies)
            error.remedies = tuple(remedy for remedy in remedies if not isinstance(remedy, PcaError))
            if not error.cures and isinstance(failure := tried[cures[0]], PcaError):
                error.remedies += (f"{' '.join(map(argument, cures[0].arguments))} is not enough: {failure.message}",)
            error.remedies = tuple(sorted(error.remedies, key=lambda remedy: remedy == SKIPPING))
        raise


def _changes_reading(cure: Cure) -> bool:
    return cure.settings.keys() <= _READING_SETTINGS


def _completed(request: Request, cure: Cure, rehearse: Rehearsal) -> Cure | PcaError:
    """The cure with those of the errors that follow it, or else the first of these."""
    first = failure = _failure(request, cure, rehearse)
    if first is None:
        return cure
    for _ in range(_MOST_STEPS):
        if failure is None:
            return cure
        further = next(iter(failure.cures), None)
        if further is None or not _may_follow(cure, further):
            break
        cure = cure.followed_by(further)
        failure = _failure(request, cure, rehearse) if _changes_reading(further) else None
    return first


def _may_follow(cure: Cure, further: Cure) -> bool:
    """A wrong way of cutting cells makes errors of its own, and curing those would only hide it."""
    if cure.settings.keys() & {"quotes", "delimiter"}:
        return further.settings.keys() <= {"header", "header_rows", "decimal", "thousands"}
    repeated = (cure.settings.keys() & further.settings.keys()) - {"skip_footer"}
    return all(isinstance(cure.settings[name], list) for name in repeated)


def _failure(request: Request, cure: Cure, rehearse: Rehearsal) -> PcaError | None:
    try:
        cured = replace(request, reading=_with(request.reading, cure), selection=_with(request.selection, cure))
        rehearse(cured, Log())
    except PcaError as error:
        return error
    return None


def _with[Settings: Reading | Selection](settings: Settings, cure: Cure) -> Settings:
    changes: dict[str, Any] = {
        name: [*getattr(settings, name), *value] if isinstance(value, list) else value
        for name, value in cure.settings.items()
        if hasattr(settings, name)
    }
    return replace(settings, **changes)
