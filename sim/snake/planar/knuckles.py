"""Where a bent joint touches the terrain.

The round ends of two pieces touch at one point there, and slide differently as the joint turns. How they
share the load decides which way friction pushes, and is worth a fifth of a slow wave's speed. Soft bodies
share it equally, as MuJoCo's do, but between rigid ones it is left to chance.

So a light wheel stands just proud of each joint, and takes the load. It is tied to each piece by a clutch
that slips at the friction of half of that load.
"""

import itertools
import math

import pymunk

from undula.arrays import Floats

_PROUD_M = 2e-4  # more than contacts sink in
_MASS_SHARE = 0.02  # of each neighbour's, which gives it up
_FILTER = pymunk.ShapeFilter(categories=0b10, mask=0b100)  # the terrain is in every category

PIECE_FILTER = pymunk.ShapeFilter(categories=0b1)


class Knuckles:
    """A wheel at each joint of a chain."""

    def __init__(self, space: pymunk.Space, skins: list[pymunk.Segment], step_s: float) -> None:
        self._radius_m, self._step_s = skins[0].radius + _PROUD_M, step_s
        self.wheels: list[pymunk.Body] = []
        self._parts = []
        pieces = [skin.body for skin in skins if skin.body is not None]
        for skin, neighbours in zip(skins, itertools.pairwise(pieces), strict=False):
            mass = _MASS_SHARE * sum(piece.mass for piece in neighbours)
            for piece in neighbours:
                piece.mass *= 1 - _MASS_SHARE
            wheel = pymunk.Body(mass, mass * self._radius_m**2)
            wheel.position = neighbours[0].local_to_world(skin.b)
            rim = pymunk.Circle(wheel, self._radius_m)
            axle = pymunk.PivotJoint(neighbours[0], wheel, wheel.position)
            ahead, behind = (pymunk.SimpleMotor(wheel, piece, 0.0) for piece in neighbours)
            rim.filter, axle.error_bias = _FILTER, space.collision_bias
            space.add(wheel, rim, axle, ahead, behind)
            self.wheels.append(wheel)
            self._parts.append((rim, axle, ahead, behind))
        self._levers: list[float] = []

    def set_frictions(self, frictions: Floats, of_terrain: float) -> None:
        """Take each piece's friction against the terrain, and the terrain's own factor in that."""
        self._levers = (frictions * self._radius_m / 2 / self._step_s).tolist()
        for (rim, *_), pair in zip(self._parts, itertools.pairwise(frictions.tolist()), strict=True):
            rim.friction = math.fsum(pair) / 2 / of_terrain

    def tighten(self) -> None:
        """Set the clutches for the loads of the last step."""
        for (_, axle, ahead, behind), levers in zip(
            self._parts, itertools.pairwise(self._levers), strict=True
        ):
            load = axle.impulse
            ahead.max_force, behind.max_force = load * levers[0], load * levers[1]
