"""The narrowest right-angle corridor that a chain of links can turn in: the thesis's 6-1 to 6-4.

Rectangular links of length L and width d, each bent θ from the last, lie between two circles:

    Rᵢ = L / (2 tan(θ/2)) − d/2        touches the middle of each inner side
    Rₒ = √((L/2)² + (Rᵢ + d)²)         passes through the outer corners
    W  = Rₒ − Rᵢ/√2                    with Rₒ against both outer walls, and Rᵢ against the inner corner
"""

import math
from typing import NamedTuple

from undula.calibration.design.ranges import LENGTHS_M, check_within
from undula.errors import InputError


class CorridorTurn(NamedTuple):
    """Links bent into an arc, and the corridor that just holds it."""

    joint_angle_rad: float
    inner_radius_m: float
    outer_radius_m: float
    width_m: float


def narrowest_corridor(link_length_m: float, diameter_m: float, joint_limit_rad: float) -> CorridorTurn:
    """Return the turn that needs the least width. It stops short of the limit if more would not help."""
    tightest = _tightest_radius(link_length_m, diameter_m)
    check_within("joint angle", math.degrees(joint_limit_rad), (0.01, 180), "degrees")
    inner = link_length_m / (2 * math.tan(joint_limit_rad / 2)) - diameter_m / 2
    return _turn(link_length_m, diameter_m, max(inner, tightest))


def gentlest_turn(link_length_m: float, diameter_m: float, width_m: float) -> CorridorTurn:
    """Return the turn with the least joint angle that fits a corridor, which is 6-4 solved for θ."""
    tightest = _tightest_radius(link_length_m, diameter_m)
    check_within("corridor's width", width_m, LENGTHS_M, "metres")
    if width_m < (least := _turn(link_length_m, diameter_m, tightest).width_m):
        raise InputError(
            f"No joint angle takes these links round a corridor of {width_m:g} m. "
            f"That takes {least:.4g} m, or shorter or thinner links."
        )
    # W + Rᵢ/√2 = Rₒ, squared, is a quadratic in Rᵢ. The larger root is the gentler bend.
    middle = math.sqrt(2) * width_m - 2 * diameter_m
    discriminant = middle**2 + 2 * (width_m**2 - diameter_m**2) - link_length_m**2 / 2
    return _turn(link_length_m, diameter_m, max(middle + math.sqrt(max(discriminant, 0.0)), tightest))


def _tightest_radius(link_length_m: float, diameter_m: float) -> float:
    """Return the least useful Rᵢ. Below 0 the links fold through each other, and below L/2 − d, W grows."""
    check_within("link's length", link_length_m, LENGTHS_M, "metres")
    check_within("diameter", diameter_m, LENGTHS_M, "metres")
    return max(0.0, link_length_m / 2 - diameter_m)


def _turn(link_length_m: float, diameter_m: float, inner_m: float) -> CorridorTurn:
    outer_m = math.hypot(link_length_m / 2, inner_m + diameter_m)
    angle = 2 * math.atan2(link_length_m / 2, inner_m + diameter_m / 2)
    return CorridorTurn(angle, inner_m, outer_m, outer_m - inner_m / math.sqrt(2))
