"""A pipe above level ground, with the snake inside it or round it."""

import math
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from undula.arrays import Floats
from undula.terrains.solids import Box, Cylinder, Point, Solid
from undula.terrains.terrain import Length, Terrain, rising_axes

_STAVES = 32  # their corners lie 0.5% outside the circle
_STAVE_M = 0.02  # thick


class Pipe(Terrain):
    """A pipe that rises along +x. The snake starts at its middle, and may fall to the ground below."""

    CARRIES: ClassVar[bool] = True

    diameter_m: Length
    """Of the surface that the snake touches."""
    slope_deg: float = Field(ge=0, le=90)
    length_m: Length = 6.0
    height_m: Length = 0.7
    """Of its middle. Whatever would lie below the ground is buried."""

    @property
    def climbing(self) -> bool:
        return self.slope_deg > 0

    @property
    def middle(self) -> Floats:
        return np.array([0.0, 0.0, self.height_m])

    @property
    def axes(self) -> Floats:
        """The rotation from the pipe's frame, in which x runs up along it, to the world's."""
        return rising_axes(self.slope_deg)

    def was_fallen_from(self, heights_m: Floats) -> bool:
        return bool(heights_m.min() < heights_m[0] / 2)


class PipeOutside(Pipe):
    """By default a pole."""

    kind: Literal["pipe_outside"] = "pipe_outside"
    diameter_m: Length = 0.116
    slope_deg: float = Field(default=90.0, ge=0, le=90)

    def solids(self) -> list[Solid]:
        half = self.axes[:, 0] * self.length_m / 2
        return [Cylinder(_point(self.middle - half), _point(self.middle + half), self.diameter_m / 2)]


class PipeInside(Pipe):
    """By default a level duct. It is built like a barrel, since simulators collide only convex shapes."""

    kind: Literal["pipe_inside"] = "pipe_inside"
    diameter_m: Length = 0.2
    slope_deg: float = Field(default=0.0, ge=0, le=90)

    def solids(self) -> list[Solid]:
        size = self.length_m, (self.diameter_m + 2 * _STAVE_M) * math.tan(math.pi / _STAVES), _STAVE_M
        staves: list[Solid] = []
        for angle in np.arange(_STAVES) * math.tau / _STAVES:
            cos, sin = math.cos(angle), math.sin(angle)
            axes = self.axes @ [[1, 0, 0], [0, cos, -sin], [0, sin, cos]]
            centre = self.middle + axes[:, 2] * (self.diameter_m + _STAVE_M) / 2
            staves.append(Box(_point(centre), size, axes, encloses=True))
        return staves


def _point(vector: Floats) -> Point:
    x, y, z = vector.tolist()
    return x, y, z
