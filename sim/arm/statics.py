"""Equilibria of the arm, by Newton's method under a load that rises in steps.

Every static force has a potential, so a stable equilibrium is a minimum of the energy. Each Newton step is
made to go downhill, which takes a buckling arm past its unstable equilibrium to one that it would rest in.
"""

import numpy as np
from numpy.typing import ArrayLike

from undula.arrays import Floats
from undula.errors import Fault
from undula.sim.arm._dynamics import Passes, inverse_dynamics, is_crushed
from undula.sim.arm.model import ArmModel

_LOAD_STEPS = 4
_MAX_ITERATIONS = 300
_MAX_CHANGE = 0.3  # of one step, in rad of bend or in lengths of the arm
_TRUSTED_CHANGE = 1e-4  # below this, rounding would hide the fall in energy
_CONVERGED_CHANGE = 1e-10
_NEUTRAL = 1e-6  # a mode with less than this share of its elastic stiffness is neither stable nor unstable
_DIFFERENCE = 1e-5
# A bend, with a trace of the rest for an arm that cannot take it.
_TOWARD_Y = (1e-6, 1e-6, 1, 1e-6, 1e-6, 1e-6)


def equilibrium(model: ArmModel, tensions: ArrayLike | None = None) -> Floats:
    """Return the strains at which the arm rests under these tensions in N, or under none.

    Where there are several, this is the one reached by letting the arm sag and then pulling slowly.
    """
    slack = np.zeros(len(model.arm.cables))
    pulls = slack if tensions is None else model.checked_tensions(tensions)
    strains = _Landscape(model, slack).minimum(model.straight)
    if pulls.any():
        for step in range(1, _LOAD_STEPS + 1):
            strains = _Landscape(model, pulls * (step / _LOAD_STEPS)).minimum(strains)
    return strains


class _Landscape:
    """The potential energy under fixed tensions. Strains are scaled so that the elastic Hessian is I."""

    def __init__(self, model: ArmModel, tensions: Floats) -> None:
        self._model = model
        self._tensions = tensions
        self._passes = Passes.of(model.rod)
        self._still = np.zeros_like(model.straight)
        self._scale = 1 / np.sqrt(model.stiffness.ravel())
        lengths = model.rod.points[:, -1]
        self._change_per_strain = np.outer(lengths, np.repeat([1, 1 / lengths.sum()], 3))

    def minimum(self, strains: Floats) -> Floats:
        for _ in range(_MAX_ITERATIONS):
            step = self._newton_step(strains)
            change = self._change(step)
            if change > _TRUSTED_CHANGE:
                step = self._shortened(strains, step, change)
            strains = strains + step
            if is_crushed(self._model.rod, strains, self._tensions):
                raise Fault(
                    "There is no equilibrium: the load crushes part of the arm to no length. "
                    "Lower the tensions or the tip load, or stiffen the arm."
                )
            if change < _CONVERGED_CHANGE:
                return strains
        raise _not_found()

    def _newton_step(self, strains: Floats) -> Floats:
        gradient, hessian = self._gradient(strains), self._hessian(strains)
        if not np.isfinite(hessian).all():
            raise _not_found()
        stiffnesses, modes = np.linalg.eigh(hessian)
        slopes = modes.T @ gradient
        distances = -slopes / np.abs(stiffnesses).clip(_NEUTRAL)
        # A buckled arm may be free to turn about its axis. Rounding alone must not keep it turning.
        level = np.abs(slopes) < 1e-9 / self._scale.min()
        distances[level & (np.abs(stiffnesses) < _NEUTRAL)] = 0
        step: Floats = (self._scale * (modes @ distances)).reshape(-1, 6)
        if stiffnesses[0] < -_NEUTRAL and self._change(step) < _TRUSTED_CHANGE:
            return step + self._push(modes[:, stiffnesses < stiffnesses[0] + _NEUTRAL], gradient)
        return step

    def _push(self, modes: Floats, gradient: Floats) -> Floats:
        """Return a step off a ridge, along its least stable modes: downhill, or toward +y if it is level."""
        lean = modes.T @ np.resize(_TOWARD_Y, gradient.size)
        slopes = modes.T @ gradient
        direction = lean if np.abs(slopes).max() < 1e-12 / self._scale.min() else -slopes
        step: Floats = (self._scale * (modes @ direction)).reshape(-1, 6)
        return step * (0.1 * _MAX_CHANGE / self._change(step))

    def _change(self, step: Floats) -> float:
        return float(np.linalg.norm(step * self._change_per_strain, axis=1).sum())

    def _shortened(self, strains: Floats, step: Floats, change: float) -> Floats:
        """Return the step, cut down until it lowers the energy."""
        energy = self._model.potential_energy(strains, self._tensions)
        share = min(1.0, _MAX_CHANGE / change)
        while share * change > _TRUSTED_CHANGE:
            if self._model.potential_energy(strains + share * step, self._tensions) < energy:
                break
            share /= 2
        return share * step

    def _gradient(self, strains: Floats) -> Floats:
        forces, still = np.empty_like(strains), self._still
        inverse_dynamics(self._model.rod, self._passes, strains, still, still, self._tensions, forces)
        return self._scale * forces.ravel()

    def _hessian(self, strains: Floats) -> Floats:
        nudges = _DIFFERENCE * np.eye(strains.size).reshape(-1, *strains.shape)
        rises = [self._gradient(strains + nudge) - self._gradient(strains - nudge) for nudge in nudges]
        hessian = self._scale[:, None] * np.array(rises) / (2 * _DIFFERENCE)
        return (hessian + hessian.T) / 2


def _not_found() -> Fault:
    return Fault(
        "Newton's method found no equilibrium. Lower the tensions or the tip load, "
        "or check the arm's material and sizes."
    )
