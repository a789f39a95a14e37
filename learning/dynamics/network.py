"""A NARX network as it runs, with every normalisation folded into its weights."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from undula.arrays import Floats
from undula.learning.dynamics import _kernels


class Rollout(NamedTuple):
    """Free runs of T steps each. The first axis is the run."""

    states: Floats
    """T + 2 of them, the two given ones first."""
    inputs: Floats
    activations: Floats


class Network:
    """next state = linear x + output tanh(hidden x).

    x is (previous state, state, previous tensions, tensions, 1). States are in m, and tensions are each
    step's mean, in N.
    """

    def __init__(self, linear: Floats, hidden: Floats, output: Floats) -> None:
        self.linear, self.hidden, self.output = linear, hidden, output
        self.size = len(linear)
        """How many numbers a state has."""
        self.cables = (linear.shape[1] - 1) // 2 - self.size
        self._packed = tuple(np.ascontiguousarray(weights) for weights in (linear.T, hidden.T, output))

    def roll_out(self, starts: Floats, tensions: Floats) -> Rollout:
        """Run freely from (run, 2, state), under tensions of (run, T + 1, cable) that start a step early."""
        runs, steps = len(starts), tensions.shape[1] - 1
        rollout = Rollout(
            np.empty((runs, steps + 2, self.size)),
            np.empty((runs, steps, self.linear.shape[1])),
            np.empty((runs, steps, len(self.hidden))),
        )
        rollout.states[:, :2] = starts
        linear, hidden, output = self._packed
        _kernels.roll_out(linear, hidden, output, np.ascontiguousarray(tensions, np.float64), *rollout)
        return rollout

    def jacobians(self, activations: Floats) -> Floats:
        """Return the next state's derivative by x, as (step, state, input), from (step, unit)."""
        through_units: Floats = (1 - activations**2) @ self._paths
        return self.linear + through_units.reshape(-1, *self.linear.shape)

    def settle(self, state: Floats, tensions: Floats, steps: int) -> Floats:
        """Return the state about which the network swings, after it is let go under constant tensions."""
        start, held = np.tile(state, (1, 2, 1)), np.tile(tensions, (1, steps, 1))
        settled: Floats = self.roll_out(start, held).states[0, steps // 2 :].mean(axis=0)
        return settled

    @cached_property
    def _paths(self) -> Floats:
        """What each unit adds to the Jacobian where its slope is 1."""
        return (self.output.T[:, :, None] * self.hidden[:, None, :]).reshape(len(self.hidden), -1)


def coasting(size: int, cables: int) -> Floats:
    """Return the linear weights of a state that keeps its velocity."""
    return np.hstack([-np.eye(size), 2 * np.eye(size), np.zeros((size, 2 * cables + 1))])
