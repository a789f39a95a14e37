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


def label(figure: str) -> str:
    """Return the title of a score's figure."""
    return _ROWS[figure][0]


def print_scores(
    named: Sequence[tuple[str, "Score"]],
    more: Sequence[tuple[str, float | None, int]] = (),
    bars: Sequence["Score"] = (),
) -> None:
    """Print scores side by side, one column each. A dash is a figure that was not measured.

    `more` has rows to go under a single score: a label, a figure and its decimal places. `bars` are the
    error bars of each score.
    """

    def cell(column: int, figure: str, places: int) -> str | None:
        value = _rounded(getattr(named[column][1], figure), places)
        bar = _rounded(getattr(bars[column], figure), places) if bars else None
        return value if bar is None else f"{value} ± {bar}"

    rows = [
        [title, *(cell(column, figure, places) for column in range(len(named)))]
        for figure, (title, places) in _ROWS.items()
    ]
    rows += [[title, _rounded(value, places)] for title, value, places in more]
    print_table(["", *(name for name, _ in named)], rows)


def _rounded(value: float | None, places: int) -> str | None:
    return None if value is None else f"{value:z.{places}f}"
