"""Find how a gait turns, by trying changes to its shapes on the model in `stride`."""

import math
from typing import NamedTuple

import numpy as np

from undula.arrays import Floats
from undula.controllers.gaits.gait import Gait
from undula.controllers.steering.stride import Strides, foresee_strides
from undula.descriptions.snake import Snake
from undula.terrains.pipes import Pipe

_PHASES = 32
_BEND_RAD = math.radians(120)  # over the whole body
_TAPER = 0.7
_LEAST_TRAVEL = 0.6  # the share of its stride that a gait must keep in a turn
_LEAST_UPRIGHT = 0.8  # the cosine of how far a turn may tip the middle of the body
_LEAST_TURN_RAD = math.radians(1)  # in a cycle


class Turning(NamedTuple):
    """The changes that turn a gait, and what is foreseen of it hard right, straight and hard left."""

    right: str
    left: str
    strides: Strides


def cycle_of(gait: Gait, robot: Snake, slices: int) -> Floats:
    """Return a gait's angles [slice, joint] in rad."""
    return gait.angles(np.outer(np.arange(slices) * math.tau / slices, np.ones(robot.joints)))


def changes_to(cycle: Floats) -> dict[str, Floats]:
    """Return what each way of turning would add to a cycle's angles. The first is no change."""
    links = cycle.shape[1] // 2
    is_yaw = np.arange(2 * links) % 2 * np.ones_like(cycle)
    tailward = np.repeat(np.linspace(-1, 1, links), 2)
    bias, taper = _BEND_RAD / links, _TAPER * tailward * (cycle - cycle.mean(axis=0))
    changes = {
        "yaw bias": bias * is_yaw,
        "half yaw bias": bias * is_yaw / 2,
        "pitch bias": bias * (1 - is_yaw),
        "taper": taper,
        "yaw taper": taper * is_yaw,
        "taper with bias": 0.85 * taper + bias * is_yaw / 2,
        "taper against bias": 0.85 * taper - bias * is_yaw / 2,
    }
    signed = {f"{name} {sign:+}": sign * change for name, change in changes.items() for sign in (1, -1)}
    return {"none": np.zeros_like(cycle), **signed}


def find_turning(gait: Gait, robot: Snake) -> Turning:
    """Return the changes that turn a gait hardest each way and keep it upright and going where it went."""
    cycle, limit = cycle_of(gait, robot, _PHASES), math.radians(robot.joint_limit_deg)
    changes = changes_to(cycle)
    strides = foresee_strides(np.clip(cycle + np.array([*changes.values()]), -limit, limit), gait, robot)
    kept = strides.travel @ strides.travel[0] >= _LEAST_TRAVEL * strides.travel[0] @ strides.travel[0]
    ups = strides.axes[:, :, robot.links, 2]
    kept &= (ups * ups[0]).sum(axis=-1).mean(axis=1) > _LEAST_UPRIGHT
    gained = np.where(kept & (not isinstance(gait.terrain, Pipe)), strides.turn - strides.turn[0], 0.0)
    gained[np.abs(gained) < _LEAST_TURN_RAD] = 0.0
    right, left, names = int(np.argmin(gained)), int(np.argmax(gained)), list(changes)
    return Turning(names[right], names[left], Strides(*(part[[right, 0, left]] for part in strides)))
