"""An arm's description as the arrays that the kernels read.

The first axis is the piece, from the base. A piece's points are its Gauss points and then its end, which has
no weight. Every matrix of the material is diagonal, and is stored as a row of six for a unit of length.
"""

import functools
from typing import NamedTuple

import numpy as np

from undula.arrays import Floats, Ints
from undula.descriptions.arm import Arm
from undula.sim.arm._screws import Screw, Vector

STRAIGHT: Screw = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0)
"""The strain of the arm at rest."""

STIFFNESS, VISCOSITY, INERTIA, DRAG, WEIGHT = range(5)
"""The rows of `Rod.material`. Inertia includes added mass, and weight is the mass less the buoyancy's."""

_gauss_legendre = functools.cache(np.polynomial.legendre.leggauss)


class Rod(NamedTuple):
    points: Floats
    """(piece, point): the distance from the piece's start, in m. The last is its length."""
    spans: Floats
    """(piece, point): the length that the point stands for, in m."""
    material: Floats
    """(piece, STIFFNESS … WEIGHT, 6)."""
    cable_offsets: Floats
    """(cable, 2): y and z in the cross-section, in m."""
    cable_pieces: Ints
    """(cable,): how many pieces the cable runs through."""
    gravity: Vector
    tip_mass: float
    tip_load: Vector
    """The tip mass's weight and the external force together, in the base frame, in N."""


def build_rod(arm: Arm, gauss_points: int) -> Rod:
    counts = [section.pieces for section in arm.sections]
    lengths = np.repeat([section.length_m / section.pieces for section in arm.sections], counts)
    points, spans = quadrature(lengths, gauss_points)
    angles = np.radians([cable.angle_deg for cable in arm.cables])
    offsets = np.array([[cable.offset_m] for cable in arm.cables])
    x, y, z = (arm.tip_mass_kg * np.array(arm.gravity) + arm.tip_force_n).tolist()
    return Rod(
        points=points,
        spans=spans,
        material=np.repeat([_material(arm, section.radius_m) for section in arm.sections], counts, axis=0),
        cable_offsets=offsets * np.column_stack([np.cos(angles), np.sin(angles)]),
        cable_pieces=np.array([sum(counts[: cable.anchor_section]) for cable in arm.cables], dtype=np.int64),
        gravity=arm.gravity,
        tip_mass=arm.tip_mass_kg,
        tip_load=(x, y, z),
    )


def quadrature(lengths: Floats, gauss_points: int) -> tuple[Floats, Floats]:
    """Return the points and spans of pieces of these lengths."""
    nodes, weights = _gauss_legendre(gauss_points)
    return np.outer(lengths, np.append((nodes + 1) / 2, 1.0)), np.outer(lengths, np.append(weights / 2, 0.0))


def enough_gauss_points(arm: Arm) -> int:
    """Return a count that keeps the integrals' error well below the integrator's.

    A slender piece can curl through several radians, and drag has a kink wherever the speed passes zero.
    """
    slender = any(section.length_m > 10 * section.radius_m * section.pieces for section in arm.sections)
    if arm.medium == "water":
        return 10 if slender else 6
    return 7 if slender else 5


def _material(arm: Arm, radius: float) -> Floats:
    solid, water = arm.material, arm.water
    fluid_density = water.density_kg_m3 if arm.medium == "water" else 0.0
    area, second_moment = np.pi * radius**2, np.pi * radius**4 / 4
    shape = np.array([2 * second_moment, second_moment, second_moment, area, area, area])
    stretches = np.array([False, True, True, True, False, False])  # the other three strains shear
    across, along = np.array([0, 0, 0, 0, 1, 1]), np.array([0, 0, 0, 1, 0, 0])
    rows = np.empty((5, 6))
    rows[STIFFNESS] = shape * np.where(stretches, solid.young_modulus_pa, solid.shear_modulus)
    rows[VISCOSITY] = shape * np.where(stretches, 3, 1) * solid.shear_viscosity_pa_s
    rows[INERTIA] = shape * (solid.density_kg_m3 + fluid_density * water.added_mass_across * across)
    rows[DRAG] = fluid_density * radius * (np.pi / 2 * water.drag_along * along + water.drag_across * across)
    rows[WEIGHT] = area * (solid.density_kg_m3 - fluid_density) * (along + across)
    return rows
