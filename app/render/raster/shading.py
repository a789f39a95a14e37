"""The colour of each pixel: pattern, light, shadow and haze. Colours are sRGB, from 0 to 255."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from undula.app.render.raster.geometry import (
    Shapes,
    Vector,
    at_pixel,
    dot,
    inlined,
    kernel,
    normal_at,
    plus,
    rotated,
    unit,
    unrotated,
    vector,
)
from undula.arrays import Floats, Ints

GROUND, RINGED, MATT, GLOSSY, STRIPED, UNLIT = range(6)
"""The patterns. The first three are for terrain, which shows contacts and fades with distance."""

PAPER = (246.0, 244.0, 239.0)
CONTACT = (255.0, 150.0, 30.0)
STRIPE = (255.0, 226.0, 120.0)
BELLY = (226.0, 238.0, 236.0)
_LINE = (120.0, 122.0, 128.0)
_WHITE = (255.0, 255.0, 255.0)


class Lighting(NamedTuple):
    """The sun, and the pool of light round the robot, beyond which the terrain fades to paper."""

    axes: Floats
    """The rotation from the frame of the sun's map, whose z runs along the light, to the world's."""
    corner: Floats
    """Where the ray of the map's pixel (0, 0) starts."""
    cell_m: float
    depths: Floats
    focus: Floats
    reach_m: float
    grid_m: float


@inlined
def _mixed(a: Vector, share: float, b: Vector) -> Vector:
    return plus(a, min(max(share, 0.0), 1.0), plus(b, -1.0, a))


@inlined
def _on_line(place: float, spacing: float) -> float:
    """Return how strongly to draw a ruled line here. Every fifth is darker."""
    nearest = math.floor(place / spacing + 0.5)
    return 0.0 if abs(place / spacing - nearest) > 0.011 else 0.4 if nearest % 5 == 0 else 0.2


@inlined
def _patterned(pattern: int, colour: Vector, point: Vector, normal: Vector, grid_m: float) -> Vector:
    if pattern == GROUND and normal[2] > 0.5:
        return _mixed(colour, max(_on_line(point[0], grid_m), _on_line(point[1], grid_m)), _LINE)
    if pattern == RINGED:
        return _mixed(colour, 1.5 * _on_line(point[0], grid_m), _LINE)
    if pattern == STRIPED and normal[2] > 3.2 * abs(normal[1]):
        return STRIPE
    if pattern == STRIPED and normal[2] < -abs(normal[1]):
        return BELLY
    return colour


@inlined
def _sunlit(lighting: Lighting, point: Vector) -> float:
    """Return the share of the sun that reaches a point, blurred over three cells of the map."""
    x, y, depth = unrotated(lighting.axes, plus(point, -1.0, vector(lighting.corner)))
    x, y, side = x / lighting.cell_m, y / lighting.cell_m, len(lighting.depths)
    if not (2 < x < side - 3 and 2 < y < side - 3):
        return 1.0
    depths, top, left, nearest = lighting.depths, int(y) - 1, int(x) - 1, depth - 2 * lighting.cell_m
    if (
        min(depths[top, left], depths[top, left + 3], depths[top + 3, left], depths[top + 3, left + 3])
        > nearest
    ):
        return 1.0
    shaded = 0.0
    for row in range(top, top + 4):
        for column in range(left, left + 4):
            if depths[row, column] < nearest:
                shaded += min(2 - abs(row - y), 1.0) * min(2 - abs(column - x), 1.0)
    return 1 - shaded / 9


@inlined
def _in_halo(halos: Shapes, point: Vector) -> bool:
    for body in halos:
        offset, half = plus(point, -1.0, vector(body["centre"])), body["half"]
        along = abs(dot(offset, vector(body["axes"][:, 0])))
        if dot(offset, offset) - along**2 + max(along - half[0], 0.0) ** 2 < half[1] ** 2:
            return True
    return False


@kernel
def shade(
    shapes: Shapes,
    halos: Shapes,
    halo_window: Ints,
    rays: Floats,
    depths: Floats,
    seen: Ints,
    lighting: Lighting,
    opacity: float,
    image: NDArray[np.uint8],
) -> None:
    """Paint what `cast` saw over an image. Terrain within a halo, which is a capsule, shows a contact."""
    top, bottom, left, right = halo_window[0], halo_window[1], halo_window[2], halo_window[3]
    sun = plus((0.0, 0.0, 0.0), -1.0, vector(lighting.axes[:, 2]))
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            if seen[row, column] < 0:
                continue
            shape, direction = shapes[seen[row, column]], at_pixel(rays[3:], row, column)
            point = plus(at_pixel(rays[:3], row, column), depths[row, column], direction)
            pattern, offset = shape["pattern"], plus(point, -1.0, vector(lighting.focus))
            haze = 0.0 if MATT < pattern < UNLIT else 1.6 * dot(offset, offset) / lighting.reach_m**2 - 0.6
            colour = PAPER
            if haze < 1:
                own = unrotated(shape["axes"], plus(point, -1.0, vector(shape["centre"])))
                normal = normal_at(shape["form"], vector(shape["half"]), own)
                colour = _patterned(pattern, vector(shape["colour"]), own, normal, lighting.grid_m)
                normal = rotated(shape["axes"], normal)
                lit = _sunlit(lighting, plus(point, 2.5 * lighting.cell_m, normal))
                direct = lit * max(dot(normal, sun), 0.0) / sun[2]
                if pattern <= MATT:
                    brightness = 0.76 + 0.05 * normal[2] + 0.19 * direct
                    if top <= row < bottom and left <= column < right and _in_halo(halos, point):
                        colour, brightness = CONTACT, 0.5 + brightness / 2
                else:
                    facing = -dot(normal, unit(direction))
                    brightness = 1.0 if pattern == UNLIT else 0.5 + 0.3 * facing + 0.3 * direct
                colour = plus((0.0, 0.0, 0.0), brightness, colour)
                if MATT < pattern < UNLIT:
                    glint = max(dot(normal, unit(plus(sun, -1.0, unit(direction)))), 0.0) ** 40
                    colour = _mixed(colour, 0.35 * lit * glint, _WHITE)
                colour = _mixed(colour, haze, PAPER)
            for channel in range(3):
                under = image[row, column, channel]
                image[row, column, channel] = min(under + opacity * (colour[channel] - under) + 0.5, 255.0)
