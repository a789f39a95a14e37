"""Scores as tables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from undula.app.cli.output import print_table

if TYPE_CHECKING:
    from undula.metrics import Score

AllFlag = Annotated[bool, Parameter(name="--all", help="Show every figure in the table, as --json does.")]

_NOTABLE_CLIMB_M = 0.05  # more than a body rises by changing its shape
_MAIN_ROWS = {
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
_ROWS = _MAIN_ROWS | {
    "climb_m": ("climb (m)", 3),
    "power_positive_w": ("positive power (W)", 2),
    "power_negative_w": ("negative power (W)", 2),
    "power_peak_mechanical_w": ("peak power, mechanical (W)", 2),
    "power_peak_electrical_w": ("peak power, electrical (W)", 2),
    "energy_per_distance_mechanical_j_m": ("energy per distance, mechanical (J/m)", 1),
    "energy_per_distance_electrical_j_m": ("energy per distance, electrical (J/m)", 1),
    "cost_of_transport_mechanical_j_kg_m": ("cost of transport, mechanical (J/kg/m)", 1),
    "cost_of_transport_electrical_j_kg_m": ("cost of transport, electrical (J/kg/m)", 1),
    "power_to_weight_mechanical_m_s": ("power to weight, mechanical (m/s)", 3),
    "power_to_weight_electrical_m_s": ("power to weight, electrical (m/s)", 3),
    "froude_number": ("Froude number", 6),
    "payload_velocity_m_s": ("payload velocity (m/s)", 4),
}


def label(figure: str) -> str:
    """Return the title of a score's figure."""
    return _ROWS[figure][0]


def print_scores(
    named: Sequence[tuple[str, "Score"]],
    more: Sequence[tuple[str, float | None, int]] = (),
    bars: Sequence["Score"] = (),
    *,
    every: bool = False,
) -> None:
    """Print scores side by side, one column each. A dash is a figure that was not measured.

    `more` has rows to go under a single score: a label, a figure and its decimal places. `bars` are the
    error bars of each score. Without `every`, the main figures are shown, and any real climb or payload.
    """
    shown = dict(_ROWS if every else _MAIN_ROWS)
    for figure, least in (("climb_m", _NOTABLE_CLIMB_M), ("payload_velocity_m_s", 0.0)):
        if any(abs(getattr(score, figure) or 0.0) > least for _, score in named):
            shown[figure] = _ROWS[figure]

    def cell(column: int, figure: str, places: int) -> str | None:
        value = _rounded(getattr(named[column][1], figure), places)
        bar = _rounded(getattr(bars[column], figure), places) if bars else None
        return value if bar is None else f"{value} ± {bar}"

    rows = [
        [title, *(cell(column, figure, places) for column in range(len(named)))]
        for figure, (title, places) in shown.items()
    ]
    rows += [[title, _rounded(value, places)] for title, value, places in more]
    print_table(["", *(name for name, _ in named)], rows)


def _rounded(value: float | None, places: int) -> str | None:
    return None if value is None else f"{value:z.{places}f}"
