"""The thesis's estimate from a decaying oscillation: log decrement and period (C-12 to C-14)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from undula.arrays import Floats, Ints

CLEAR_OF_NOISE = 4.0
"""How many times the noise a swing must be to count."""


@dataclass(frozen=True)
class Ringing:
    period_s: float
    damping_ratio: float
    natural_frequency_rad_s: float
    peaks: int


def find_peaks(deviations: Floats, threshold: float) -> Ints:
    """Return the index of the extreme of each swing that passes the threshold. Their signs alternate."""
    beyond = np.flatnonzero(np.abs(deviations) > threshold)
    swings = np.split(beyond, np.flatnonzero(np.diff(np.sign(deviations[beyond]))) + 1)
    return np.array(
        [swing[np.argmax(np.abs(deviations[swing]))] for swing in swings if len(swing)], dtype=int
    )


def measure_ringing(times: Floats, deviations: Floats, noise: float) -> Ringing | None:
    """Measure the ringing that follows a move, from deviations from the final value. None if there is none.

    With peaks x₁ … xₙ of alternating sign, the decrement over a period T is δ = 2 ln|x₁ / xₙ| / (n − 1).
    Then ζ = δ / √(4π² + δ²) and ωn = 2π / (T √(1 − ζ²)). Using both signs lets one overshoot and one
    undershoot serve, where the thesis needs two overshoots.
    """
    smooth = uniform_filter1d(deviations, 3)
    peaks = find_peaks(smooth, CLEAR_OF_NOISE * noise)[1:]  # the first swing is the move itself
    peaks = peaks[peaks < len(times) - 2]
    if len(peaks) < 2:
        return None
    half_period = times[peaks[1]] - times[peaks[0]]
    irregular = np.abs(np.diff(times[peaks]) - half_period) > 0.5 * half_period
    peaks = peaks[: 1 + np.argmax(np.append(irregular, True))]
    if half_period <= 0:
        return None
    first, last = (_summit(times, deviations, peak, half_period / 4) for peak in peaks[[0, -1]])
    if not (first[1] > last[1] > 0 and last[0] > first[0]):
        return None
    period = 2 * (last[0] - first[0]) / (len(peaks) - 1)
    decrement = 2 * math.log(first[1] / last[1]) / (len(peaks) - 1)
    damping_ratio = decrement / math.hypot(math.tau, decrement)
    return Ringing(period, damping_ratio, math.tau / period / math.sqrt(1 - damping_ratio**2), len(peaks))


def _summit(times: Floats, deviations: Floats, peak: int, reach: float) -> tuple[float, float]:
    """Return a peak's time and height, from a cubic through the samples around it."""
    near = np.abs(times - times[peak]) <= reach
    offsets, heights = times[near] - times[peak], np.sign(deviations[peak]) * deviations[near]
    if len(np.unique(offsets)) < 5:
        return float(times[peak]), abs(float(deviations[peak]))
    grid = np.linspace(offsets[0], offsets[-1], 201)
    curve = np.polynomial.Polynomial.fit(offsets, heights, 3)(grid)
    return float(times[peak] + grid[np.argmax(curve)]), float(curve.max())
