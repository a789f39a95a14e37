"""A winch: a servo with a drum, which pulls one of the arm's cables."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from undula.arrays import Floats
from undula.descriptions.arm import Arm
from undula.descriptions.files import Description


class Winch(Description):
    """What all of an arm's winches have in common. Travel is cable wound in from home, where it is taut."""

    drive: Literal["spring", "current"] = "spring"
    """What sets the tension: the stretch of a spring in the cable, or the motor's current."""
    drum_radius_m: float = Field(ge=1e-3, le=1)
    spring_n_m: float | None = Field(default=None, ge=1, le=1e6)
    max_travel_m: float = Field(default=0.06, gt=0, le=10)
    max_slack_m: float = Field(default=0.02, gt=0, le=10)
    """How much cable may be paid out beyond home, and how much homing may have to take up."""
    max_speed_m_s: float = Field(default=0.35, gt=0, le=100)
    """This and the rest are for the current drive."""
    homing_tension_n: float = Field(default=0.3, gt=0)
    torque_constant_n_m_a: float | None = Field(default=None, gt=0)
    """By default, the model's stall torque over its stall current."""

    @model_validator(mode="after")
    def _check_drive(self) -> Self:
        if self.drive == "spring" and self.spring_n_m is None:
            raise ValueError('spring_n_m is missing. Add it, or for Dynamixels set drive = "current".')
        return self


def cable_compliance(arm: Arm) -> Floats:
    """Return how far each cable draws in for each newton on each, in m/N, for an arm that nothing else loads.

    Each section that cables i and j both run through adds L (1 / EA + dᵢ · dⱼ / EJ).
    """
    angles = np.radians([cable.angle_deg for cable in arm.cables])
    offsets = np.array([cable.offset_m for cable in arm.cables]) * np.array([np.cos(angles), np.sin(angles)])
    anchors = np.array([cable.anchor_section for cable in arm.cables])
    compliance = np.zeros((len(anchors), len(anchors)))
    for number, section in enumerate(arm.sections, start=1):
        area, moment = np.pi * section.radius_m**2, np.pi * section.radius_m**4 / 4
        shared = np.minimum.outer(anchors, anchors) >= number
        compliance += shared * section.length_m * (1 / area + offsets.T @ offsets / moment)
    return compliance / arm.material.young_modulus_pa
