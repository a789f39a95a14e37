"""The printed patterns. Sheets that people have printed must keep working, so none of this may change."""

import numpy as np

from undula.arrays import Floats
from undula.drivers.sensors.camera._opencv import Image, cv2

MARKERS = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
MARKER_CELLS = 6
"""Along a side: four bits, and the black border."""

BOARD_SQUARES = (7, 9)
BOARD_SQUARE_M = 0.025
_BOARD_CELLS_A_SQUARE = 9  # a marker of seven, and a white one each side
BOARD = cv2.aruco.CharucoBoard(
    BOARD_SQUARES,
    BOARD_SQUARE_M,
    BOARD_SQUARE_M * 7 / _BOARD_CELLS_A_SQUARE,
    cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_50),
)


def marker_cells(marker_id: int) -> Image:
    """Return a marker with one pixel for each cell, 0 for black and 255 for white."""
    return MARKERS.generateImageMarker(marker_id, MARKER_CELLS)


def board_cells() -> Image:
    """Return the calibration board in the same form."""
    finer = 10  # OpenCV rounds each marker's place to a pixel
    columns, rows = (finer * _BOARD_CELLS_A_SQUARE * count for count in BOARD_SQUARES)
    return BOARD.generateImage((columns, rows))[finer // 2 :: finer, finer // 2 :: finer]


def marker_corners(size_m: float) -> Floats:
    """Return a marker's corners about its centre, clockwise from top left. x is right, y up and z outward."""
    half = size_m / 2
    return np.array([[-half, half, 0], [half, half, 0], [half, -half, 0], [-half, -half, 0]])
