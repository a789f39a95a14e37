"""A search for costly, noisy trials: fit a smooth surface to all of them, and try where it looks best.

This is the stochastic response surface method of Regis and Shoemaker (2007), with SciPy's interpolator.
"""

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

from undula.arrays import Floats
from undula.learning.optimisers.optimiser import Optimiser, fold

_CANDIDATES = 500
_FIRST_SPREAD = 0.15
_SPREADS = (0.15, 0.1, 0.06)
_GREED = (0.5, 0.8, 0.95)  # in turn, the weight of a low prediction against distance from what was tried
_SMOOTHING = 1e-3
_HOPELESS = 1.0  # in log cost above the best; how much worse than that a gait is says nothing about good ones


class Surrogate(Optimiser):
    """Asks for one genome at a time, round a start whose cost is known."""

    def __init__(self, start: Floats, start_cost: float, random: np.random.Generator) -> None:
        super().__init__(len(start), random, 1, start)
        self._tried = start[None]
        self._logs = np.log([start_cost])

    def ask(self) -> Floats:
        count = len(self._tried)
        if count <= self.genes + 1:  # too few to fit a surface to
            self._asked = fold(self._random.normal(self._tried[0], _FIRST_SPREAD))
        else:
            self._asked = self._most_promising(count % len(_GREED))
        return self._asked[None]

    def tell(self, costs: Floats, traits: Floats | None = None) -> None:
        self._tried = np.vstack([self._tried, self._asked])
        self._logs = np.append(self._logs, np.log(costs))

    def _most_promising(self, turn: int) -> Floats:
        logs = np.minimum(self._logs, self._logs.min() + _HOPELESS)
        surface = RBFInterpolator(self._tried, logs, kernel="cubic", smoothing=_SMOOTHING)
        best = self._tried[np.argmin(surface(self._tried))]
        candidates = fold(self._random.normal(best, _SPREADS[turn], (_CANDIDATES, self.genes)))
        nearness = -cdist(candidates, self._tried).min(axis=1)
        merit = _GREED[turn] * _spread_out(surface(candidates)) + (1 - _GREED[turn]) * _spread_out(nearness)
        chosen: Floats = candidates[np.argmin(merit)]
        return chosen


def _spread_out(values: Floats) -> Floats:
    """Map the lowest to 0 and the highest to 1."""
    spread: Floats = (values - values.min()) / max(float(np.ptp(values)), 1e-12)
    return spread
