"""The one score of locomotion, from tracked position and power, whatever measured them."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from undula.arrays import Floats
from undula.device import SensorChannel
from undula.errors import InputError
from undula.runs.record import Stream
from undula.terrains.terrain import GRAVITY

POSITION = SensorChannel("position", ("x_m", "y_m", "z_m"))
"""The centre of mass where it is known, else a marker. z is up."""
ATTITUDE = SensorChannel("attitude", ("facing_rad", "roll_rad"))
"""Where the body points from tail to head, anticlockwise from +x, and its right-handed roll about that."""
POWER = SensorChannel("power", ("mechanical_w", "electrical_w"))
"""A meter that measures only one of these has only that column."""

MAX_GAP_S = 0.5
_BLINK_S = 0.1  # a gap that is as good as none
_NO_DISTANCE_M = 1e-6  # less is rounding error, and has no direction
_STEEPEST_HEADING = 2.0  # rise over run; up a pole, what little there is of run has no direction either


@dataclass(frozen=True)
class Score:
    """How a robot moved. None means not measured; a robot that goes nowhere has infinite resistance."""

    speed_m_s: float | None = None
    distance_m: float | None = None
    """Net displacement, not path length."""
    heading_deg: float | None = None
    """The direction of travel: 0 is head first, and positive is to the left."""
    turn_rate_deg_s: float | None = None
    roll_turns: float | None = None
    power_mechanical_w: float | None = None
    power_electrical_w: float | None = None
    specific_resistance_mechanical: float | None = None
    specific_resistance_electrical: float | None = None

    def as_dict(self) -> dict[str, float | None]:
        """Return the figures as JSON can hold them, with None for infinity."""
        figures = asdict(self).items()
        return {
            name: value if value is not None and math.isfinite(value) else None for name, value in figures
        }


def specific_resistance(power: float, mass: float, speed: float) -> float:
    """Return P / (m g v), the thesis's 4-10, for power in W, mass in kg and speed in m/s.

    It is the energy that moves a unit of weight a unit of distance. Going nowhere scores infinity.
    """
    return power / (mass * GRAVITY * speed) if speed > 0 else math.inf


def whole_cycles(settle_s: float, end_s: float, period_s: float) -> tuple[float, float]:
    """Return the start and end of the whole cycles that fit between two times.

    Over whole cycles a body ends in the shape that it began in, so its swaying does not count as travel.
    """
    if not 0 <= settle_s < math.inf:
        raise InputError(f"--settle must be zero or more seconds, not {settle_s}.")
    if not 1e-3 <= period_s < math.inf:
        raise InputError(f"--period must be 0.001 seconds or more, not {period_s}.")
    cycles = math.floor((end_s - settle_s) / period_s + 1e-9)
    if cycles < 1:
        raise InputError(
            f"{end_s:.4g} s is too short to score: that takes {settle_s:g} s to settle and then one whole "
            f"cycle of {period_s:.4g} s. Raise --seconds, or lower --settle."
        )
    return settle_s, settle_s + cycles * period_s


def score_motion(
    window: tuple[float, float],
    mass: float,
    position: Stream | None = None,
    power: Stream | None = None,
    attitude: Stream | None = None,
    *,
    climbing: bool = False,
    period_s: float | None = None,
) -> Score:
    """Score the motion between two times. Figures that the given streams cannot supply are None.

    Height counts only if `climbing`, and if gained. Means are weighted by time, so sampling may be uneven.
    Given the gait's period, a marker may turn out of sight once a cycle, as it does on a snake that rolls.
    """
    duration = window[1] - window[0]
    travel = turn = roll = facing = mechanical = electrical = None
    if position is not None and period_s is not None:
        travel = _travel_between_sightings(position, window, period_s)
    if position is not None and travel is None:
        travel = np.array([_Signal(position, axis, window).change() for axis in POSITION.columns])
    if attitude is not None:
        facing_signal = _Signal(attitude, "facing_rad", window, is_angle=True)
        facing, turn = facing_signal.mean(), facing_signal.change()
        roll = _Signal(attitude, "roll_rad", window, is_angle=True).change()
    if power is not None:
        mechanical, electrical = (
            _Signal(power, column, window).mean() if column in power.columns else None
            for column in POWER.columns
        )
    return score_totals(duration, mass, travel, (mechanical, electrical), (facing, turn, roll), climbing)


def score_streams(
    streams: Mapping[str, Stream],
    window: tuple[float, float],
    mass: float,
    *,
    climbing: bool = False,
    period_s: float | None = None,
) -> Score:
    """Score a run from whichever of the position, power and attitude streams it has."""
    position, power, attitude = (streams.get(sensor.name) for sensor in (POSITION, POWER, ATTITUDE))
    return score_motion(window, mass, position, power, attitude, climbing=climbing, period_s=period_s)


def median_score(scores: Sequence[Score]) -> Score:
    """Return each figure's median over the trials that measured it."""
    medians: dict[str, float] = {}
    for name in vars(Score()):
        values = [value for score in scores if (value := getattr(score, name)) is not None]
        if values and name == "heading_deg":  # 179° and −179° are neighbours
            first = values[0]
            offset = statistics.median(math.remainder(value - first, 360) for value in values)
            medians[name] = math.remainder(first + offset, 360)
        elif values:
            medians[name] = statistics.median(values)
    return Score(**medians)


def score_totals(
    duration: float,
    mass: float,
    travel: Floats | None,
    mean_powers: tuple[float | None, float | None],
    angles: tuple[float | None, float | None, float | None],
    climbing: bool = False,
) -> Score:
    """Score a motion from its totals, for an engine that sums them as it goes.

    `travel` is the net (x, y, z) displacement in m, and `mean_powers` are mechanical and electrical, in W.
    `angles` are the mean facing, the change of facing and the change of roll, unwrapped, in rad.
    """
    facing, turn, roll = angles
    distance = speed = heading = None
    resistances: list[float | None] = [None, None]
    if travel is not None:
        level, rise = math.hypot(*travel[:2]), max(travel[2], 0.0) if climbing else 0.0
        distance = math.hypot(level, rise)
        distance = distance if distance > _NO_DISTANCE_M else 0.0
        speed = distance / duration
        resistances = [None if p is None else specific_resistance(p, mass, speed) for p in mean_powers]
        if facing is not None and distance > 0 and rise < _STEEPEST_HEADING * level:
            heading = math.degrees(math.remainder(math.atan2(travel[1], travel[0]) - facing, math.tau))
    return Score(
        speed_m_s=speed,
        distance_m=distance,
        heading_deg=heading,
        turn_rate_deg_s=None if turn is None else math.degrees(turn) / duration,
        roll_turns=None if roll is None else roll / math.tau,
        power_mechanical_w=mean_powers[0],
        power_electrical_w=mean_powers[1],
        specific_resistance_mechanical=resistances[0],
        specific_resistance_electrical=resistances[1],
    )


def _travel_between_sightings(
    position: Stream, window: tuple[float, float], period_s: float
) -> Floats | None:
    """Return the window's displacement if the marker hides about once a cycle, and else None.

    It is measured between sightings whole cycles apart, which need not be the window's own ends.
    """
    start, end = window
    points = np.column_stack([position[axis] for axis in POSITION.columns])
    seen = np.isfinite(points).all(axis=1)
    if seen.all():
        return None
    times, points = position.times[seen], points[seen]
    gaps = np.diff([start, *times[(times > start) & (times < end)], end])
    cycles = round((end - start) / period_s)
    if gaps.max() >= period_s or np.sum(gaps > max(_BLINK_S, gaps.max() / 3)) < max(cycles - 1, 1):
        return None
    span = max(cycles - 1, 1) * period_s
    firsts = np.flatnonzero((times >= end - span - period_s) & (times + span <= min(end, times[-1])))
    after = np.searchsorted(times, times[firsts] + span)
    firsts = firsts[times[after] - times[after - 1] <= _BLINK_S]
    if not firsts.size:
        return None
    lasts = np.column_stack([np.interp(times[firsts] + span, times, axis) for axis in points.T])
    travel: Floats = (lasts - points[firsts]).mean(axis=0) * (end - start) / span
    return travel


class _Signal:
    """One column cut to a window, with its ends interpolated and short gaps bridged."""

    def __init__(
        self, stream: Stream, column: str, window: tuple[float, float], is_angle: bool = False
    ) -> None:
        start, end = window
        known = np.isfinite(stream[column])
        times, values = stream.times[known], stream[column][known]
        inside = times[(times > start) & (times < end)]
        self._times = np.concatenate([[start], inside, [end]])
        gaps = np.diff(self._times)
        if not times.size or gaps.max() > MAX_GAP_S:
            raise InputError(
                f"{column} has no samples for {gaps.max():.3g} s from {self._times[gaps.argmax()]:.3f} s, "
                f"and a score bridges at most {MAX_GAP_S} s. Repeat the run, or --settle past the gap."
            )
        self._values = np.interp(self._times, times, np.unwrap(values) if is_angle else values)

    def change(self) -> float:
        return float(self._values[-1] - self._values[0])

    def mean(self) -> float:
        return float(np.trapezoid(self._values, self._times) / (self._times[-1] - self._times[0]))
