"""What the arm's benchmarks share."""

import time
from collections.abc import Callable

import numpy as np

from undula.arrays import Floats
from undula.controllers.arm.schedule import TensionSchedule
from undula.sim.arm.model import ArmModel, ArmState
from undula.sim.arm.motion import TOLERANCE_M, Motion

STEP = TensionSchedule([0], [[3, 1.5, 0]])
STEP_S = 2


def cpu_seconds(*jobs: Callable[[], object], rounds: int = 3) -> list[float]:
    """Return each job's least CPU time, over all threads. They take turns, so that they share any noise."""
    times = np.empty((rounds, len(jobs)))
    for turn, job in np.ndindex(times.shape):
        began = time.process_time()
        jobs[job]()
        times[turn, job] = time.process_time() - began
    return times.min(axis=0).tolist()


def sample_times(seconds: int) -> Floats:
    return np.arange(100 * seconds + 1) / 100


def markers(
    model: ArmModel, start: Floats, schedule: TensionSchedule, seconds: int, tolerance_m: float | None = None
) -> Floats:
    """Return every marker at 100 Hz, from rest in the shape `start`."""
    motion = Motion(model, ArmState.at_rest(start), tolerance_m)
    return model.markers(motion.follow(schedule.times, schedule.tensions, sample_times(seconds)))


def converged(model: ArmModel, start: Floats, schedule: TensionSchedule, seconds: int) -> Floats:
    """Return the same, with a thousandth of the default tolerance and more Gauss points."""
    return markers(ArmModel(model.arm, gauss_points=16), start, schedule, seconds, TOLERANCE_M / 1000)


def error_um(positions: Floats, truth: Floats) -> float:
    return 1e6 * np.linalg.norm(positions - truth, axis=-1).max()
