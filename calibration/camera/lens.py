"""A lens's focal length, centre and distortion, from views of the printed board."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from undula.drivers.sensors.camera._opencv import Image, cv2
from undula.drivers.sensors.camera.model import CameraModel
from undula.drivers.sensors.camera.patterns import BOARD
from undula.errors import InputError

MIN_VIEWS = 8
_MAX_VIEWS = 40
_MIN_CORNERS = 12
_LEAST_CHANGE = 0.02  # of the picture's width, for a view to count as another
_LEAST_TILT_RAD = np.radians(15)
_MAX_FOCAL_ERROR = 0.02
_MAX_RMS_ERROR = 0.002  # of the picture's width
_GRID = (8, 6)


class LensFit(NamedTuple):
    camera: CameraModel
    views: int
    coverage: float
    """The share of the picture that the board visited. Beyond it, the distortion is a guess."""
    focal_error: float
    """The focal length's standard error, as a share of it."""


class _View(NamedTuple):
    board_points: Image
    pixels: Image
    outline: Image
    """Where all the corners would be, hidden ones too."""


def fit_lens(images: Iterable[Image]) -> LensFit:
    """Fit a lens to grey pictures of the board, held at many places and tilts."""
    views, size = _find_views(images)
    views = _most_different(views, _LEAST_CHANGE * size[0])
    if len(views) < MIN_VIEWS:
        raise InputError(
            f"The board was found in {len(views)} different places, and it takes {MIN_VIEWS}. Show the board "
            "from `undula camera sheets`, close enough to fill a third of the picture, and move it slowly."
        )
    _, errors, _ = _fit(views, size)
    sharp = [view for view, error in zip(views, errors, strict=True) if error <= 3 * np.median(errors)]
    fit, _, tilt = _fit(sharp, size)
    if tilt < _LEAST_TILT_RAD or not fit.focal_error < _MAX_FOCAL_ERROR:
        raise _untilted()
    if (fit.camera.rms_error_px or 0) > _MAX_RMS_ERROR * size[0]:
        raise InputError(
            f"No lens fits these views: {fit.camera.rms_error_px:.1f} pixels of error are left. Keep the "
            "board flat, and turn off zoom, autofocus and stabilisation. A fisheye lens cannot be used."
        )
    return fit


def _find_views(images: Iterable[Image]) -> tuple[list[_View], tuple[int, int]]:
    detector = cv2.aruco.CharucoDetector(BOARD)
    every_corner = np.asarray(BOARD.getChessboardCorners()).reshape(-1, 3)
    views, sizes = [], set()
    for image in images:
        sizes.add((image.shape[1], image.shape[0]))
        if len(sizes) > 1:
            raise InputError("The pictures differ in size. Take them all with one camera and one setting.")
        pixels, ids, _, _ = detector.detectBoard(image)
        if ids is None or len(ids) < _MIN_CORNERS:
            continue
        points, pixels = every_corner[np.ravel(ids)], pixels.reshape(-1, 2)
        homography, _ = cv2.findHomography(points[:, :2], pixels)
        if homography is not None:
            outline = cv2.perspectiveTransform(every_corner[None, :, :2], homography)[0]
            views.append(_View(points, pixels, outline))
    return views, next(iter(sizes), (0, 0))


def _most_different(views: Sequence[_View], least_px: float) -> list[_View]:
    """Keep taking the view furthest from those taken, so that a board held still counts once."""
    outlines = np.array([view.outline for view in views])
    distances = np.full(len(views), np.inf)
    chosen: list[_View] = []
    while len(chosen) < _MAX_VIEWS and distances.max(initial=0) > least_px:
        chosen.append(views[int(distances.argmax())])
        distances = np.minimum(distances, np.linalg.norm(outlines - chosen[-1].outline, axis=2).mean(axis=1))
    return chosen


def _fit(views: Sequence[_View], size: tuple[int, int]) -> tuple[LensFit, Image, float]:
    """Return a fit, each view's error in pixels, and the largest angle between the board's tilts."""
    pixels = np.concatenate([view.pixels for view in views])
    cells, _, _ = np.histogram2d(pixels[:, 0], pixels[:, 1], _GRID, [(0, size[0]), (0, size[1])])
    coverage = float(np.mean(cells > 0))
    # The sixth-order term runs wild beyond the last corner seen.
    flags = 0 if cells[:: _GRID[0] - 1, :: _GRID[1] - 1].all() else cv2.CALIB_FIX_K3
    try:
        rms, matrix, distortion, rotations, _, deviations, _, errors = cv2.calibrateCameraExtended(
            [view.board_points for view in views],
            [view.pixels for view in views],
            size,
            np.eye(3),
            np.zeros(5),
            flags=flags,
        )
        k1, k2, p1, p2, k3 = distortion.ravel().tolist()
        camera = CameraModel(
            size_px=size,
            focal_px=(matrix[0, 0], matrix[1, 1]),
            centre_px=(matrix[0, 2], matrix[1, 2]),
            distortion=(k1, k2, p1, p2, k3),
            rms_error_px=rms,
        )
    except (cv2.error, ValueError) as error:  # nothing bounded the lens
        raise _untilted() from error
    normals = np.array([cv2.Rodrigues(rotation)[0][:, 2] for rotation in rotations])
    tilt = float(np.arccos(np.clip((normals @ normals.T).min(), -1, 1)))
    focal_error = float(np.ravel(deviations)[0] / matrix[0, 0])
    return LensFit(camera, len(views), coverage, focal_error), np.ravel(errors), tilt


def _untilted() -> InputError:
    return InputError(
        "These views do not fix the focal length. Tilt the board by about 30 degrees, in every direction."
    )
