"""The interface that every optimiser has."""

from abc import ABC, abstractmethod

import numpy as np

from undula.arrays import Floats


class Optimiser(ABC):
    """Proposes genomes, with each gene from 0 to 1, and learns from their costs.

    Given the same generator and the same costs it asks for the same genomes, so a log can replay a search.
    `start` is a genome to search around.
    """

    def __init__(
        self, genes: int, random: np.random.Generator, population: int, start: Floats | None = None
    ) -> None:
        self.genes = genes
        self.population = population
        self._random = random
        self._start = start

    @abstractmethod
    def ask(self) -> Floats:
        """Return the next genomes to try, one to a row."""

    @abstractmethod
    def tell(self, costs: Floats, traits: Floats | None = None) -> None:
        """Take the positive, finite cost of each genome just asked for; lower is better.

        `traits` are each gait's heading in degrees and speed in m/s, which only a repertoire needs.
        """

    @property
    def converged(self) -> bool:
        """Whether it has narrowed so far that starting again would be a better use of the budget."""
        return False


def fold(genomes: Floats) -> Floats:
    """Reflect genes back into the unit cube. Clipping would pile them up on its faces."""
    folded: Floats = 1 - np.abs(1 - np.mod(genomes, 2))
    return folded
