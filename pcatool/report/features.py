"""A model's features as tables and charts show them. A column of two levels, such as yes and no, is one line."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pcatool.compute.interpret import communalities, loadings_of
from pcatool.compute.model import Model
from pcatool.compute.rows import Array
from pcatool.report.names import cut_apart

_MOST_COMPARED = 200
_YES = ("yes", "y", "true", "t", "ja", "oui", "si", "sí", "sim")


class ShownFeatures:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._shown, self._opposite = np.array(_two_level_pairs(model), np.intp).reshape(-1, 2).T
        self.positions = np.delete(np.arange(len(model.features)), self._opposite)  # Among the model's features.
        self.names = [model.features[at] for at in self.positions.tolist()]

    @cached_property
    def variance(self) -> Array:
        variance = self._model.standard.variance.copy()
        variance[self._shown] += variance[self._opposite]
        return np.asarray(variance[self.positions])

    @cached_property
    def loadings(self) -> Array:
        return self._joined(loadings_of(self._model))

    @cached_property
    def pattern(self) -> Array:
        return self._joined(self._model.basis.pattern)

    @cached_property
    def correlations(self) -> Array:
        return np.asarray(loadings_of(self._model, "correlation")[self.positions])

    @cached_property
    def communalities(self) -> Array:
        return np.asarray(communalities(self._model)[self.positions])

    def short_names(self, chosen: Sequence[int] | Array, width: int) -> list[str]:
        """Each is cut where it differs from the other features, and not only from the chosen ones."""
        names = [self.names[at] for at in chosen]
        is_cut = any(len(name) > width for name in names)
        return cut_apart([*names, *(self.names[:_MOST_COMPARED] if is_cut else ())], width)[: len(names)]

    def _joined(self, loadings: Array) -> Array:
        """The two indicators point opposite ways. Their line is as long as both, like that of a column of 0 and 1."""
        joined = loadings.copy()
        shown, opposite = loadings[self._shown], loadings[self._opposite]
        joined[self._shown] = np.copysign(np.hypot(shown, opposite), shown)
        return np.asarray(joined[self.positions])


def _two_level_pairs(model: Model) -> list[tuple[int, int]]:
    """The indicator to show, and the other one. Without centring they are no opposites."""
    indicators = model.recipe.indicators
    if not (indicators and model.standard.centered):
        return []
    pairs = []
    for _, levels, span in indicators.spans(len(model.features) - indicators.count):
        if len(levels) == 2:
            first, second = span.start, span.start + 1
            pairs.append((first, second) if levels[0].casefold() in _YES else (second, first))
    return pairs
