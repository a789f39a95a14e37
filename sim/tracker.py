"""What a simulated tracker gets wrong."""

import numpy as np

from undula.arrays import Floats
from undula.descriptions.tracking import MarkerTracking


class Tracker:
    """Adds noise to markers, and hides each for spells of random length."""

    def __init__(self, tracking: MarkerTracking, markers: int, seed: int | None) -> None:
        self._tracking = tracking
        self._random = np.random.default_rng(seed)
        self._hidden = self._random.random(markers) < tracking.dropout_share
        # Drawing a marker's state anew in this share of frames gives spells of the wanted mean length.
        self._redrawn = 1 / max(1.0, tracking.dropout_s * tracking.rate_hz * (1 - tracking.dropout_share))

    def see(self, positions: Floats) -> Floats:
        if self._tracking.noise_m:
            positions += self._random.normal(0, self._tracking.noise_m, positions.shape)
        if self._tracking.dropout_share:
            redraw, draw = self._random.random((2, len(positions)))
            self._hidden = np.where(redraw < self._redrawn, draw < self._tracking.dropout_share, self._hidden)
            positions[self._hidden] = np.nan
        return positions
