"""The plane in which a snake moves, and what it cuts from the terrain.

A point of the plane is a complex number, in m. The origin is where the tip of the head starts, the real axis
runs tailward from there, and a positive joint angle turns anticlockwise.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from undula.arrays import Floats
from undula.kinematics import Shape
from undula.sim.snake.planar.scope import Plane
from undula.terrains.solids import Box, Cylinder, Sphere
from undula.terrains.terrain import Terrain

Points = NDArray[np.complex128]

_GROUND_M = (2e4, 2e4, 2.0)
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_EDGES = np.array([(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1])


class Disc(NamedTuple):
    """What a plane cuts from a peg or a stone."""

    centre: complex
    radius: float


class Section:
    """The plane through a snake as it is set down."""

    def __init__(self, start: Shape, plane: Plane) -> None:
        self._origin, head = start.points[0], start.axes[0]
        self._is_vertical = plane == "vertical"
        self.normal = head[:, 1 if self._is_vertical else 2]
        self._basis = head[:, 0] + 1j * np.cross(self.normal, head[:, 0])
        # The head's rotation at the start, in the parts that a turn in the plane keeps and changes.
        self._kept = np.outer(self.normal, self.normal @ head)
        self._turning = np.outer(self._basis.conj(), self._basis @ head)
        *vector, scalar = quaternion = Rotation.from_matrix(head).as_quat()
        half_turned = *(scalar * self.normal + np.cross(self.normal, vector)), -self.normal @ vector
        self._quaternions = np.array([quaternion, half_turned])

    def vector(self, in_world: Floats) -> complex:
        """Return the part of a direction that lies in the plane."""
        return complex(in_world @ self._basis)

    def from_world(self, points: Floats) -> Points:
        return np.asarray((points - self._origin) @ self._basis)

    def to_world(self, points: Points) -> Floats:
        return np.asarray(self._origin + (points[:, None] * self._basis.conj()).real)

    def axes(self, angles: Floats) -> Floats:
        """Return the rotations to the world of bodies that lie at these angles in the plane."""
        return np.asarray(self._kept + (np.exp(1j * angles)[:, None, None] * self._turning).real)

    def rotation_vector(self, angle: float) -> Floats:
        """Return one such rotation as a vector. scipy's conversion would cost as much as a step."""
        quaternion = (math.cos(angle / 2), math.sin(angle / 2)) @ self._quaternions
        sine, cosine = math.hypot(*quaternion[:3]), quaternion[3]
        turn = math.remainder(2 * math.atan2(sine, cosine), math.tau)
        return np.asarray(quaternion[:3] * (turn / sine if sine else 0.0))

    def cut(self, terrain: Terrain, body_radius_m: float) -> Iterator[Disc | Points]:
        """Yield what a body of this radius can touch: discs, and the corners of convex polygons."""
        x, y, z = (-terrain.ground_axes[:, 2] * _GROUND_M[2] / 2).tolist()
        ground = [Box((x, y, z), _GROUND_M, terrain.ground_axes)] if self._is_vertical else []
        for solid in (*ground, *terrain.solids()):
            match solid:
                case Box():
                    if len(corners := self._cut_box(solid)):
                        yield corners
                case Cylinder(start, _, radius):  # only pegs are in scope, and they stand upright
                    yield Disc(self.vector(start - self._origin), radius)
                case Sphere(centre, radius):
                    # A round body also rides on the flank of a stone that lies to one side of the plane.
                    reach, aside = radius + body_radius_m, (centre - self._origin) @ self.normal
                    if (felt := math.sqrt(max(reach**2 - aside**2, 0)) - body_radius_m) > 0:
                        yield Disc(self.vector(centre - self._origin), felt)

    def _cut_box(self, box: Box) -> Points:
        corners = box.centre + (_CORNERS * box.size) @ box.axes.T
        heights = (corners - self._origin) @ self.normal
        first, second = _EDGES[(heights[_EDGES[:, 0]] < 0) != (heights[_EDGES[:, 1]] < 0)].T
        share = heights[first] / (heights[first] - heights[second])
        flat = self.from_world(corners)
        return np.asarray(flat[first] + share * (flat[second] - flat[first]))
