"""Population-based incremental learning, as listed in the thesis's 5.1.7."""

from typing import Self

import numpy as np

from undula.arrays import Floats
from undula.learning.optimisers.bits import GRAY_CODING, THESIS_CODING, BitCoding
from undula.learning.optimisers.optimiser import Optimiser

_START_CONFIDENCE = 0.95
_CONVERGED_DOUBT = 0.08


class Pbil(Optimiser):
    """Keeps each bit's probability of being 1, and moves it toward each generation's best string."""

    def __init__(
        self,
        genes: int,
        random: np.random.Generator,
        population: int = 100,
        start: Floats | None = None,
        *,
        coding: BitCoding = GRAY_CODING,
        learning_rate: float = 0.15,
        mutation_probability: float = 0.02,
        mutation_shift: float = 0.05,
    ) -> None:
        super().__init__(genes, random, population, start)
        self.probabilities = np.full(genes * coding.width, 0.5)
        if start is not None:
            self.probabilities = np.where(coding.encode(start), _START_CONFIDENCE, 1 - _START_CONFIDENCE)
        self._coding = coding
        self._learning_rate = learning_rate
        self._mutation_probability = mutation_probability
        self._mutation_shift = mutation_shift
        self._generations = 0

    @classmethod
    def thesis(cls, genes: int, random: np.random.Generator, start: Floats | None = None) -> Self:
        """Return PBIL with the thesis's constants and plain ten-bit genes."""
        return cls(genes, random, 100, start, coding=THESIS_CODING, learning_rate=0.1)

    def ask(self) -> Floats:
        self._strings = self._random.random((self.population, len(self.probabilities))) < self.probabilities
        return self._coding.decode(self._strings)

    def tell(self, costs: Floats, traits: Floats | None = None) -> None:
        self.probabilities += self._learning_rate * (self._strings[np.argmin(costs)] - self.probabilities)
        mutated = self._random.random(len(self.probabilities)) < self._mutation_probability
        direction = self._random.integers(2, size=len(self.probabilities))
        self.probabilities += mutated * self._mutation_shift * (direction - self.probabilities)
        self._generations += 1

    @property
    def converged(self) -> bool:
        doubt = np.minimum(self.probabilities, 1 - self.probabilities).mean()
        return bool(doubt < _CONVERGED_DOUBT) and self._generations > 3 / self._learning_rate
