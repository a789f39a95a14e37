"""Train one network: in open loop with Bayesian regularisation (25), and then in closed loop (26)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from undula.arrays import Floats
from undula.learning.dynamics.architecture import Architecture
from undula.learning.dynamics.fitting import Block, Descent, Windows
from undula.learning.dynamics.network import Network, coasting
from undula.learning.dynamics.observer import Spreads
from undula.learning.dynamics.recording import Series
from undula.learning.dynamics.splits import Splits
from undula.learning.dynamics.symmetry import Symmetry
from undula.learning.dynamics.task_space import TaskSpace, noise_levels, smoothed

_GROUP_S = 0.05


class Recipe(NamedTuple):
    """Closing the loop on long runs at once makes the gradients explode, so the runs grow in stages."""

    open_loop_steps: int
    open_loop_spacing_s: float
    stages: tuple[tuple[float, int], ...]
    """The length of the runs in s, and the most steps to take on them."""
    open_loop_decay: float
    decay: float
    precision: type[np.floating]

    @property
    def steps(self) -> int:
        return self.open_loop_steps + sum(steps for _, steps in self.stages)


RESIDUAL = Recipe(3, 0.05, ((0.05, 5), (0.2, 10), (0.7, 15), (3.5, 15)), 3e-3, 3e-3, np.float32)
PAPER = Recipe(15, 0.05, ((0.05, 8), (0.2, 10), (0.7, 12), (3.5, 15)), 0.0, 1e-3, np.float32)


@dataclass(frozen=True)
class Fit:
    """A trained network, and the same before its loop was closed."""

    space: TaskSpace
    network: Network
    open_loop: Network
    symmetries: Sequence[Symmetry]
    spreads: Spreads

    def free_run(self, series: Series, network: Network | None = None) -> Floats:
        """Return (step, marker, 3) from the tensions alone, NaN before the first two steps that were seen."""
        states = self.space.states(series)
        block = Block(states, smoothed(states, noise_levels([states])))
        return self.space.markers(_free_run(network or self.network, block))

    def error(self, series: Sequence[Series], network: Network | None = None) -> float:
        """Return the tip's mean distance from where it was seen, in free runs, in m."""
        misses = [self.free_run(one, network)[:, -1] - one.positions[:, -3:] for one in series]
        return float(np.nanmean(np.linalg.norm(np.concatenate(misses), axis=1)))


def fit(
    splits: Splits,
    step_s: float,
    symmetries: Sequence[Symmetry],
    *,
    paper: bool,
    units: int,
    seed: int,
    on_step: Callable[[float, str], None],
) -> Fit:
    """Return the network whose free run on the validation blocks was best. `on_step` gets the share done."""
    recipe = PAPER if paper else RESIDUAL
    space = TaskSpace.whole(splits.training) if paper else TaskSpace.principal(splits.training, symmetries)
    noise = noise_levels([space.states(one) for one in splits.training])
    training, validation = (
        [Block(states, smoothed(states, noise)) for states in map(space.states, blocks)]
        for blocks in (splits.training, splits.validation)
    )
    # A single step shows nothing but noise, unless it too is smoothed.
    clean = [Block(Series(block.clean, block.series.tensions), block.clean) for block in training]
    every_step = Windows.cut(clean, 1, 1)
    inputs, following = every_step.first_steps()
    if paper:
        architecture = Architecture.paper(inputs, following, units)
    else:
        architecture = Architecture.residual(inputs, following, units, space, symmetries)
    descent = Descent(architecture, architecture.first_weights(np.random.default_rng(seed)), recipe.precision)

    some_steps = every_step[:: max(1, round(recipe.open_loop_spacing_s / step_s))]
    for done in range(recipe.open_loop_steps):
        descent.step(some_steps, recipe.open_loop_decay, bayesian=True)
        on_step((done + 1) / recipe.steps, "open loop")
    best = open_loop = architecture.network(descent.weights)
    least, done = _validation_error(best, validation), recipe.open_loop_steps
    group_steps = max(1, round(_GROUP_S / step_s))
    for seconds, steps in recipe.stages:
        windows = Windows.cut(training, max(1, round(seconds / step_s / group_steps)), group_steps)
        for step in range(steps):
            if not descent.step(windows, recipe.decay):
                break
            network = architecture.network(descent.weights)
            if (error := _validation_error(network, validation)) < least:
                best, least = network, error
            on_step((done + step + 1) / recipe.steps, f"{seconds:g} s runs, validation {1000 * least:.3g} mm")
        done += steps
    return Fit(space, best, open_loop, symmetries, _spreads(best, space, splits.training, every_step))


def _spreads(network: Network, space: TaskSpace, training: Sequence[Series], steps: Windows) -> Spreads:
    positions = np.concatenate([one.positions[one.complete] for one in training]) - space.centre
    unexpressed = np.std(positions - positions @ space.basis @ space.basis.T, axis=0)
    (inputs, following), size = steps.first_steps(), network.size
    misses = steps.errors(network.roll_out(steps.starts, steps.tensions).states)[:, 0]
    travel, changes, errors = (
        np.sqrt(np.mean(values**2, axis=0))
        for values in (
            following - inputs[:, size : 2 * size],
            following - inputs @ coasting(size, network.cables).T,
            misses,
        )
    )
    return Spreads(
        np.maximum(noise_levels(training), unexpressed), float(np.linalg.norm(travel)), changes, errors
    )


def _free_run(network: Network, block: Block) -> Floats:
    first, states = block.starts[0], np.full_like(block.clean, np.nan)
    start, tensions = block.clean[None, first : first + 2], block.series.tensions[None, first:-1]
    states[first:] = network.roll_out(start, tensions).states[0]
    return states


def _validation_error(network: Network, blocks: Sequence[Block]) -> float:
    """Return the root mean square error of the state, which one block shows more surely than the tip's."""
    misses = np.concatenate([_free_run(network, block) - block.series.positions for block in blocks])
    return float(np.sqrt(np.nanmean(np.sum(misses**2, axis=1))))
