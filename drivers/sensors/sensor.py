"""What every sensor shares: its thread, its queue of samples and its timestamps."""

import math
import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from undula.clock import Clock
from undula.device import Sample, SensorChannel

_JOIN_S = 0.3  # a sensor that has hung must not hold up the end of a run
_MAX_DRIFT = 0.005  # of a sensor's clock from ours: an Arduino's ceramic resonator is good to 0.5%
_RESTART_S = 1.0
_LEAST_STEP_S = 2e-6  # what a run's log can still tell apart


class Reading(NamedTuple):
    """One value for each column, NaN where the sensor missed it, and its own clock's time if it has one."""

    values: ArrayLike
    source_time_s: float | None = None


class Sensor(ABC):
    """One stream of samples, which a thread collects for as long as the context lasts.

    A sample's time is when it was measured, on the rig's clock. A second stream, named with `_arrival`, says
    how long after that it arrived. `delay_s` is the least time from a measurement to its arrival.
    """

    def __init__(self, channel: SensorChannel, clock: Clock, delay_s: float = 0.0) -> None:
        self.channels = (channel, SensorChannel(f"{channel.name}_arrival", ("after_s",)))
        self.clock = clock
        self.failure: Exception | None = None
        """What ended the thread, if anything did."""
        self._delay_s = delay_s
        self._samples: queue.SimpleQueue[tuple[Sample, Sample]] = queue.SimpleQueue()
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        self._open()
        self.failure, self._closing = None, threading.Event()
        self._thread = threading.Thread(
            target=self._collect, args=(self._closing,), name=f"undula-{self.channels[0].name}", daemon=True
        )
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._thread.join(_JOIN_S)

    @property
    def has_samples(self) -> bool:
        return not self._samples.empty()

    def read(self) -> list[Sample]:
        """Return every sample since the last call, without waiting."""
        return [sample for _ in range(self._samples.qsize()) for sample in self._samples.get()]

    def silence(self) -> str:
        """Say what to check if no sample has come."""
        return "Check that it is switched on and connected."

    def _open(self) -> None:
        """Connect, or raise InputError and leave nothing open."""

    @abstractmethod
    def _poll(self) -> Iterable[Reading]:
        """Wait a tenth of a second or so for readings, and give each as it arrives. Raise Fault if lost."""

    def _close(self) -> None:
        """Undo `_open`. This runs on the sensor's thread, so never during `_poll`."""

    def _collect(self, closing: threading.Event) -> None:
        measured, arrivals = (channel.name for channel in self.channels)
        timebase = _Timebase(self._delay_s)
        try:
            try:
                while not closing.is_set():
                    for values, source_time in self._poll():
                        arrival = self.clock.now()
                        time = timebase.place(source_time, arrival)
                        sample = Sample(measured, time, np.array(values, dtype=np.float64))
                        self._samples.put((sample, Sample(arrivals, time, np.array([arrival - time]))))
            finally:
                self._close()
        except Exception as error:  # handed to the control thread, which stops the robot
            self.failure = error


class _Timebase:
    """Puts a sensor's own times on our clock. Arrivals vary in lateness, so the least late one counts."""

    def __init__(self, delay_s: float) -> None:
        self._delay_s = delay_s
        self._offset = math.inf
        self._last_source = self._last = -math.inf

    def place(self, source: float | None, arrival: float) -> float:
        time = arrival
        if source is not None:
            step = source - self._last_source
            if step < -_RESTART_S or step == math.inf:  # the sensor has started, or started again
                self._offset = arrival - source
            else:
                self._offset = min(self._offset + _MAX_DRIFT * max(step, 0.0), arrival - source)
            self._last_source, time = source, source + self._offset
        self._last = max(time - self._delay_s, self._last + _LEAST_STEP_S)
        return self._last
