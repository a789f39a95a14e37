"""Finding markers' corners in a picture, to a fraction of a pixel."""

import functools
from collections.abc import Collection

import numpy as np

from undula.arrays import Floats
from undula.drivers.sensors.camera._opencv import Image, cv2
from undula.drivers.sensors.camera.model import CameraModel
from undula.drivers.sensors.camera.patterns import MARKER_CELLS, MARKERS, marker_cells
from undula.errors import InputError

_CELL_PX = (6, 48)  # the least and the most, in a template
_LEAST_CORRELATION = 0.85
_USUAL_BLUR_PX = 1.0
_USUAL_GAMMA = 2.2


class MarkerFinder:
    """Finds markers in one camera's pictures."""

    def __init__(self, camera: CameraModel) -> None:
        self._camera = camera
        self._distortion = np.array(camera.distortion)
        parameters = cv2.aruco.DetectorParameters()
        parameters.adaptiveThreshWinSizeMin = 7  # two passes in place of three: the finest finds only noise
        parameters.adaptiveThreshWinSizeStep = 16
        parameters.perspectiveRemovePixelPerCell = 8
        parameters.perspectiveRemoveIgnoredMarginPerCell = 0.25  # a small marker's cells blur into each other
        self._detector = cv2.aruco.ArucoDetector(MARKERS, parameters)

    def find(self, image: Image, wanted: Collection[int]) -> dict[int, Floats]:
        """Return each visible marker's corners, as x / z and y / z in the camera's axes.

        A marker that appears twice is left out, since either could be the spare.
        """
        self._check_size(image)
        outlines, ids, _ = self._detector.detectMarkers(image)
        seen = [] if ids is None else [int(marker_id) for marker_id in np.ravel(ids)]
        found = {}
        for marker_id, outline in zip(seen, outlines, strict=True):
            if marker_id in wanted and seen.count(marker_id) == 1:
                corners = self._refined(image, marker_id, self._undistorted(outline))
                if corners is not None:
                    found[marker_id] = corners
        return found

    def _check_size(self, image: Image) -> None:
        width, height = self._camera.size_px
        if image.shape != (height, width):
            raise InputError(
                f"The picture is {image.shape[1]} x {image.shape[0]} pixels, and the camera was calibrated "
                f"at {width} x {height}. Record at that size, or calibrate at this one."
            )

    def _undistorted(self, pixels: Image) -> Floats:
        # OpenCV's default of five iterations leaves whole pixels of error in a wide lens's corners.
        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-4)
        points = pixels.astype(np.float64).reshape(-1, 1, 2)
        rays = cv2.undistortPoints(points, self._camera.matrix, self._distortion, criteria=criteria)
        return np.asarray(rays, dtype=np.float64).reshape(-1, 2)

    def _refined(self, image: Image, marker_id: int, rays: Floats) -> Floats | None:
        """Cut a marker out, free of distortion, and find its corners more finely there."""
        focal = self._camera.focal_px[0]
        extent = focal * np.ptp(rays, axis=0)
        if not extent.max() < 2 * max(image.shape):  # beyond where the lens's model holds
            return None
        reach = extent.max() / 4 + 3
        low = focal * rays.min(axis=0) - reach
        width, height = (extent + 2 * reach).astype(int).tolist()
        pinhole = np.array([[focal, 0, -low[0]], [0, focal, -low[1]], [0, 0, 1]])
        across, down = cv2.initUndistortRectifyMap(
            self._camera.matrix, self._distortion, np.eye(3), pinhole, (width, height), cv2.CV_32FC1
        )
        patch = cv2.remap(image, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        corners = _fitted(patch, marker_id, (focal * rays - low).astype(np.float32))
        return None if corners is None else np.asarray((corners + low) / focal)


def _fitted(patch: Image, marker_id: int, corners: Image) -> Image | None:
    """Fit the whole pattern to a picture, or return None if it fits badly, as when partly covered.

    Blur eats into black, so that outer corners alone make a marker look smaller and further away than it is.
    """
    # About as fine as the picture, since the fit looks only at the template's own pixels.
    seen_cell_px = cv2.arcLength(corners, closed=True) / 4 / MARKER_CELLS
    cell_px = int(np.clip(2 * round(seen_cell_px / 2), *_CELL_PX))
    template, outline = _template(marker_id, cell_px)
    template = cv2.GaussianBlur(template, (0, 0), _USUAL_BLUR_PX * cell_px / seen_cell_px)
    light = (patch.astype(np.float32) / 255) ** np.float32(_USUAL_GAMMA)  # a lens blurs light, not its code
    start = cv2.getPerspectiveTransform(outline, corners).astype(np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-5)
    try:
        correlation, warp = cv2.findTransformECC(
            template, light, start, cv2.MOTION_HOMOGRAPHY, criteria, np.ones_like(patch), 3
        )
    except cv2.error:  # how it reports that the fit diverged
        return None
    fitted: Image = cv2.perspectiveTransform(outline[None], warp)[0]
    return fitted if correlation >= _LEAST_CORRELATION else None


@functools.lru_cache(maxsize=128)
def _template(marker_id: int, cell_px: int) -> tuple[Image, Image]:
    """Return a marker with half of its white margin, and its corners there."""
    pattern = np.kron(marker_cells(marker_id) / 255, np.ones((cell_px, cell_px)))
    margin = cell_px // 2
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * len(pattern) + margin - 0.5
    return np.pad(pattern, margin, constant_values=1).astype(np.float32), corners.astype(np.float32)
