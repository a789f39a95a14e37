"""Estimate where a snake is heading, and how it answers a turn, from one marker.

It is an extended Kalman filter whose clock is the gait's phase φ in cycles, so it also holds at any speed and
in reverse. With points as complex numbers and u the turn, a marker is seen at

    centre + lean · u + Σ sway_k · exp(2π i k φ),    k = ±1, ±2

The centre moves by `stride` a cycle, and stride, lean and sway all rotate by veer + gain · u a cycle, with
one gain to each side. Given that rotation the rest is linear, so it needs no first guess of the heading.
"""

import cmath
import math

import numpy as np

from undula.arrays import Floats
from undula.controllers.steering.stride import Complexes

_HARMONICS = np.array([1, -1, 2, -2])
_CENTRE, _STRIDE, _LEAN, _POINTS = 0, 1, 2, 3 + len(_HARMONICS)
_RATES = slice(2 * _POINTS, None)  # the veer, and what a hard right and a hard left add to it
_MARKER_ERROR_M = 0.01  # of a whole cycle's sightings together, the model's own error included
_WILD_M = 0.1  # a sighting further than this from where it was expected counts for less


class Course:
    """It starts from a foreseen stride in m, and the turns in rad a cycle: right, straight and left."""

    def __init__(self, stride_m: float, turns: Floats, length_m: float) -> None:
        right, veer, left = turns
        authority = (left - right) / 2
        self._state = np.array([0.0] * 2 * _POINTS + [veer, right - veer, left - veer])
        sway = [0.05 * length_m] * 2 + [0.02 * length_m] * 2
        self._spread = _variances([1e3, stride_m, 0.05 * length_m, *sway], [0.4 * authority] * 3)
        drift = [0.04 * stride_m, 0.06 * stride_m, 0.003 * length_m, *(0.06 * part for part in sway)]
        self._drift = _variances(drift, [0.04 * authority] * 3)  # in one cycle
        self._cycles = 0.0
        self._turn = 0.0
        self._is_placed = False

    @property
    def centre(self) -> complex:
        """Where the marker is, without its sway."""
        return complex(self._points[_CENTRE])

    @property
    def stride(self) -> complex:
        """The travel in one cycle forward."""
        return complex(self._points[_STRIDE])

    @property
    def heading_error(self) -> float:
        """Roughly how far the stride's direction may be out, in rad."""
        variance = self._spread[2 * _STRIDE, 2 * _STRIDE] + self._spread[2 * _STRIDE + 1, 2 * _STRIDE + 1]
        return math.atan2(math.sqrt(variance / 2), abs(self.stride))

    def rotation(self, turn: float | Floats) -> Floats:
        """Return the rotation in rad that one cycle forward gives at a turn."""
        rotation: Floats = self._state[_RATES] @ _shares(turn)
        return rotation

    def advance(self, cycles: float, turn: float) -> None:
        """Move on to a phase, at a turn."""
        step, self._cycles, self._turn = cycles - self._cycles, cycles, turn
        spin = cmath.exp(1j * float(self.rotation(turn)) * step)
        motion = np.diag([1] + [spin] * (_POINTS - 1))
        motion[_CENTRE, _STRIDE] = step * (1 + spin) / 2
        self._points[:] = motion @ self._points
        swung = 1j * step * self._points
        swung[_CENTRE] = 0
        jacobian = np.eye(len(self._state))
        jacobian[: 2 * _POINTS, : 2 * _POINTS] = _as_real(motion)
        jacobian[: 2 * _POINTS, _RATES] = np.outer(swung.view(np.float64), _shares(turn))
        self._spread = jacobian @ self._spread @ jacobian.T + self._drift * abs(step)

    def see(self, marker: complex, cycles: float, since_last: float) -> None:
        """Take in a sighting that was made at a phase, so many cycles after the one before."""
        if not self._is_placed:
            self._points[_CENTRE], self._is_placed = marker, True
        row = np.array([1, cycles - self._cycles, self._turn, *np.exp(1j * math.tau * _HARMONICS * cycles)])
        surprise = marker - row @ self._points
        seen = np.zeros((2, len(self._state)))
        seen[:, : 2 * _POINTS] = _as_real(row[None])
        noise = _MARKER_ERROR_M**2 / min(max(since_last, 1e-3), 0.1) * max(abs(surprise) / _WILD_M, 1) ** 2
        gain = np.linalg.solve(seen @ self._spread @ seen.T + noise * np.eye(2), seen @ self._spread).T
        self._state += gain @ [surprise.real, surprise.imag]
        kept = np.eye(len(self._state)) - gain @ seen
        self._spread = kept @ self._spread @ kept.T + noise * gain @ gain.T

    @property
    def _points(self) -> Complexes:
        return self._state[: 2 * _POINTS].view(np.complex128)


def _shares(turn: float | Floats) -> Floats:
    return np.array([np.ones_like(turn), np.maximum(-turn, 0), np.maximum(turn, 0)])


def _variances(points: list[float], rates: list[float]) -> Floats:
    return np.diag(np.concatenate([np.repeat(points, 2), rates]) ** 2)


def _as_real(matrix: Complexes) -> Floats:
    """Return the matrix that does to (x, y) pairs what this one does to complex numbers."""
    real = np.empty((2 * len(matrix), 2 * matrix.shape[1]))
    real[0::2, 0::2] = real[1::2, 1::2] = matrix.real
    real[1::2, 0::2], real[0::2, 1::2] = matrix.imag, -matrix.imag
    return real
