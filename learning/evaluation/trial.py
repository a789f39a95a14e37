"""What an evaluator is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from undula.controllers.gaits.gait import Gait
from undula.descriptions.snake import Snake
from undula.descriptions.start import STRAIGHT, Start
from undula.metrics import Score
from undula.runs.record import Stream
from undula.terrains.terrain import Terrain
from undula.wire import Wire

PEAK_POWER_SPAN_S = 0.0625
"""Peak power is the highest mean over this long, which a supply feels where it would not feel an impact."""


@dataclass(frozen=True)
class Conditions:
    """What all of an evaluator's trials share. `seconds` includes `settle_s`, as in `undula run`."""

    terrain: Terrain
    wire: Wire
    rate_hz: float | None = None
    seconds: float = 10.0
    settle_s: float = 2.0
    start: Start = STRAIGHT


class Trial(NamedTuple):
    """One gait on one snake. The snakes of one batch may differ in trims, skin and servo only."""

    gait: Gait
    snake: Snake


class TrialResult(NamedTuple):
    """How a trial went. If the simulation diverged, `failed` is set and nothing is measured."""

    score: Score = Score()
    peak_power_w: float | None = None
    """Electrical, within the scored cycles."""
    overlap_m: float = 0.0
    """How far the body passed into itself, on an engine that lets it."""
    failed: bool = False


Evaluator: TypeAlias = Callable[[Sequence[Trial]], list[TrialResult]]
"""Returns a result for each trial, in order. No result depends on the other trials."""


def peak_power(power: Stream, window: tuple[float, float]) -> float:
    """Return the highest electrical power in a window, as a mean over `PEAK_POWER_SPAN_S`."""
    inside = (power.times > window[0]) & (power.times <= window[1]) & np.isfinite(power["electrical_w"])
    scored = power["electrical_w"][inside]
    if not scored.size:
        return 0.0
    samples = min(max(1, round(PEAK_POWER_SPAN_S * scored.size / (window[1] - window[0]))), scored.size)
    return float(np.convolve(scored, np.ones(samples) / samples, mode="valid").max())
