"""The interface of an encoding, and the scales that turn one gene into one parameter."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from undula.arrays import Floats
from undula.controllers.gaits.gait import Gait


class Encoding(Protocol):
    """Every genome, with each gene from 0 to 1, is a valid gait."""

    @property
    def genes(self) -> int:
        """The length of a genome."""

    def decode(self, genome: Floats) -> Gait:
        """Return a genome's gait."""

    def encode(self, gait: Gait) -> Floats:
        """Return a genome whose gait is near this one, which may be of any kind."""


@dataclass(frozen=True)
class LogScale:
    """A positive parameter whose ratios matter, such as a period."""

    low: float
    high: float

    def value(self, gene: float) -> float:
        return self.low * math.pow(self.high / self.low, gene)

    def gene(self, value: float) -> float:
        return math.log(min(max(value, self.low), self.high) / self.low) / math.log(self.high / self.low)


@dataclass(frozen=True)
class CentredScale:
    """A parameter from −limit to limit. The higher the power, the more of the gene's range lies near zero."""

    limit: float
    power: float = 1.0

    def value(self, gene: float) -> float:
        return math.copysign(self.limit * abs(2 * gene - 1) ** self.power, gene - 0.5)

    def gene(self, value: float) -> float:
        return 0.5 + math.copysign(min(abs(value) / self.limit, 1.0) ** (1 / self.power), value) / 2


PERIOD_S = LogScale(0.4, 4.0)
PHASE_PER_LINK_DEG = CentredScale(180.0, power=3)


def sample_cycle(gait: Gait, slices: int, links: int) -> Floats:
    """Return a gait's angles in degrees at even steps through one cycle, as [plane, slice, link]."""
    return np.degrees(gait.cycle(slices, 2 * links)).reshape(slices, links, 2).transpose(2, 0, 1)


def phase_per_link(phasors: NDArray[np.complex128]) -> float:
    """Return in degrees how far each link's complex amplitude leads the one ahead of it, on average."""
    return float(np.angle(np.vdot(phasors[..., :-1], phasors[..., 1:]), deg=True))
