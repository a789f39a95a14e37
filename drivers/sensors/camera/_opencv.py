"""OpenCV, which is an extra."""

import os
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import NDArray

from undula.errors import import_extra

__all__ = ["Image", "cv2"]

Image: TypeAlias = NDArray[Any]

if TYPE_CHECKING:
    import cv2
else:
    # OpenCV and FFmpeg would print their own complaints about a file, ahead of ours.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "FATAL")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2 = import_extra("cv2", "camera", "The camera")
