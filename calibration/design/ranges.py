"""The check on a design's figures. Its ranges are wide, but catch millimetres given for metres."""

from undula.errors import InputError

LENGTHS_M = (0.001, 10.0)


def check_within(name: str, value: float, limits: tuple[float, float], unit: str) -> None:
    low, high = limits
    if not low <= value <= high:
        raise InputError(f"The {name} is {value:g}. Give it in {unit}, from {low:g} to {high:g}.")
