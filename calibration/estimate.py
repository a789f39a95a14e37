"""A figure with its 95% confidence interval, or the reason why there is none."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from undula.errors import InputError

Z_95 = 1.959964
"""Standard errors to each side of a 95% interval."""


@dataclass(frozen=True)
class Estimate:
    """A measured figure. If the data cannot identify it, `value` is None and `reason` says what would."""

    value: float | None = None
    interval: tuple[float, float] | None = None
    reason: str | None = None

    @classmethod
    def unknown(cls, reason: str) -> Self:
        return cls(reason=reason)

    @classmethod
    def around(cls, value: float, error: float, lowest: float = -math.inf) -> Self:
        """Return an estimate with this standard error, of a quantity that cannot be under `lowest`."""
        low, middle, high = (max(lowest, float(value + side * Z_95 * error)) for side in (-1, 0, 1))
        return cls(middle, (low, high))

    @classmethod
    def positive(cls, value: float, relative_error: float) -> Self:
        """Return an estimate whose logarithm has this standard error."""
        factor = math.exp(min(Z_95 * relative_error, 50))
        return cls(float(value), (float(value / factor), float(value * factor)))

    @property
    def error(self) -> float:
        """The standard error, or NaN if there is no interval."""
        return (self.interval[1] - self.interval[0]) / (2 * Z_95) if self.interval else math.nan

    @property
    def relative_error(self) -> float:
        """The standard error of a positive estimate's logarithm, or NaN if there is no interval."""
        return math.log(self.interval[1] / self.interval[0]) / (2 * Z_95) if self.interval else math.nan


def summarise(figures: Mapping[str, Estimate]) -> dict[str, Any]:
    """Return figures as JSON values: each by its name, then their intervals, then the reasons for nulls."""
    return {name: figure.value for name, figure in figures.items()} | {
        "intervals_95": {name: figure.interval for name, figure in figures.items() if figure.interval},
        "unidentified": {name: figure.reason for name, figure in figures.items() if figure.value is None},
    }


def check_positive(name: str, value: float | None, unit: str) -> None:
    """Refuse a quantity that the user measured, unless it is absent or a plausible positive number."""
    if value is not None and not 1e-12 < value < 1e6:
        raise InputError(f"The {name} must be a positive number of {unit}, under a million, not {value}.")
