"""The simple methods that the thesis measures the others against (5.1.1 to 5.1.3)."""

import numpy as np

from undula.arrays import Floats
from undula.learning.optimisers.optimiser import Optimiser, fold

_FIRST_STEP, _LAST_STEP = 0.15, 0.005
_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 0.5, 0.01


class RandomSearch(Optimiser):
    """Tries genomes uniformly at random."""

    def ask(self) -> Floats:
        return self._random.random((self.population, self.genes))

    def tell(self, costs: Floats, traits: Floats | None = None) -> None:
        """It learns nothing."""


class HillClimbing(Optimiser):
    """Moves to the best of a ring of random neighbours if that is better, and otherwise shortens its step."""

    def __init__(
        self, genes: int, random: np.random.Generator, population: int = 32, start: Floats | None = None
    ) -> None:
        super().__init__(genes, random, population, start)
        self._here = random.random(genes) if start is None else start
        self._cost = np.inf
        self._step = _FIRST_STEP

    def ask(self) -> Floats:
        self._tried = fold(self._random.normal(self._here, self._step, (self.population, self.genes)))
        if self._cost == np.inf:
            self._tried[0] = self._here
        return self._tried

    def tell(self, costs: Floats, traits: Floats | None = None) -> None:
        if costs.min() < self._cost:
            self._here, self._cost = self._tried[np.argmin(costs)], costs.min()
        else:
            self._step *= 0.7

    @property
    def converged(self) -> bool:
        return self._step < _LAST_STEP


class SimulatedAnnealing(Optimiser):
    """A population of independent Metropolis chains, cooled geometrically over `generations`.

    The energy is the logarithm of the cost, so a temperature of 0.1 often accepts a step that is 10% worse.
    """

    def __init__(
        self,
        genes: int,
        random: np.random.Generator,
        population: int = 32,
        start: Floats | None = None,
        *,
        generations: int = 200,
    ) -> None:
        super().__init__(genes, random, population, start)
        self._here = random.random((population, genes)) if start is None else np.tile(start, (population, 1))
        self._energies = np.full(population, np.inf)
        self._generations = generations
        self._generation = 0

    def ask(self) -> Floats:
        step = self._cooled(_FIRST_STEP, 4 * _LAST_STEP) if self._generation else 0.0
        self._tried = fold(self._random.normal(self._here, step))
        return self._tried

    def tell(self, costs: Floats, traits: Floats | None = None) -> None:
        temperature = self._cooled(_FIRST_TEMPERATURE, _LAST_TEMPERATURE)
        energies = np.log(costs)
        accepted = energies - self._energies < self._random.exponential(temperature, self.population)
        self._here[accepted], self._energies[accepted] = self._tried[accepted], energies[accepted]
        self._generation += 1

    @property
    def converged(self) -> bool:
        return self._generation >= self._generations

    def _cooled(self, first: float, last: float) -> float:
        return float(first * (last / first) ** min(self._generation / self._generations, 1.0))
