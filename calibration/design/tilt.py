"""The thesis's test of a skin: wrap a block in it, and tilt the ground until the block slides steadily."""

import math

from undula.calibration.design.ranges import check_within


def friction_from_tilt(tilt_rad: float) -> float:
    """Return the coefficient of friction, which is the tangent of the tilt from level."""
    check_within("tilt", math.degrees(tilt_rad), (0, 89), "degrees from level")
    return math.tan(tilt_rad)


def sliding_tilt(friction: float) -> float:
    """Return the tilt in rad beyond which a skin slides."""
    return math.atan(friction)
