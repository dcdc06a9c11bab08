"""Robust fits: a screen is learned from a sample, and one more pass sums up the rows that it keeps."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from pcatool.compute.component_count import DEFAULT_K
from pcatool.compute.model import Fingerprint, Model
from pcatool.compute.moments import Moments
from pcatool.compute.outliers.fingerprint import Fingerprinter
from pcatool.compute.outliers.robust import Screen, sample_size, screen_for
from pcatool.compute.passes import Passes, Stored
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array, merged
from pcatool.compute.solve import FitSpec, fit_model
from pcatool.compute.solvers.route import Route
from pcatool.compute.sparse import by_bands, dense, dense_bands, rows_of
from pcatool.errors import Cure
from pcatool.io import arrays
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.source import Source
from pcatool.records import Log
from pcatool.report.outcome import MOST_NAMED, SetAside
from pcatool.settings import Components, Preparation, require
from pcatool.wording import counted
from pcatool.workflow.data.dataset import prepared
from pcatool.workflow.run.executor import Executor

T = TypeVar("T")


class Survey(NamedTuple):
    """What a first pass learns for screening. The sample is the rows with the smallest lots, so it merges."""

    fingerprint: Fingerprint
    usable: int
    size: int
    lots: Array
    values: Array

    def merge(self, other: "Survey") -> "Survey":
        drawn = other.lots < (self.lots.max() if 0 < self.size <= len(self.lots) else 1)
        lots, values = self.lots, self.values
        if drawn.any():
            lots, values = np.append(lots, other.lots[drawn]), np.concatenate([values, other.values[drawn]])
        both = Survey(self.fingerprint.merge(other.fingerprint), self.usable + other.usable, self.size, lots, values)
        return both.thinned() if len(lots) > 1.5 * self.size else both

    def thinned(self) -> "Survey":
        kept = _smallest(self.lots, self.size)
        return self._replace(lots=self.lots[kept], values=self.values[kept])

    def screen(self, components: Components, *, quick: bool = False) -> Screen | None:
        # The rules for k need a model. The screen's third distance watches whichever axes they would add.
        k = components.count or DEFAULT_K
        return screen_for(self.thinned().values, self.usable, k, scaled=bool(components.scaling), quick=quick)


def require_screenable(preparation: Preparation, *, mergeable: bool) -> None:
    reason = "which rows are wild depends on all the rows, so parts fitted apart would not add up exactly"
    require(not mergeable, "--mergeable cannot go with --robust", reason)
    require(not preparation.matrix, "--matrix has no rows to screen")
    require(
        preparation.missing != "pairwise",
        "screening cannot go with --missing pairwise",
        Cure("to estimate the cells", missing="impute"),
    )


def _smallest(lots: Array, count: int) -> Array:
    return np.arange(len(lots)) if len(lots) <= count else np.sort(np.argpartition(lots, count)[:count])


def fingerprint_of(block: Block, fingerprinter: Fingerprinter) -> Fingerprint:
    if block.complete is None:
        return fingerprinter.of(block.values, block.estimated)
    bands = (band.values for band in dense_bands(rows_of(block.values, None)))
    estimated = False if block.estimated is None else block.estimated  # Only a dense block has estimates.
    return reduce(Fingerprint.merge, (fingerprinter.of(values, np.isnan(values) | estimated) for values in bands))


def surveyor(recipe: Recipe, memory: int, *, robust: bool) -> Callable[[Block], Survey]:
    """For prepared blocks. A plain fit only looks for gross rows, which a small sample shows."""
    fingerprinter, size = Fingerprinter(recipe), sample_size(len(recipe.features), memory, quick=not robust)

    def survey(block: Block) -> Survey:
        usable = np.arange(len(block.values)) if block.counted is None else np.flatnonzero(block.counted)
        lots = block.lots()
        drawn = usable[_smallest(lots[usable], size)]
        return Survey(fingerprint_of(block, fingerprinter), len(usable), size, lots[drawn], dense(block.values[drawn]))

    return survey


def _screened(recipe: Recipe, screen: Screen | None, block: Block) -> tuple[Stored, Array]:
    """The rows that are kept, and the positions of those set aside."""
    block = prepared(recipe, block)
    wild = by_bands(lambda _, band: screen.rejects(band), block.values) if screen else np.zeros(len(block.values), bool)
    if block.counted is not None:
        wild &= block.counted
    return block.rows(among=~wild if wild.any() else None), np.flatnonzero(wild)


class KeptRows(Passes):
    """Passes over the rows that a screen keeps."""

    def __init__(self, executor: Executor, source: Source, recipe: Recipe, screen: Screen | None) -> None:
        self._executor, self._source, self._screened = executor, source, partial(_screened, recipe, screen)

    def fold_as_stored(self, summarise: Callable[[Stored], T], merge: Callable[[T, T], T] = merged) -> T:
        screened = self._screened  # Workers must not be sent `self`.
        return self._executor.fold(self._source, lambda block: summarise(screened(block)[0]), merge)

    def blocks_as_stored(self) -> Iterator[Stored]:
        return (self._screened(block)[0] for block in self._executor.blocks(self._source))

    def summed(self, route: Route) -> tuple[Moments, SetAside]:
        screened = self._screened

        def summarise(block: Block) -> tuple[Moments, SetAside]:
            rows, wild = screened(block)
            first, naming = wild[:MOST_NAMED], block.row_origin.names
            names = [] if naming is None else arrays.as_texts(arrays.take(naming, first)).to_pylist()
            aside = SetAside(len(block.values), len(wild), (first + 1).tolist(), names)
            return route.moments_of(rows), aside

        return self._executor.fold(self._source, summarise)


class RobustFit(NamedTuple):
    model: Model
    screen: Screen | None
    aside: SetAside


def fit_robustly(
    spec: FitSpec, survey: Survey, executor: Executor, source: Source, recipe: Recipe, route: Route, log: Log
) -> RobustFit:
    screen = survey.screen(spec.components)
    kept = KeptRows(executor, source, recipe, screen)
    moments, aside = kept.summed(route)
    model = fit_model(spec, kept, moments, route, log)
    return RobustFit(replace(model, fingerprint=survey.fingerprint, set_aside=aside.total), screen, aside)


def surveyed(model: Model, survey: Survey, memory: int, log: Log) -> Model:
    """A plain model that knows its own rows again."""
    survey = survey._replace(size=sample_size(len(model.features), memory, quick=True))
    screen = survey.screen(Components(model.k, scale_by=model.standard.scale_by), quick=True)
    if screen and screen.gross:
        sampled = min(survey.size, survey.usable)
        among = f"{'a sample of ' * (sampled < survey.usable)}{sampled:,}"
        log.warn(
            f"the model's outlier limits are widened by {counted(screen.gross, 'wild row')} among {among}",
            Cure("to set such rows aside", robust=True),
        )
    return replace(model, fingerprint=survey.fingerprint)
