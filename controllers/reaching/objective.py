"""A task as least-squares residuals on the markers' predicted motion."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from undula.arrays import Floats
from undula.controllers.reaching.dynamics import Prediction
from undula.controllers.reaching.task import Obstacle, Task

_PATH_WEIGHT = 0.5
_OBSTACLE_WEIGHT = 2.0
_OBSTACLE_CHECK_S = 0.02
_ROUNDING_S = 1e-9


class Goals(NamedTuple):
    """Where the tip should be, and when. A miss is multiplied by its weight."""

    times: Floats
    points: Floats
    weights: Floats

    @classmethod
    def of(cls, task: Task) -> Self:
        """Return a task's waypoints, its path once a hold, and last its target."""
        rows = [(point.time_s, *point.position_m, 1.0) for point in task.waypoints]
        if task.path:
            corners = np.array([(point.time_s, *point.position_m) for point in task.path])
            times = np.arange(corners[0, 0], corners[-1, 0] + _ROUNDING_S, task.hold_s)
            along = [np.interp(times, corners[:, 0], column) for column in corners.T]
            rows += zip(*along, np.full(len(times), _PATH_WEIGHT), strict=True)
        table = np.array([*rows, (task.horizon_s, *task.target_m, 1.0)])
        return cls(table[:, 0], table[:, 1:4], table[:, 4])

    def between(self, start: float, end: float) -> "Goals":
        """Return those after the start, up to the end."""
        kept = (self.times > start + _ROUNDING_S) & (self.times <= end + _ROUNDING_S)
        return Goals(self.times[kept], self.points[kept], self.weights[kept])

    def misses(self, times: Floats, tips: Floats) -> Floats:
        """Return each goal's distance from a tip that was at (time, 3)."""
        passed = np.column_stack([np.interp(self.times, times, axis) for axis in tips.T])
        distances: Floats = np.linalg.norm(passed - self.points, axis=1)
        return distances

    def joined(self, other: "Goals") -> "Goals":
        return Goals(*map(np.concatenate, zip(self, other, strict=True)))


class Objective:
    """The tip's misses, and how far the arm comes within each obstacle's clearance, from start to end."""

    def __init__(self, task: Task, goals: Goals, start: float, end: float) -> None:
        self._task = task
        self._goals = goals.between(start, end)
        checks = np.arange(end, start + _ROUNDING_S if task.obstacles else end, -_OBSTACLE_CHECK_S)
        wanted = np.concatenate([self._goals.times, checks, [end]]).round(9)
        self.times, moments = np.unique(wanted, return_inverse=True)
        """When the markers must be predicted."""
        self._moments = moments[: len(self._goals.times)]

    def residuals(self, prediction: Prediction) -> tuple[Floats, Callable[[], Floats]]:
        """Return the residuals in m, and a function for their derivative, as (residual, hold, cable)."""
        markers, (_, points, weights) = prediction.markers, self._goals
        values = (weights[:, None] * (markers[self._moments, -1] - points)).ravel()
        moments = np.repeat(self._moments, 3)
        directions = np.zeros((len(values), *markers.shape[1:]))
        directions[:, -1] = (weights[:, None, None] * np.eye(3)).reshape(-1, 3)
        for obstacle in self._task.obstacles:
            gaps, slopes = _gaps(markers, obstacle)
            near = np.flatnonzero(gaps < self._task.clearance_m)
            values = np.append(values, _OBSTACLE_WEIGHT * (gaps[near] - self._task.clearance_m))
            moments = np.append(moments, near)
            directions = np.concatenate([directions, _OBSTACLE_WEIGHT * slopes[near]])
        return values, lambda: prediction.gradients(moments, directions)


def clearance(markers: Floats, obstacles: Sequence[Obstacle]) -> float:
    """Return the least gap from an obstacle to the line through (time, marker, 3). Inside, it is negative."""
    return min(
        (float(_gaps(markers, obstacle)[0].min(initial=np.inf)) for obstacle in obstacles), default=np.inf
    )


def _gaps(markers: Floats, obstacle: Obstacle) -> tuple[Floats, Floats]:
    """Return the gap at each time, and its derivative by the markers."""
    times, count = np.arange(len(markers)), markers.shape[1]
    following = np.minimum(np.arange(count) + 1, count - 1)  # the tip is a segment of no length
    offsets, spans = markers - obstacle.centre_m, markers[:, following] - markers
    along = (-np.sum(offsets * spans, axis=2) / (np.sum(spans**2, axis=2) + 1e-18)).clip(0, 1)
    offsets = offsets + along[..., None] * spans
    nearest = np.sum(offsets**2, axis=2).argmin(axis=1)
    away, share = offsets[times, nearest], along[times, nearest, None]
    distances = np.linalg.norm(away, axis=1)
    outward, slopes = away / (distances[:, None] + 1e-12), np.zeros_like(markers)
    slopes[times, nearest] = (1 - share) * outward
    slopes[times, following[nearest]] += share * outward
    return distances - obstacle.radius_m, slopes
