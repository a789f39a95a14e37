"""Scores as tables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from undula.app.cli.output import print_table

if TYPE_CHECKING:
    from undula.metrics import Score

_ROWS = {
    "speed_m_s": ("speed (m/s)", 3),
    "distance_m": ("distance (m)", 3),
    "heading_deg": ("heading (deg, left is +)", 0),
    "turn_rate_deg_s": ("turn rate (deg/s)", 1),
    "roll_turns": ("roll (turns)", 1),
    "power_mechanical_w": ("mechanical power (W)", 2),
    "power_electrical_w": ("electrical power (W)", 2),
    "specific_resistance_mechanical": ("specific resistance, mechanical", 3),
    "specific_resistance_electrical": ("specific resistance, electrical", 3),
}


def print_scores(
    named: Sequence[tuple[str, "Score"]], more: Sequence[tuple[str, float | None, int]] = ()
) -> None:
    """Print scores side by side, one column each. A dash is a figure that was not measured.

    `more` has rows to go under a single score: a label, a figure and its decimal places.
    """
    rows = [
        [label, *(_rounded(getattr(score, figure), places) for _, score in named)]
        for figure, (label, places) in _ROWS.items()
    ]
    rows += [[label, _rounded(value, places)] for label, value, places in more]
    print_table(["", *(name for name, _ in named)], rows)


def _rounded(value: float | None, places: int) -> str | None:
    return None if value is None else f"{value:z.{places}f}"
