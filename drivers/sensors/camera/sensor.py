"""A webcam, or a video played at its own rate, as a rig's tracker."""

import time
from collections.abc import Iterator
from pathlib import Path

from undula.clock import Clock
from undula.device import SensorChannel
from undula.drivers.sensors.camera.model import Tracking
from undula.drivers.sensors.sensor import Reading, Sensor
from undula.errors import Fault, InputError

_MAX_LAG_S = 0.2


class CameraSensor(Sensor):
    """Gives a sample for every frame, with x, y and z for each marker, or NaN where one is hidden.

    The source is a video's `Path`, or a webcam's number or device name.
    """

    def __init__(
        self,
        channel: SensorChannel,
        clock: Clock,
        source: Path | int | str,
        tracking: Tracking,
        delay_s: float = 0.0,
    ) -> None:
        if len(channel.columns) != 3 * len(tracking.marker_ids):
            names = ", ".join(column[:-4] or "the snake" for column in channel.columns[::3])
            raise InputError(
                f"marker_ids lists {len(tracking.marker_ids)}. Give one number for each of: {names}."
            )
        super().__init__(channel, clock, delay_s)
        self._source = source
        self._tracking = tracking

    def silence(self) -> str:
        return "Check that the camera shows a picture in another program, and then close that program."

    def _open(self) -> None:
        # Imported here, so that reading a rig needs no OpenCV.
        from undula.drivers.sensors.camera.frames import Video, Webcam
        from undula.drivers.sensors.camera.locating import MarkerLocator

        self._locator = MarkerLocator(self._tracking)
        source, size = self._source, self._tracking.calibration.size_px
        self._frames = Video(source) if isinstance(source, Path) else Webcam(source, size)
        self._played_from_s: float | None = None

    def _poll(self) -> Iterator[Reading]:
        frame = self._frames.read()
        if frame is None:
            raise Fault(f"The video {self._source} has ended. Use a longer one, or a shorter run.")
        if not isinstance(self._source, Path) or self._wait_for(frame.time_s):
            yield Reading(self._locator.locate(frame.image).ravel(), frame.time_s)

    def _wait_for(self, frame_s: float) -> bool:
        """Wait until a video's frame is due. Like a webcam, drop it if this computer has fallen behind."""
        now = time.perf_counter()  # not the rig's clock, which only the runner may wait on
        if self._played_from_s is None:
            self._played_from_s = now - frame_s
        early = self._played_from_s + frame_s - now
        return early > -_MAX_LAG_S and not self._closing.wait(max(early, 0.0))

    def _close(self) -> None:
        self._frames.close()
