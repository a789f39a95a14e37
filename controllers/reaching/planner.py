"""Single shooting (section 4): choose held tensions, predict where they lead, and improve them."""

import math
import time
from collections.abc import Callable, Iterator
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
_HOLDS_A_SPELL = 6
# For caution. A model's error grows from when the arm starts to move, and is worst when tensions chatter.
_LATE_SPANS_S = (0.9, 1.3)
_CHANGE_WEIGHT = 1e-5  # m²/N²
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
        restarts = _OBSTACLE_RESTARTS if task.obstacles else 0 if task.path or task.cautious else _RESTARTS
    began = time.perf_counter()
    starts = hold_starts(task, 0, math.ceil(task.horizon_s / task.hold_s - 1e-9))
    objective = Objective(task, Goals.of(task), 0.0, task.horizon_s)
    slack = np.full((len(starts), cables), task.min_tension_n)

    def attempts() -> Iterator[tuple[Floats, int]]:
        """Yield guesses, each with the number of holds that it waits."""
        for seconds in _LATE_SPANS_S if task.cautious else ():
            if (waits := len(starts) - round(seconds / task.hold_s)) > 0:
                yield slack, min(waits, len(starts) - 1)
        yield slack, 0
        # Swinging from the other side, or passing an obstacle on its other side, is another local minimum.
        random, spells = np.random.default_rng(0), np.arange(len(starts)) // _HOLDS_A_SPELL
        for _ in range(restarts):
            levels = random.uniform(task.min_tension_n, task.max_tension_n, slack.shape)
            yield np.where(random.random(slack.shape) < 0.5, slack, levels)[spells], 0

    found = []
    for guess, waits in attempts():
        solution = improve(dynamics, task, objective, starts, guess, slack[waits:], iterations)
        found.append((solution.cost, np.vstack([slack[:waits], solution.variables])))
        if np.abs(solution.residuals).max() < task.tolerance_m / 2:
            break
    _, tensions = min(found, key=lambda attempt: attempt[0])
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
    smooth: bool = True,
) -> Solution:
    """Optimise the last rows of a guess, as many as `reference` has. The rows before them are already sent.

    Effort is counted from the reference. `effort` is its weight in each row, in place of the task's.
    With `smooth`, a cautious task also pays for each change of tension between those rows.
    """
    sent, cables = len(guess) - len(reference), reference.shape[1]
    rows = reference.size - cables if smooth and task.cautious else 0
    jolts = math.sqrt(_CHANGE_WEIGHT) * (np.eye(rows, reference.size, cables) - np.eye(rows, reference.size))

    def residuals(variables: Floats) -> tuple[Floats, Callable[[], Floats]]:
        tensions = np.vstack([guess[:sent], variables.reshape(reference.shape)])
        values, gradients = objective.residuals(dynamics.predict(starts, tensions, objective.times))
        return (
            np.append(values, jolts @ variables),
            lambda: np.vstack([gradients()[:, sent:].reshape(len(values), len(variables)), jolts]),
        )

    weights = np.ones_like(reference) * (task.effort_weight_m2_n2 if effort is None else effort[:, None])
    bounds = task.min_tension_n, task.max_tension_n
    found = minimise(residuals, guess[sent:].ravel(), bounds, weights.ravel(), reference.ravel(), iterations)
    return Solution(
        found.variables.reshape(reference.shape), found.residuals[: len(found.residuals) - rows], found.cost
    )
