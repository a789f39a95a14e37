"""A genetic algorithm on bit strings (thesis 5.1.6)."""

from typing import Self

import numpy as np

from undula.arrays import Bools, Floats
from undula.learning.optimisers.bits import GRAY_CODING, THESIS_CODING, BitCoding
from undula.learning.optimisers.optimiser import Optimiser

_TOURNAMENT = 3
_CROSSOVER_PROBABILITY = 0.9
_START_SCATTER = 0.05


class GeneticAlgorithm(Optimiser):
    """Tournament selection, two-point crossover and one mutation a string. The best string survives."""

    def __init__(
        self,
        genes: int,
        random: np.random.Generator,
        population: int = 100,
        start: Floats | None = None,
        *,
        coding: BitCoding = GRAY_CODING,
    ) -> None:
        super().__init__(genes, random, population, start)
        self._coding = coding
        draws = random.random((population, genes * coding.width))
        self._strings = draws < 0.5 if start is None else coding.encode(start) ^ (draws < _START_SCATTER)
        self._best, self._best_cost = self._strings[0], np.inf

    @classmethod
    def thesis(cls, genes: int, random: np.random.Generator, start: Floats | None = None) -> Self:
        """Return the algorithm with the thesis's population of 30 and plain ten-bit genes."""
        return cls(genes, random, 30, start, coding=THESIS_CODING)

    def ask(self) -> Floats:
        return self._coding.decode(self._strings)

    def tell(self, costs: Floats, traits: Floats | None = None) -> None:
        pool, costs = np.vstack([self._strings, self._best]), np.append(costs, self._best_cost)
        self._best, self._best_cost = pool[np.argmin(costs)], costs.min()
        length = pool.shape[1]
        first, last = np.sort(self._random.integers(length + 1, size=(2, self.population, 1)), axis=0)
        crossed = self._random.random((self.population, 1)) < _CROSSOVER_PROBABILITY
        swapped = crossed & (first <= np.arange(length)) & (np.arange(length) < last)
        children = np.where(swapped, self._select(pool, costs), self._select(pool, costs))
        self._strings = children ^ (self._random.random(children.shape) < 1 / length)

    def _select(self, pool: Bools, costs: Floats) -> Bools:
        entrants = self._random.integers(len(pool), size=(self.population, _TOURNAMENT))
        winners: Bools = pool[entrants[np.arange(self.population), costs[entrants].argmin(axis=1)]]
        return winners
