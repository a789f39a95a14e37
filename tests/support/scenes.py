"""Renders what a camera would see of printed cards, by casting rays. It shares no geometry with undula."""

import functools
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from undula.drivers.sensors.camera.model import CameraModel, Placement
from undula.drivers.sensors.camera.patterns import BOARD_SQUARE_M, BOARD_SQUARES, board_cells, marker_cells

cv2.setNumThreads(1)

_BLACK, _WHITE, _FLOOR = 0.03, 0.75, 0.25  # shares of the light that would saturate a pixel
_SAMPLES = 3  # along each side of a pixel
_UNTURNED = Rotation.identity()


class Card(NamedTuple):
    """A pattern with a white margin. Unturned, it faces +z with its top toward +y."""

    cells: np.ndarray
    width_m: float
    centre: np.ndarray
    rotation: Rotation


def marker(marker_id, size_m, centre, rotation=_UNTURNED):
    cells = np.pad(marker_cells(marker_id), 1, constant_values=255)
    return Card(cells, size_m * 8 / 6, np.array(centre, float), rotation)


def board(centre, rotation):
    cells = np.pad(board_cells(), 4, constant_values=255)
    return Card(cells, BOARD_SQUARE_M * (BOARD_SQUARES[0] + 8 / 9), np.array(centre, float), rotation)


def webcam(width, height):
    """A lens of about 75° with barrel distortion, and a little off centre."""
    return CameraModel(
        size_px=(width, height),
        focal_px=(0.7 * width, 0.702 * width),
        centre_px=(0.51 * width, 0.485 * height),
        distortion=(-0.22, 0.07, 0.001, -0.0007, 0.0),
    )


def placed(lens, position, target, top=(0, 1, 0)):
    """Return the camera at a position, looking at a target."""
    ahead = np.subtract(target, position) / np.linalg.norm(np.subtract(target, position))
    right = np.cross(ahead, top) / np.linalg.norm(np.cross(ahead, top))
    rotation = Rotation.from_matrix(np.column_stack([right, np.cross(ahead, right), ahead]))
    return lens.changed(placement=Placement(position_m=position, rotation_rad=tuple(rotation.as_rotvec())))


def board_views(lens, count, seed=0, tilt_deg=35):
    """Yield pictures of the board all over the view."""
    random = np.random.default_rng(seed)
    camera = placed(lens, (0, 0, 0), (0, 0, -1))
    reach = np.array(lens.size_px) / lens.focal_px / 2
    for index in range(count):
        distance = random.uniform(0.3, 0.42)
        place = np.array([index % 3 - 1, index // 3 % 3 - 1]) * random.uniform(0.65, 0.9, 2) * reach
        angles = [*random.uniform(-tilt_deg, tilt_deg, 2), random.uniform(-180, 180)]
        card = board([*place * distance, -distance], Rotation.from_euler("xyz", angles, degrees=True))
        yield render(camera, [card], seed=seed + index)


def render(camera, cards, *, blur_px=0.8, noise=2.0, gamma=2.2, seed=0):
    """Return a grey picture. Later cards cover earlier ones, and a card's back is invisible."""
    light = np.full(camera.size_px[::-1], _FLOOR, np.float32)
    rays = _rays(camera.changed(placement=None))
    to_camera = Rotation.from_rotvec(camera.placement.rotation_rad).inv()
    for card in cards:
        centre = to_camera.apply(card.centre - camera.placement.position_m)
        right, top, normal = (to_camera * card.rotation).as_matrix().T
        if normal @ centre < 0:
            _draw(light, rays, card, centre, right, top)
    picture = 255 * cv2.GaussianBlur(light, (0, 0), blur_px) ** (1 / gamma)
    picture += noise * np.random.default_rng(seed).standard_normal(picture.shape, np.float32)
    return np.clip(picture.round(), 0, 255).astype(np.uint8)


def save_video(path, pictures, rate_hz):
    """Write Motion JPEG, as webcams do."""
    writer = None
    for picture in pictures:
        size = picture.shape[::-1]
        writer = writer or cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate_hz, size)
        writer.write(cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR))
    writer.release()


def _draw(light, rays, card, centre, right, top):
    rows, columns = card.cells.shape
    cell = card.width_m / columns
    corner = centre - right * cell * columns / 2 + top * cell * rows / 2
    to_camera = np.column_stack([right * cell, -top * cell, corner])
    outline = to_camera @ [[0, columns, columns, 0], [0, 0, rows, rows], [1, 1, 1, 1]]
    outline = outline[:2] / outline[2]
    inside = cv2.inRange(rays, outline.min(axis=1) - 0.01, outline.max(axis=1) + 0.01)
    left, upper, width, height = cv2.boundingRect(inside)
    if not width:
        return
    region = np.s_[upper : upper + height, left : left + width]
    fine = cv2.resize(rays[region], None, fx=_SAMPLES, fy=_SAMPLES, interpolation=cv2.INTER_LINEAR)
    # Enlarged, so that interpolation softens an edge over about one sample and no more.
    zoom = max(1, round(_SAMPLES * max(width, height) / max(rows, columns) / 1.5))
    texture = np.kron(np.where(card.cells, _WHITE, _BLACK), np.ones((zoom, zoom))).astype(np.float32)
    at = cv2.perspectiveTransform(fine, np.linalg.inv(to_camera)) * zoom - 0.5
    colour, cover = (
        cv2.resize(cv2.remap(x, at, None, cv2.INTER_LINEAR), (width, height), interpolation=cv2.INTER_AREA)
        for x in (texture, np.ones_like(texture))
    )
    light[region] = colour + (1 - cover) * light[region]


@functools.cache
def _rays(lens):
    """Return each pixel's x / z and y / z, by inverting the Brown-Conrady distortion."""
    pixels = np.stack(np.meshgrid(*map(np.arange, lens.size_px)))
    bent_x, bent_y = ((pixels.T - lens.centre_px) / lens.focal_px).T.astype(np.float32)
    k1, k2, p1, p2, k3 = lens.distortion
    x, y = bent_x, bent_y
    for _ in range(15):
        r2 = x * x + y * y
        radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        x, y = (
            (bent_x - 2 * p1 * x * y - p2 * (r2 + 2 * x * x)) / radial,
            (bent_y - 2 * p2 * x * y - p1 * (r2 + 2 * y * y)) / radial,
        )
    return np.ascontiguousarray(np.dstack([x, y]))
