"""Aids to reading components: loadings in their several forms, row diagnostics, and orientation."""

from dataclasses import replace

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.projection import distances
from pcatool.compute.rows import Array, Rows
from pcatool.errors import PcaError
from pcatool.settings import LoadingsKind


def loadings_of(model: Model, kind: LoadingsKind | None = None) -> Array:
    """Unit-length weights by default; scaled loadings for a rotated model, as is usual."""
    basis, kind = model.basis, kind or model.basis.usual_loadings
    if kind in ("correlation", "cos2"):
        deviations = np.sqrt(np.where(model.standard.active, model.standard.variance, 1.0))
        correlation: Array = np.clip(basis.structure / deviations[:, None], -1, 1)
        return correlation**2 if kind == "cos2" else correlation
    if kind == "contribution":
        return 100 * basis.weights**2
    return basis.pattern if kind == "scaled" else basis.weights


def communalities(model: Model) -> Array:
    """The share of each feature's variance that the components hold."""
    variance = np.where(model.standard.active, model.standard.variance, 1.0)
    return np.asarray(model.basis.axes**2 @ model.basis.variances / variance)


def diagnostic_names(model: Model) -> list[str]:
    per_component = [f"{kind}_{name}" for kind in ("cos2", "contribution") for name in model.basis.names]
    return [*per_component, "reconstruction_error"]


def diagnostics_of(model: Model, rows: Rows, scores: Array) -> Array:
    """Each row's cos² and per-cent contribution on each component, and its squared residual."""
    standard = model.standard.apply(rows.values)
    lengths = np.einsum("ij,ij->i", standard, standard)[:, None]
    principal, _, error = distances(standard, model.basis.axes, model.basis.variances)
    unit_squares = np.square(scores / model.basis.deviations)
    # Rotated loadings are not quite at right angles. The principal axes, turned alike, are the nearest that are.
    cos2 = np.square(principal @ model.basis.turn) / np.where(lengths == 0, 1.0, lengths)
    weights = 1.0 if rows.weights is None else rows.weights[:, None] / model.weight_unit
    contribution = 100 * weights * unit_squares / (model.weight - 1)
    return np.column_stack([cos2, contribution, error])


def aligned(model: Model, earlier: Model | None) -> tuple[Model, list[float]]:
    """`model` with each component pointing as in `earlier`, and the degrees by which each has turned."""
    if earlier is None:
        return model, []
    position = {name: index for index, name in enumerate(earlier.features)}
    shared = [(index, position[name]) for index, name in enumerate(model.features) if name in position]
    if not shared:
        raise PcaError("--align-to: the two models have no feature in common", "name a model of the same table")
    ours, theirs = np.transpose(shared)
    count = min(model.k, earlier.k)
    cosines = np.einsum(
        "ij,ij->j", loadings_of(model, "weights")[ours, :count], loadings_of(earlier, "weights")[theirs, :count]
    )
    signs = np.ones(model.k)
    signs[:count] = np.where(cosines < 0, -1.0, 1.0)
    model = replace(model, basis=model.basis.with_signs(signs, model.standard.scale))
    return model, [float(angle) for angle in np.degrees(np.arccos(np.minimum(np.abs(cosines), 1.0)))]
