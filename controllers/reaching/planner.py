"""Single shooting (section 4): choose held tensions, predict where they lead, and improve them."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from undula.arrays import Floats
from undula.controllers.arm.schedule import TensionSchedule
from undula.controllers.reaching.dynamics import Dynamics
from undula.controllers.reaching.objective import Goals, Objective, clearance
from undula.controllers.reaching.sqp import Solution, minimise
from undula.controllers.reaching.task import Task

_ITERATIONS = 30
_RESTARTS = 3
_OBSTACLE_RESTARTS = 8
_GOOD_ENOUGH_M = 1e-3
_SAMPLE_S = 0.01


@dataclass(frozen=True)
class Plan:
    """Tensions for a task, and what the dynamics expect of them. `schedule` is also their controller."""

    task: Task
    schedule: TensionSchedule
    times: Floats
    markers: Floats
    """(time, marker, 3), from 0 to the horizon."""
    solve_s: float

    @property
    def error_m(self) -> float:
        return float(np.linalg.norm(self.markers[-1, -1] - self.task.target_m))

    @property
    def clearance_m(self) -> float:
        """The least gap to an obstacle. It is negative inside one, and infinite without any."""
        return clearance(self.markers, self.task.obstacles)


def plan(
    dynamics: Dynamics, task: Task, cables: int, *, iterations: int = _ITERATIONS, restarts: int | None = None
) -> Plan:
    """Return the tensions that do a task best, from the dynamics' state at time 0.

    While something is missed, the search starts again from random tensions, up to `restarts` times.
    """
    if restarts is None:
        restarts = _OBSTACLE_RESTARTS if task.obstacles else 0 if task.path else _RESTARTS
    began = time.perf_counter()
    starts = hold_starts(task, 0, math.ceil(task.horizon_s / task.hold_s - 1e-9))
    objective = Objective(task, Goals.of(task), 0.0, task.horizon_s)
    slack = np.full((len(starts), cables), task.min_tension_n)
    random, found = np.random.default_rng(0), []
    guess = slack
    # Swinging from the other side, or passing an obstacle on its other side, is another local minimum.
    for _ in range(1 + restarts):
        found.append(improve(dynamics, task, objective, starts, guess, slack, iterations))
        if np.abs(found[-1].residuals).max() < _GOOD_ENOUGH_M:
            break
        levels = random.uniform(task.min_tension_n, task.max_tension_n, slack.shape)
        guess = np.where(random.random(slack.shape) < 0.5, slack, levels)[np.arange(len(starts)) // 6]
    tensions = min(found, key=lambda solution: solution.cost).variables
    times = np.linspace(0, task.horizon_s, round(task.horizon_s / _SAMPLE_S) + 1)
    markers = dynamics.predict(starts, tensions, times).markers
    return Plan(task, TensionSchedule(starts, tensions), times, markers, time.perf_counter() - began)


def hold_starts(task: Task, first: int, stop: int) -> Floats:
    """Return when some of a task's holds start, in s."""
    return np.arange(first, stop, dtype=np.float64) * task.hold_s


def improve(
    dynamics: Dynamics,
    task: Task,
    objective: Objective,
    starts: Floats,
    guess: Floats,
    reference: Floats,
    iterations: int,
    effort: Floats | None = None,
) -> Solution:
    """Optimise the last rows of a guess, as many as `reference` has. The rows before them are already sent.

    Effort is counted from the reference. `effort` is its weight in each row, in place of the task's.
    """
    sent = len(guess) - len(reference)

    def residuals(variables: Floats) -> tuple[Floats, Callable[[], Floats]]:
        tensions = np.vstack([guess[:sent], variables.reshape(reference.shape)])
        values, gradients = objective.residuals(dynamics.predict(starts, tensions, objective.times))
        return values, lambda: gradients()[:, sent:].reshape(len(values), len(variables))

    weights = np.ones_like(reference) * (task.effort_weight_m2_n2 if effort is None else effort[:, None])
    bounds = task.min_tension_n, task.max_tension_n
    found = minimise(residuals, guess[sent:].ravel(), bounds, weights.ravel(), reference.ravel(), iterations)
    return found._replace(variables=found.variables.reshape(reference.shape))
