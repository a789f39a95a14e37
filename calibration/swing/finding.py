"""Where in a log the arm swings freely, between being lifted, held, caught or knocked again."""

import itertools

import numpy as np
from scipy.ndimage import uniform_filter1d

from undula.arrays import Floats, Ints
from undula.calibration.motion import MIN_SAMPLES, Motion
from undula.errors import InputError

HOW_TO_RECORD = (
    "Turn the torque off, lift the arm and let go. If it only creeps down, use a longer or heavier arm."
)


def find_swing(motion: Motion) -> tuple[Motion, float]:
    """Return the longest free swing, and roughly its half period in seconds."""
    if motion.powered is not None and motion.powered.any():
        if motion.powered.all():
            raise InputError(f"{motion.name}: the torque is never off. {HOW_TO_RECORD}")
        edges = np.flatnonzero(np.diff(motion.powered, prepend=True, append=True)).reshape(-1, 2)
        motion = motion.part(*edges[np.argmax(np.diff(edges))].tolist())
    angles, times = uniform_filter1d(motion.angles, 3), motion.times
    play = max(6 * motion.noise, 0.01 * float(np.ptp(angles)))
    turns = _turning_points(angles, play)
    # A swing's middle is timed well, where its ends are flat or may have been held.
    middles = np.array([times[_part_way(angles, *ends, 0.5)] for ends in itertools.pairwise(turns)])
    sizes = np.abs(np.diff(angles[turns]))
    first, last = _longest_decay(sizes, np.diff(middles), play)
    if last == first:
        raise InputError(f"{motion.name}: found no free swing, there and back. {HOW_TO_RECORD}")
    half_period = float(np.median(np.diff(middles[first : last + 1])))
    start = _part_way(angles, turns[first], turns[first + 1], 0.1)  # surely after the release
    disturbed = (sizes[last + 1 :] > sizes[last]).any() or (sizes[last + 1 :] > 3 * play).sum() > 1
    stop = np.searchsorted(times, middles[last] + half_period / 4) if disturbed else len(times)
    return motion.part(start, max(int(stop), start + MIN_SAMPLES)), half_period


def _turning_points(angles: Floats, play: float) -> Ints:
    """Return alternate highs and lows that differ by more than the play, the log's ends included."""
    values, turns = angles.tolist(), []
    highest = lowest = direction = 0
    for index, value in enumerate(values):
        highest = index if value > values[highest] else highest
        lowest = index if value < values[lowest] else lowest
        if direction >= 0 and value < values[highest] - play:
            turns.append(highest)
            direction, lowest = -1, index
        elif direction <= 0 and value > values[lowest] + play:
            turns.append(lowest)
            direction, highest = 1, index
    return np.array([*turns, highest if direction > 0 else lowest], dtype=np.int64)


def _part_way(angles: Floats, start: int, stop: int, share: float) -> int:
    """Return the last sample of a swing that has gone less than a share of its way."""
    progress = (angles[start:stop] - angles[start]) / (angles[stop] - angles[start])
    return int(start + np.flatnonzero(progress < share)[-1])


def _longest_decay(sizes: Floats, intervals: Floats, play: float) -> tuple[int, int]:
    """Return the first and last of the run of ever smaller, evenly timed swings that travels farthest."""
    best, farthest, first = (0, 0), 0.0, 0
    for last in range(1, len(sizes)):
        shrinks = sizes[last] < sizes[last - 1] + play / 2 and intervals[last - 1] > 0
        if not shrinks:
            first = last
        elif (
            last - first > 1
            and not 0.7 * intervals[last - 2] < intervals[last - 1] < 1.4 * intervals[last - 2]
        ):
            first = last - 1
        if last > first and (travel := sizes[first : last + 1].sum()) > farthest:
            best, farthest = (first, last), travel
    return best
