"""How trainable weights make a network: the paper's, or one with a linear path and shared units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from undula.arrays import Floats
from undula.learning.dynamics.network import Network, coasting
from undula.learning.dynamics.symmetry import Symmetry
from undula.learning.dynamics.task_space import TaskSpace, symmetrised

_WHITENING_FLOOR = 1e-3
_RIDGE = 1e-4
_FIRST_DRIVE = 0.6  # the spread of a unit's input before training
_TINY = 1e-12


@dataclass(frozen=True)
class Architecture:
    """next state = fixed x + scale · L (skip x) + Σ spreads[g] W₂ tanh(W₁ features[g] x).

    The sum runs over the arm's symmetries: each unit acts once on each image of the input.
    The trainable weights are W₁, W₂ and L, flattened in that order.
    """

    units: int
    fixed: Floats
    scale: Floats
    skip: Floats
    features: Floats
    spreads: Floats
    prior: Floats
    """The weights that decay pulls toward."""

    @classmethod
    def paper(cls, inputs: Floats, following: Floats, units: int) -> Self:
        """Section 3.1: tensions and two positions in, the next out, each mapped to [-1, 1]."""
        size, width = following.shape[1], inputs.shape[1]
        cables = (width - 1) // 2 - size
        middle, half = (inputs.max(axis=0) + inputs.min(axis=0)) / 2, np.ptp(inputs, axis=0) / 2 + _TINY
        middle[-1], half[-1] = 0.0, 1.0
        features = (np.eye(width) - np.outer(middle, np.eye(width)[-1])) / half[:, None]
        features = np.delete(features, np.s_[2 * size : 2 * size + cables], axis=0)  # no previous tensions
        scale, fixed = half[:size], np.outer(middle[:size], np.eye(width)[-1])
        prior = np.zeros(units * (len(features) + size) + size)
        return cls(units, fixed, scale, features[-1:], features[None], np.diag(scale)[None], prior)

    @classmethod
    def residual(
        cls, inputs: Floats, following: Floats, units: int, space: TaskSpace, symmetries: Sequence[Symmetry]
    ) -> Self:
        """Whitened inputs in, the acceleration out, and units that learn only what a linear fit leaves."""
        size, cables = following.shape[1], len(symmetries[0].cables)
        on_state = [space.image(symmetry) for symmetry in symmetries]
        on_input = [
            block_diag(state, state, symmetry.cables, symmetry.cables, np.eye(1))
            for state, symmetry in zip(on_state, symmetries, strict=True)
        ]
        moments = symmetrised(inputs.T @ inputs / len(inputs), on_input)
        whiten, fixed = _whitening(moments, size, cables), coasting(size, cables)
        changes = following - inputs @ fixed.T
        scale = np.sqrt(np.diag(symmetrised(changes.T @ changes / len(changes), on_state))) + _TINY
        cross = changes.T @ inputs / len(inputs)
        cross = np.mean([a @ cross @ b.T for a, b in zip(on_state, on_input, strict=True)], axis=0)
        normal = whiten @ moments @ whiten.T + _RIDGE * np.eye(len(whiten))
        linear = np.linalg.solve(normal, whiten @ cross.T).T / scale[:, None]
        features = whiten @ np.array(on_input)
        features[:, 2 * size : 2 * size + cables] *= (
            0.3  # a tension's last change matters little to the units
        )
        spreads = np.array([scale[:, None] * image.T for image in on_state]) / np.sqrt(len(symmetries))
        prior = np.append(np.zeros(units * (len(whiten) + size)), linear)
        return cls(units, fixed, scale, whiten, features, spreads, prior)

    def first_weights(self, random: np.random.Generator) -> Floats:
        """Return random hidden weights, with the others at their prior."""
        weights = self.prior.copy()
        hidden = self._split(weights)[0]
        hidden[:] = random.normal(0, _FIRST_DRIVE / np.sqrt(hidden.shape[1]), hidden.shape)
        hidden[:, -1] = random.normal(0, 0.5, self.units)
        return weights

    def network(self, weights: Floats) -> Network:
        hidden, output, linear = self._split(weights)
        return Network(
            self.fixed + self.scale[:, None] * linear @ self.skip,
            np.vstack(list(hidden @ self.features)),
            np.hstack(list(self.spreads @ output)),
        )

    def add_derivatives(self, network: Network, inputs: Floats, activations: Floats, out: Floats) -> None:
        """Add the next state's derivative by the weights, at fixed inputs, to (run, state, weight)."""
        runs, size, _ = out.shape
        images, kind = len(self.features), out.dtype
        by_hidden, by_output, by_linear = self._split(out)
        slopes = (network.output * (1 - activations[:, None] ** 2)).astype(kind)
        slopes = slopes.reshape(runs, size, images, self.units).swapaxes(2, 3).reshape(runs, -1, images)
        features = (inputs @ self.features.mT).swapaxes(0, 1).astype(kind)
        by_hidden += _product(slopes, features).reshape(by_hidden.shape)
        spreads = self.spreads.reshape(images, -1).T.astype(kind)
        by_output += _product(spreads, activations.reshape(runs, images, -1).astype(kind)).reshape(
            by_output.shape
        )
        by_linear[:, range(size), range(size)] += self.scale[:, None] * (inputs @ self.skip.T)[:, None]

    def _split(self, weights: Floats) -> list[Floats]:
        """Return views of W₁, W₂ and L along the last axis."""
        size, lead = len(self.scale), weights.shape[:-1]
        first = self.units * self.features.shape[1]
        second = first + size * self.units
        return [
            weights[..., :first].reshape(*lead, self.units, -1),
            weights[..., first:second].reshape(*lead, size, -1),
            weights[..., second:].reshape(*lead, size, -1),
        ]


def _product(left: Floats, right: Floats) -> Floats:
    """Return left @ right. BLAS is slow at the outer products that an arm without symmetry gives."""
    return left * right if left.shape[-1] == 1 else left @ right


def _whitening(moments: Floats, size: int, cables: int) -> Floats:
    """Return the map from x to uncorrelated velocities, states, tension changes and tensions, and 1."""
    mix = np.eye(len(moments))
    now = slice(2 * size + cables, -1)
    mix[:size, : 2 * size] = np.hstack([-np.eye(size), np.eye(size)])
    mix[2 * size : 2 * size + cables, 2 * size : -1] = np.hstack([-np.eye(cables), np.eye(cables)])
    mix[now, -1] = -moments[now, -1]
    mix /= np.sqrt(np.diag(mix @ moments @ mix.T).clip(0))[:, None] + _TINY
    variances, directions = np.linalg.eigh(mix @ moments @ mix.T)
    whiten: Floats = directions / np.sqrt(variances.clip(0) + _WHITENING_FLOOR) @ directions.T @ mix
    return whiten
