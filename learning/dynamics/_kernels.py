"""The two recurrences of the NARX network, which are too sequential for NumPy.

A step's input is x = (previous state, state, previous tensions, tensions, 1), and it gives the next state.
A run of T steps has T + 2 states and T + 1 rows of tensions, since the first also needs what came before.
"""

import math

import numpy as np

from undula.arrays import Floats
from undula.jit import compiled

_FARTHEST_M = 100.0  # an unstable network stops here, and so never overflows


@compiled(fastmath=True, nogil=True)
def roll_out(
    linear: Floats,
    hidden: Floats,
    output: Floats,
    tensions: Floats,
    states: Floats,
    inputs: Floats,
    activations: Floats,
) -> None:
    """Fill each run's later states from its first two, and keep every step's input and activations.

    `linear` and `hidden` come transposed, as (input, state) and (input, unit), for contiguous inner loops.
    """
    size, units = output.shape
    cables = tensions.shape[2]
    for run in range(states.shape[0]):
        for step in range(inputs.shape[1]):
            x, active, following = inputs[run, step], activations[run, step], states[run, step + 2]
            for lag in range(2):
                for i in range(size):
                    x[lag * size + i] = states[run, step + lag, i]
                for i in range(cables):
                    x[2 * size + lag * cables + i] = tensions[run, step + lag, i]
            x[-1] = 1.0
            for unit in range(units):
                active[unit] = 0.0
            for i in range(size):
                following[i] = 0.0
            for column in range(len(x)):
                value = x[column]
                for unit in range(units):
                    active[unit] += hidden[column, unit] * value
                for i in range(size):
                    following[i] += linear[column, i] * value
            for unit in range(units):
                active[unit] = 1 - 2 / (1 + math.exp(min(2 * active[unit], 60.0)))  # tanh, but faster
            for i in range(size):
                total = following[i]
                for unit in range(units):
                    total += output[i, unit] * active[unit]
                following[i] = min(max(total, -_FARTHEST_M), _FARTHEST_M)


@compiled(nogil=True)
def pull_back(jacobians: Floats, adjoints: Floats, gradients: Floats) -> None:
    """Sweep backward through a run, for several scalar functions of its states at once.

    `jacobians` is (step, state, input). `adjoints`, (T + 2, function, state), comes in as the direct
    derivatives by the states. Those by the tensions are added to `gradients`, (T + 1, function, cable).
    """
    steps, size, width = jacobians.shape
    _, functions, cables = gradients.shape
    by_input = np.empty((functions, width))
    for step in range(steps - 1, -1, -1):
        np.dot(adjoints[step + 2], jacobians[step], by_input)
        for lag in range(2):
            for row in range(functions):
                for i in range(size):
                    adjoints[step + lag, row, i] += by_input[row, lag * size + i]
                for i in range(cables):
                    gradients[step + lag, row, i] += by_input[row, 2 * size + lag * cables + i]
