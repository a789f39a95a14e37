"""The settings that a driver can change, by a key or on the page."""

import math
from typing import NamedTuple, TypeAlias


class Slider(NamedTuple):
    """A number in a range. A key moves it by `stride`."""

    name: str
    label: str
    group: str
    value: float
    low: float
    high: float
    step: float
    stride: float

    def nudged(self, direction: int) -> float:
        """Return the value one stride up or down, or with no direction the middle of the range."""
        return round(self.value + direction * self.stride, 9) if direction else (self.low + self.high) / 2

    def accepted(self, value: object) -> float | None:
        """Return the nearest value in range, or None for what is no number."""
        if not isinstance(value, int | float) or not math.isfinite(value):
            return None
        return float(min(max(value, self.low), self.high))

    def __str__(self) -> str:
        return f"{self.label}: {self.value:.4g}"


class Choice(NamedTuple):
    """One of several words."""

    name: str
    label: str
    group: str
    value: str
    options: tuple[str, ...]

    def nudged(self, direction: int) -> str:
        return self.options[(self.options.index(self.value) + direction) % len(self.options)]

    def accepted(self, value: object) -> str | None:
        return str(value) if value in self.options else None

    def __str__(self) -> str:
        return f"{self.label}: {self.value}"


Knob: TypeAlias = Slider | Choice
