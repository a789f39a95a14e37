"""A simulated snake that keeps up with the wall clock by itself, as a real one does."""

import queue
import threading
from typing import Self, TypeVar

from undula.clock import Clock
from undula.device import Sample
from undula.sim.snake.body import SnakeBody

_IDLE_S = 0.005
_LONGEST_STRIDE_S = 0.05  # so that a thread that has fallen behind still notices that it should stop

Item = TypeVar("Item")


class RealTimeSnake:
    """Steps a body on a thread of its own. Any thread may call its methods, with times on the given clock."""

    def __init__(self, body: SnakeBody, clock: Clock) -> None:
        self.sensors = body.sensors
        self._body = body
        self._clock = clock
        self._targets: queue.SimpleQueue[tuple[float, int, float]] = queue.SimpleQueue()
        self._samples: queue.SimpleQueue[Sample] = queue.SimpleQueue()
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

    def set_target(self, time: float, joint: int, angle: float) -> None:
        self._targets.put((time, joint, angle))

    def read(self) -> list[Sample]:
        """Return the samples since the last call, or raise what ended the simulation."""
        samples = _drain(self._samples)
        if self._error is not None and not samples:
            raise self._error
        return samples

    def catch_up(self, timeout_s: float) -> None:
        """Wait until the physics has reached the present, which on a busy computer it may trail."""
        now = self._clock.now()
        with self._progress:
            self._progress.wait_for(lambda: self._reached >= now or self._error is not None, timeout_s)

    def _keep_up(self) -> None:
        try:
            while not self._closing.is_set():
                now = self._clock.now()
                goal = min(now, self._reached + _LONGEST_STRIDE_S)
                for time, joint, angle in _drain(self._targets):
                    self._body.set_target(time - self._start, joint, angle)
                for sensor, time, values in self._body.advance(goal - self._start):
                    self._samples.put(Sample(sensor, self._start + time, values))
                with self._progress:
                    self._reached = goal
                    self._progress.notify_all()
                if goal == now:
                    self._closing.wait(_IDLE_S)
        except Exception as error:  # handed to the reader, which ends the run
            self._error = error


def _drain(waiting: "queue.SimpleQueue[Item]") -> list[Item]:
    return [waiting.get() for _ in range(waiting.qsize())]
