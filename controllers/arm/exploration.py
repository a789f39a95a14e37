"""The paper's motor babbling: pseudo-random square waves that show a learner how the arm moves."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from undula.controllers.arm.schedule import TensionSchedule
from undula.descriptions.arm import Arm
from undula.descriptions.files import Description
from undula.errors import InputError


class SquareWaves(Description):
    """Each cable on its own holds a random tension for a random time, or idles at its pretension."""

    max_tension_n: float = Field(default=3.0, gt=0)
    idle_share: float = Field(default=0.5, ge=0, lt=1)
    shortest_hold_s: float = Field(default=0.05, ge=0.01)
    longest_hold_s: float = Field(default=0.5, le=60)

    @model_validator(mode="after")
    def _check_holds(self) -> Self:
        if self.longest_hold_s < self.shortest_hold_s:
            raise ValueError(f"longest_hold_s must be at least shortest_hold_s, {self.shortest_hold_s:g}.")
        return self

    @classmethod
    def within(cls, arm: Arm) -> Self:
        """Return the paper's waves, lowered to the arm's limit if that is under 3 N."""
        return cls(max_tension_n=min(cls().max_tension_n, arm.max_tension_n))

    def schedule(self, arm: Arm, seconds: float, seed: int, period_s: float = 0.01) -> TensionSchedule:
        """Return waves that change only on ticks of this period. Longer ones of one seed start the same."""
        if not arm.pretension_n < self.max_tension_n <= arm.max_tension_n:
            raise InputError(
                f"This arm cannot be explored up to {self.max_tension_n:g} N. Give a tension above its "
                f"pretension_n, {arm.pretension_n:g}, and at most its max_tension_n, {arm.max_tension_n:g}."
            )
        ticks = max(1, math.ceil(seconds / period_s))
        shortest, longest = (max(1, round(s / period_s)) for s in (self.shortest_hold_s, self.longest_hold_s))
        starts, levels = [], []
        for random in np.random.default_rng(seed).spawn(len(arm.cables)):
            length, idle, height = random.random((ticks // shortest + 1, 3)).T
            holds = shortest + (length * (longest - shortest + 1)).astype(np.int64)
            starts.append(np.cumsum(holds) - holds)
            span = self.max_tension_n - arm.pretension_n
            levels.append(arm.pretension_n + np.where(idle < self.idle_share, 0.0, span * height))
        changes = np.unique(starts)
        changes = changes[changes < ticks]
        columns = [
            level[start.searchsorted(changes, side="right") - 1]
            for start, level in zip(starts, levels, strict=True)
        ]
        return TensionSchedule(changes * period_s, np.column_stack(columns))
