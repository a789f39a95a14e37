"""The turns and mirror images under which an arm behaves the same, and so multiply what one run shows."""

from typing import NamedTuple

import numpy as np

from undula.arrays import Floats
from undula.descriptions.arm import Arm

_MOST_TURNS = 4


class Symmetry(NamedTuple):
    """If tensions T move a marker to p, then `cables @ T` moves it to `space @ p`."""

    space: Floats
    cables: Floats

    def on_markers(self, count: int) -> Floats:
        """Return the map of so many markers' coordinates, side by side."""
        return np.kron(np.eye(count), self.space).astype(np.float64)


def identity(cables: int) -> list[Symmetry]:
    """Return the symmetries of an arm that has none."""
    return [Symmetry(np.eye(3), np.eye(cables))]


def symmetries(arm: Arm) -> list[Symmetry]:
    """Return the maps about the backbone that keep the cables and the loads in place, the identity first."""
    angles = np.radians([cable.angle_deg for cable in arm.cables])
    turns = next(
        count for count in range(_MOST_TURNS, 0, -1) if _symmetry(arm, _turn(2 * np.pi / count)) is not None
    )
    maps = [_turn(2 * np.pi * index / turns) for index in range(turns)]
    mirrors = (_turn(angles[0] + angle) @ np.diag([1.0, 1.0, -1.0]) for angle in angles)
    mirror = next((mirror for mirror in mirrors if _symmetry(arm, mirror) is not None), None)
    if mirror is not None:
        maps += [turn @ mirror for turn in maps]
    return [found for space in maps if (found := _symmetry(arm, space)) is not None]


def _turn(angle: float) -> Floats:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])


def _symmetry(arm: Arm, space: Floats) -> Symmetry | None:
    loads = np.array([arm.gravity, arm.tip_force_n])
    if not np.allclose(loads @ space.T, loads):
        return None
    if np.allclose(space, np.eye(3)):
        return identity(len(arm.cables))[0]
    # A turn about x keeps x, so the anchor can stand in that place.
    places = np.array(
        [
            _turn(np.radians(cable.angle_deg)) @ [cable.anchor_section, cable.offset_m, 0]
            for cable in arm.cables
        ]
    )
    matches = np.linalg.norm(places[:, None] - places @ space.T, axis=2) < 1e-7
    return Symmetry(space, matches.astype(np.float64)) if (matches.sum(axis=0) == 1).all() else None
