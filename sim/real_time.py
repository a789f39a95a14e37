"""A simulated robot that keeps up with the wall clock by itself, as a real one does."""

import queue
import threading
from collections.abc import Callable
from typing import Protocol, Self

from undula.clock import Clock
from undula.device import Sample, SensorChannel

_IDLE_S = 0.005
_LONGEST_STRIDE_S = 0.05  # so that a thread that has fallen behind still notices that it should stop


class ServoDriven(Protocol):
    """Physics that servos move: a snake, an arm's winches or one servo. It starts at time 0, unpowered."""

    sensors: tuple[SensorChannel, ...]

    def set_target(self, time: float, joint: int, angle: float) -> None:
        """Give a servo a new target in rad, and power it, from a time on. Targets may come in any order."""

    def release(self) -> None:
        """Take the power off every servo, and forget targets that have not arrived."""

    def advance(self, time: float) -> list[Sample]:
        """Take the whole steps that end by this time, and return their samples."""

    def reset(self) -> None:
        """Go back to time 0."""


class RealTimePhysics:
    """Steps a body on a thread of its own, on which `on_sample` gets each sample.

    Any thread may call its methods. Times are on the given clock.
    """

    def __init__(self, body: ServoDriven, clock: Clock, on_sample: Callable[[Sample], None]) -> None:
        self._body = body
        self._clock = clock
        self._on_sample = on_sample
        self._calls: queue.SimpleQueue[Callable[[ServoDriven], None]] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._progress = threading.Condition()
        self._error: Exception | None = None

    def __enter__(self) -> Self:
        self._body.reset()
        self._start = self._reached = self._clock.now()
        self._closing.clear()
        self._stepper = threading.Thread(target=self._keep_up, name="undula-physics", daemon=True)
        self._stepper.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._stepper.join()

    def call(self, action: Callable[[ServoDriven], None]) -> None:
        """Have the stepping thread do something to the body, in the order of these calls."""
        self._calls.put(action)

    def set_target(self, time: float, joint: int, angle: float) -> None:
        self.call(lambda body: body.set_target(time - self._start, joint, angle))

    def restart(self) -> None:
        """Go back to the starting pose, unpowered, while time goes on."""

        def start_again(body: ServoDriven) -> None:
            body.reset()
            self._start = self._reached

        self.call(start_again)

    def raise_if_failed(self) -> None:
        """Raise what ended the simulation, once."""
        error, self._error = self._error, None
        if error is not None:
            raise error

    def catch_up(self, timeout_s: float) -> None:
        """Wait until the physics has reached the present, which on a busy computer it may trail."""
        now = self._clock.now()
        with self._progress:
            self._progress.wait_for(lambda: self._reached >= now or self._closing.is_set(), timeout_s)

    def _keep_up(self) -> None:
        try:
            while not self._closing.is_set():
                now = self._clock.now()
                goal = min(now, self._reached + _LONGEST_STRIDE_S)
                for _ in range(self._calls.qsize()):
                    self._calls.get()(self._body)
                for sensor, time, values in self._body.advance(goal - self._start):
                    self._on_sample(Sample(sensor, self._start + time, values))
                with self._progress:
                    self._reached = goal
                    self._progress.notify_all()
                if goal == now:
                    self._closing.wait(_IDLE_S)
        except Exception as error:  # handed to the control thread, which ends the run
            self._error = error
            self._closing.set()
