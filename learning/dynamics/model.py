"""A trained model of an arm, with what it was trained on. This is also its file."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from undula.arrays import Floats
from undula.descriptions.arm import Arm
from undula.descriptions.files import Description, Stored
from undula.errors import InputError
from undula.learning.dynamics.forecast import Forecast
from undula.learning.dynamics.network import Network
from undula.learning.dynamics.observer import KalmanObserver, Spreads
from undula.learning.dynamics.task_space import TaskSpace

MAX_SENSOR_DELAY_S = 1.0
SETTLE_S = 30.0

_Vector = tuple[Annotated[float, Field(ge=-1e30, le=1e30)], ...]
_Spreads = tuple[Annotated[float, Field(ge=0, le=1e6)], ...]
_Matrix = Annotated[tuple[_Vector, ...], Field(min_length=1, max_length=4096)]


class Weights(Description):
    """The numbers of a `Network` and of its `TaskSpace`."""

    centre_m: _Vector
    basis: _Matrix
    linear: _Matrix
    hidden: _Matrix
    output: _Matrix
    slack_m: _Vector
    """The state at rest under the least tensions."""
    noise_m: _Spreads
    """How far each coordinate of a tracked marker strays from what the state can express."""
    speed_m_s: float = Field(gt=0)
    acceleration_m_s2: _Spreads
    acceleration_error_m_s2: _Spreads
    """The usual size of the state's speed, of each state's acceleration, and of the error in that."""


class LearnedModel(Stored):
    """Predicts an arm's markers from its tensions, one step at a time."""

    step_s: float = Field(ge=1e-3, le=1)
    markers: tuple[str, ...] = Field(min_length=1)
    """From the base to the tip."""
    sensor_delay_s: float = Field(default=0.0, ge=0, le=MAX_SENSOR_DELAY_S)
    """How late the tracker's timestamps were taken to be."""
    min_tension_n: _Spreads = Field(min_length=1)
    max_tension_n: _Spreads
    """For each cable, the range that it was trained on."""
    free_run_error_m: float = Field(ge=0)
    visited_spacing_m: float = Field(gt=0)
    visited_m: tuple[tuple[float, float, float], ...] = Field(min_length=1)
    """Where the tip went in training, thinned to that spacing."""
    arm: Arm | None = None
    weights: Weights

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        weights, coordinates = self.weights, 3 * len(self.markers)
        size, units = len(weights.linear), len(weights.hidden)
        width = 2 * (size + self.cables) + 1
        matrices = (
            (weights.basis, coordinates, size),
            (weights.linear, size, width),
            (weights.hidden, units, width),
            (weights.output, size, units),
            ((weights.centre_m, weights.noise_m), 2, coordinates),
            ((weights.slack_m, weights.acceleration_m_s2, weights.acceleration_error_m_s2), 3, size),
            ((self.max_tension_n,), 1, self.cables),
        )
        for matrix, rows, columns in matrices:
            if len(matrix) != rows or any(len(row) != columns for row in matrix):
                raise ValueError("the weights do not suit the markers and cables. Train the model again.")
        return self

    @property
    def cables(self) -> int:
        return len(self.min_tension_n)

    @cached_property
    def network(self) -> Network:
        return Network(*map(np.array, (self.weights.linear, self.weights.hidden, self.weights.output)))

    @cached_property
    def space(self) -> TaskSpace:
        return TaskSpace(np.array(self.weights.centre_m), np.array(self.weights.basis))

    def at_rest(self, tensions: ArrayLike | None = None) -> Forecast:
        """Return the dynamics from time 0, at rest under these tensions or else the least it has seen."""
        held = np.array(self.min_tension_n if tensions is None else tensions, dtype=np.float64)
        if held.shape != (self.cables,):
            raise InputError(f"This model has {self.cables} cables, so give {self.cables} tensions.")
        state = np.array(self.weights.slack_m)
        if not np.allclose(held, self.min_tension_n):
            state = self.network.settle(state, held, round(SETTLE_S / self.step_s))
        return Forecast(self.network, self.space, self.step_s, 0.0, np.array([state, state]), held)

    def observer(self, tensions: ArrayLike | None = None) -> KalmanObserver:
        """Return a filter that starts from `at_rest`, and follows the arm from its markers."""
        weights, step = self.weights, self.step_s
        changes, errors = np.array([weights.acceleration_m_s2, weights.acceleration_error_m_s2]) * step**2
        usual = Spreads(np.array(weights.noise_m), weights.speed_m_s * step, changes, errors)
        return KalmanObserver(self.at_rest(tensions), usual)

    @property
    def width(self) -> float:
        """Of the workspace that it was trained on, in m."""
        return float(np.ptp(self.visited_m, axis=0).max())

    def runs_away(self, tips: Floats) -> bool:
        """Tell whether predicted tips, (time, 3), stray farther from the training data than an arm could."""
        return self.distance_from_training(tips) > self.width

    def distance_from_training(self, points: Floats) -> float:
        """Return how far the farthest of (point, 3) is from anywhere that the tip went in training, in m."""
        distances = np.linalg.norm(points[:, None] - np.array(self.visited_m), axis=2)
        return float(distances.min(axis=1).max())
