"""From markers in a picture to positions in the floor's frame, or in an arm's base frame."""

import math

import numpy as np

from undula.arrays import Floats
from undula.drivers.sensors.camera._opencv import Image, cv2
from undula.drivers.sensors.camera.detection import MarkerFinder
from undula.drivers.sensors.camera.model import Tracking
from undula.drivers.sensors.camera.patterns import marker_corners


class MarkerLocator:
    """Gives the centres of the markers that a camera follows."""

    def __init__(self, tracking: Tracking) -> None:
        placement = tracking.calibration.placement
        assert placement is not None  # a `Tracking` has checked
        self._tracking = tracking
        self._position = np.array(placement.position_m)
        self._rotation = np.asarray(cv2.Rodrigues(np.array(placement.rotation_rad))[0], np.float64)
        self._finder = MarkerFinder(tracking.calibration)

    def locate(self, image: Image) -> Floats:
        """Return a row of x, y and z for each marker, in m. A hidden one is NaN."""
        ids = self._tracking.marker_ids
        found = self._finder.find(image, ids)
        return np.array([self._centre(found[id_]) if id_ in found else [math.nan] * 3 for id_ in ids])

    def _centre(self, corners: Floats) -> Floats:
        ray = self._rotation @ _centre_ray(corners)
        if self._tracking.marker_size_m is not None:
            depth = marker_pose(corners, self._tracking.marker_size_m)[1][2]
        else:
            depth = (self._tracking.marker_height_m - self._position[2]) / ray[2] if ray[2] else math.nan
        centre: Floats = self._position + ray * (depth if depth > 0 else math.nan)
        return centre


def _centre_ray(corners: Floats) -> Floats:
    """Return (x / z, y / z, 1) where a marker's diagonals cross, which is its centre in any perspective."""
    points = np.column_stack([corners, np.ones(4)])
    crossing = np.cross(np.cross(points[0], points[2]), np.cross(points[1], points[3]))
    return np.asarray(crossing / crossing[2])


def marker_pose(corners: Floats, size_m: float) -> tuple[Floats, Floats]:
    """Return a marker's rotation vector and its centre, in the camera's axes."""
    square, pinhole, undistorted = marker_corners(size_m), np.eye(3), np.zeros(5)
    _, rotation, centre = cv2.solvePnP(square, corners, pinhole, undistorted, flags=cv2.SOLVEPNP_SQPNP)
    return np.ravel(rotation).astype(np.float64), np.ravel(centre).astype(np.float64)
