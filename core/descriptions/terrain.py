"""The ground that a snake moves on. The world's z is up, and a snake starts head first along +x."""

import math
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from undula.arrays import Floats
from undula.descriptions.files import Stored
from undula.errors import InputError, suggestion

GRAVITY = 9.81
"""In m/s²."""


class Terrain(Stored):
    """Level ground, or an even slope that rises along +x."""

    kind: Literal["flat", "slope"] = "flat"
    slope_deg: float = Field(default=0.0, ge=-60, le=60)

    @model_validator(mode="after")
    def _check_slope(self) -> Self:
        if self.kind == "flat" and self.slope_deg != 0:
            raise ValueError('flat ground has no slope_deg. Remove it, or write `kind = "slope"`.')
        return self

    @property
    def climbing(self) -> bool:
        """Whether height gained counts as distance."""
        return self.slope_deg != 0

    @property
    def ground_axes(self) -> Floats:
        """The rotation from the ground's frame, in which z is the normal, to the world's."""
        cos, sin = math.cos(math.radians(self.slope_deg)), math.sin(math.radians(self.slope_deg))
        return np.array([[cos, 0.0, -sin], [0.0, 1.0, 0.0], [sin, 0.0, cos]])


_NAMED = {"flat": Terrain(), "slope": Terrain(kind="slope", slope_deg=5.0)}


def load_terrain(name_or_path: str | Path) -> Terrain:
    """Return a terrain by its name, or from its file."""
    if (name := str(name_or_path).lower()) in _NAMED:
        return _NAMED[name]
    if not Path(name_or_path).exists():
        raise InputError(f"No terrain or terrain file is named '{name_or_path}'. {suggestion(name, _NAMED)}")
    return Terrain.load(name_or_path)
