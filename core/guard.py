"""The limits that stand between every controller and every device."""

from collections.abc import Sequence

import numpy as np

from undula.arrays import Floats
from undula.device import CommandChannel
from undula.errors import Fault


class Guard:
    """Refuses commands that are not finite, and limits the others in range and slew.

    The slew limit starts from the rest pose, and is per tick, not per second: after a stall or a dropped
    tick the robot catches up at its usual pace and does not jump.
    """

    def __init__(self, channels: Sequence[CommandChannel], period_s: float) -> None:
        self._names = [channel.name for channel in channels]
        self._low = np.array([channel.low for channel in channels])
        self._high = np.array([channel.high for channel in channels])
        self._max_step = np.array([channel.max_rate * period_s for channel in channels])
        self._previous = np.array([channel.rest for channel in channels])
        self.clipped = np.zeros(len(channels), dtype=np.int64)
        """For each channel, how many commands were out of range."""
        self.slowed = np.zeros(len(channels), dtype=np.int64)
        """For each channel, how many commands were too fast."""

    def limit(self, requested: Floats) -> Floats:
        """Return the nearest command that is safe to send."""
        if requested.shape != self._previous.shape:
            raise Fault(
                f"The controller gave an array of shape {requested.shape}, "
                f"but the device takes {len(self._names)} values."
            )
        if not np.isfinite(requested).all():
            channel = int(np.argmin(np.isfinite(requested)))
            raise Fault(
                f"The controller asked for {requested[channel]} on {self._names[channel]}. "
                "It must give finite numbers."
            )
        # minimum and maximum cost a third of np.clip on arrays this small.
        in_range = np.minimum(np.maximum(requested, self._low), self._high)
        slowest, fastest = self._previous - self._max_step, self._previous + self._max_step
        limited: Floats = np.minimum(np.maximum(in_range, slowest), fastest)
        self.clipped += in_range != requested
        self.slowed += limited != in_range
        self._previous = limited
        return limited
