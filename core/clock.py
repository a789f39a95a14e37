"""Real and simulated time behind one interface, in seconds."""

import time
from typing import Protocol


class Clock(Protocol):
    """A time that never runs backward."""

    def now(self) -> float:
        """Return the time since an arbitrary start."""

    def sleep_until(self, deadline: float) -> None:
        """Return once `now()` has reached the deadline, and at once if it has passed."""


class MonotonicClock:
    """Wall time, for hardware and emulators."""

    def __init__(self) -> None:
        # perf_counter, since `monotonic` ticks only every 16 ms on Windows before Python 3.13.
        self._start = time.perf_counter()

    def now(self) -> float:
        return time.perf_counter() - self._start

    def sleep_until(self, deadline: float) -> None:
        while (remaining := deadline - self.now()) > 0:
            time.sleep(remaining)


class VirtualClock:
    """Time that passes only by sleeping, so that a simulation runs as fast as it can."""

    def __init__(self) -> None:
        self._now = 0.0

    def now(self) -> float:
        return self._now

    def sleep_until(self, deadline: float) -> None:
        self._now = max(self._now, deadline)
