"""The components as users get them. Plain, whitened, orthogonal and oblique ones differ only in their matrices."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array
from pcatool.settings import LoadingsKind


@dataclass(frozen=True)
class Basis:
    axes: Array  # The principal axes: features × k, orthonormal.
    variances: Array  # Along those.
    whiten: bool
    rotation: str  # The name of the method; empty for none.
    turn: Array  # k × k. It takes the scaled principal axes to the pattern.
    forward: Array  # Scores are the centred rows times this.
    pattern: Array  # Standard rows are the scores at unit variance times its transpose.
    structure: Array  # Each standard feature's covariance with each component at unit variance.
    weights: Array  # The pattern at unit length.
    explained: Array  # Each component's variance.

    @property
    def names(self) -> list[str]:
        return [f"{'RC' if self.rotation else 'PC'}{number + 1}" for number in range(len(self.variances))]

    @property
    def usual_loadings(self) -> LoadingsKind:
        return "scaled" if self.rotation else "weights"

    @property
    def deviations(self) -> Array:
        """Of the scores."""
        return np.ones_like(self.explained) if self.whiten else np.sqrt(self.explained)

    @property
    def is_orthogonal(self) -> bool:
        return _is_orthogonal(self.turn)

    @property
    def correlations(self) -> Array:
        """Of the components with each other."""
        return np.asarray(np.linalg.inv(self.turn.T @ self.turn))

    def with_signs(self, signs: Array, scale: Array) -> Basis:
        turn = self.turn * signs * signs[:, None] + 0.0
        return basis_for(self.axes * signs + 0.0, self.variances, scale, self.whiten, self.rotation, turn)


def _is_orthogonal(turn: Array) -> bool:
    return bool(np.allclose(turn.T @ turn, np.eye(len(turn)), rtol=0, atol=1e-7))


def basis_for(axes: Array, variances: Array, scale: Array, whiten: bool, rotation: str, turn: Array | None) -> Basis:
    """`scale` divides the columns. An oblique `turn` must leave the components with unit variance."""
    roots = np.sqrt(variances)
    forward, scaled = axes / scale[:, None], axes * roots
    if not rotation or turn is None:
        forward = forward / roots if whiten else forward
        return Basis(axes, variances, whiten, "", np.eye(len(roots)), forward, scaled, scaled, axes, variances)
    dual = turn if _is_orthogonal(turn) else np.linalg.inv(turn).T
    explained, pattern = variances @ (turn * dual), scaled @ turn
    forward = (forward / roots) @ dual * (1.0 if whiten else np.sqrt(explained))
    weights = pattern / np.sqrt(variances @ turn**2)
    return Basis(axes, variances, whiten, rotation, turn, forward, pattern, scaled @ dual, weights, explained)
