"""The one score of locomotion, from tracked position and power, whatever measured them."""

from undula.metrics.channels import ATTITUDE, POSITION, POWER
from undula.metrics.figures import (
    cost_of_transport,
    energy_per_distance,
    froude_number,
    payload_velocity,
    power_to_weight,
    specific_resistance,
)
from undula.metrics.motion import score_motion, score_streams, whole_cycles
from undula.metrics.score import Score, Totals, median_score, score_totals
from undula.metrics.signal import MAX_GAP_S, PEAK_POWER_SPAN_S

__all__ = [
    "ATTITUDE",
    "MAX_GAP_S",
    "PEAK_POWER_SPAN_S",
    "POSITION",
    "POWER",
    "Score",
    "Totals",
    "cost_of_transport",
    "energy_per_distance",
    "froude_number",
    "median_score",
    "payload_velocity",
    "power_to_weight",
    "score_motion",
    "score_streams",
    "score_totals",
    "specific_resistance",
    "whole_cycles",
]
