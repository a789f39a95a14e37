"""Coulomb friction against the ground, for a snake seen from above. pymunk has none that is directional."""

import numpy as np

from undula.arrays import Floats
from undula.descriptions.snake import Snake
from undula.sim.snake.planar.chain import BRISTLE_DAMPING, BRISTLE_STIFFNESS, Chain
from undula.sim.snake.planar.section import Points


class GroundFriction:
    """Each body rests on its two ends, with half of its weight on each.

    An end holds the ground by a stiff bristle, which slips once its force reaches the ellipse whose half axes
    are the frictions along and across, times the weight. So a body at rest does not creep, and one that
    slides feels the force that dissipates most, as in MuJoCo. A *grip* is a force as a share of that limit,
    with its real part tailward.
    """

    def __init__(self, snake: Snake, chain: Chain, pressing_m_s2: float, step_s: float) -> None:
        self._chain = chain
        self._forward, self._across, self._backward = snake.skin.coefficients
        self._pieces, self._arms = np.tile(chain.piece_of, 2), chain.body_ends.ravel()
        self._weights = np.tile(snake.body_masses * pressing_m_s2 / 2, 2)
        self._sums = self._weights * (self._pieces == np.arange(len(chain.pieces))[:, None])
        self._grip_per_speed = 1 / (max(snake.skin.coefficients) ** 2 * pressing_m_s2 * step_s)
        self._bristles = np.zeros(len(self._arms), dtype=np.complex128)

    def loads(self) -> tuple[Points, Floats]:
        """Return the force and the torque on each piece in the coming step."""
        chain = self._chain
        directions = np.exp(1j * chain.headings)
        sliding = (chain.velocities() / directions)[self._pieces]
        along = np.where(self._bristles.real > 0, self._forward, self._backward)
        aside = sliding.imag + chain.spins[self._pieces] * self._arms
        slip = self._grip_per_speed * (along * sliding.real + 1j * self._across * aside)
        self._bristles = _within_limit(self._bristles - BRISTLE_STIFFNESS * slip)
        grips = _within_limit(self._bristles - BRISTLE_DAMPING * slip)
        along = np.where(grips.real > 0, self._forward, self._backward)
        tailward, sideways = along * grips.real, self._across * grips.imag
        forces = self._sums @ tailward + 1j * (self._sums @ sideways)
        return forces * directions, self._sums @ (sideways * self._arms)


def _within_limit(grips: Points) -> Points:
    return np.asarray(grips / np.maximum(np.abs(grips), 1.0))
