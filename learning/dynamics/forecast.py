"""A network in a known state, as the dynamics that a planner uses."""

import math
from dataclasses import dataclass

import numpy as np

from undula.arrays import Floats, Ints
from undula.controllers.reaching.dynamics import shares
from undula.learning.dynamics import _kernels
from undula.learning.dynamics.network import Network
from undula.learning.dynamics.task_space import TaskSpace

_NODES = np.arange(4)
_CUBIC = np.linalg.inv(np.vander(_NODES))  # from the powers of a time to the weights of four steps


@dataclass(frozen=True, eq=False)
class Forecast:
    """Looks ahead from a time at which the network's last two states are known."""

    network: Network
    space: TaskSpace
    step_s: float
    time_s: float
    states: Floats
    """A step before `time_s`, and at it."""
    last_tensions: Floats
    """Their mean between those two states."""

    def predict(self, starts: Floats, tensions: Floats, times: Floats) -> "_Prediction":
        return _Prediction(self, starts, tensions, times)


class _Prediction:
    """One free run. Times between the network's steps are interpolated by cubics."""

    def __init__(self, forecast: Forecast, starts: Floats, tensions: Floats, times: Floats) -> None:
        self._forecast = forecast
        places = (times - forecast.time_s) / forecast.step_s + 1
        steps = max(2, math.ceil(places[-1] - 1e-6) - 1)
        self._shares = shares(starts, forecast.time_s + forecast.step_s * np.arange(steps + 1))
        pulls = np.vstack([forecast.last_tensions, self._shares @ tensions])
        self._rollout = forecast.network.roll_out(forecast.states[None], pulls[None])
        first = np.clip(places.astype(np.int64) - 1, 0, steps - 2)
        self._nodes, self._blend = first[:, None] + _NODES, np.vander(places - first, 4) @ _CUBIC
        states = np.einsum("tn,tni->ti", self._blend, self._rollout.states[0, self._nodes])
        self.markers = forecast.space.markers(states)

    def gradients(self, moments: Ints, directions: Floats) -> Floats:
        network, rows, steps = self._forecast.network, len(moments), len(self._shares)
        by_state = directions.reshape(rows, self.markers[0].size) @ self._forecast.space.basis
        adjoints = np.zeros((steps + 2, rows, network.size))
        adjoints[self._nodes[moments], np.arange(rows)[:, None]] = (
            self._blend[moments, :, None] * by_state[:, None]
        )
        by_step = np.zeros((steps + 1, rows, network.cables))
        _kernels.pull_back(network.jacobians(self._rollout.activations[0]), adjoints, by_step)
        return np.tensordot(self._shares, by_step[1:], (0, 0)).swapaxes(0, 1)
