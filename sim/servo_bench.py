"""One servo on a test bench: a level arm on its shaft, and a noisy angle sensor."""

import heapq
import itertools
import math

import numpy as np

from undula.arrays import Floats
from undula.descriptions.servo import Servo
from undula.device import Sample, SensorChannel

ANGLE = SensorChannel("angle", ("joint_0_rad",))
_LONGEST_STEP_S = 1e-3
_MAX_PHASE_PER_STEP = 0.1


class ServoBench:
    """A `SnakeBody` with only joint 0, so that it can stand behind the same wire, driver and emulator."""

    sensors: tuple[SensorChannel, ...] = (ANGLE,)

    def __init__(
        self,
        servo: Servo,
        load_inertia_kg_m2: float = 0.0,
        *,
        rate_hz: float = 500.0,
        noise_rad: float = math.radians(0.2),
        seed: int = 0,
    ) -> None:
        self._servo = servo
        self._inertia = servo.inertia_kg_m2 + load_inertia_kg_m2
        self._rate_hz, self._noise_rad, self._seed = rate_hz, noise_rad, seed
        damping = servo.back_emf + max(servo.derivative_gain, 0.0)
        fastest = max(math.sqrt(servo.gain_n_m_rad / self._inertia), damping / self._inertia / 4)
        self._step_s = max(min(_LONGEST_STEP_S, _MAX_PHASE_PER_STEP / fastest), _LONGEST_STEP_S / 100)
        self._order = itertools.count()  # of two targets for one instant, the later call wins
        self.reset()

    def reset(self) -> None:
        self._time = self._angle = self._speed = 0.0
        self._samples_taken = 0
        self._random = np.random.default_rng(self._seed)
        self.release()

    def release(self) -> None:
        self._arriving: list[tuple[float, int, float]] = []
        self._target: float | None = None

    def set_target(self, time: float, joint: int, angle: float) -> None:
        if joint == 0:
            heapq.heappush(self._arriving, (time + self._servo.delay_s, next(self._order), angle))

    def state(self) -> Floats:
        return np.array([self._angle, self._speed])

    def advance(self, time: float) -> list[Sample]:
        samples = []
        while (sample_time := self._samples_taken / self._rate_hz) <= time:
            while self._time < sample_time - 1e-12:
                while self._arriving and self._arriving[0][0] <= self._time + 1e-12:
                    self._target = heapq.heappop(self._arriving)[2]
                arrival = self._arriving[0][0] if self._arriving else math.inf
                self._step(min(self._step_s, sample_time - self._time, arrival - self._time))
            reading = self._random.normal(self._angle, self._noise_rad, 1)
            samples.append(Sample(ANGLE.name, sample_time, reading))
            self._samples_taken += 1
        return samples

    def _step(self, step: float) -> None:
        """Take one step of the midpoint method."""
        midway_speed = self._speed_after(step / 2, self._angle, self._speed)
        speed = self._speed_after(step, self._angle + step * self._speed / 2, midway_speed)
        self._angle += step * (self._speed + speed) / 2
        self._speed = speed
        self._time += step

    def _speed_after(self, step: float, angle: float, speed: float) -> float:
        """Return the speed a step from now, under the torque at this angle and speed."""
        servo, speeds = self._servo, np.array(speed)
        torque = 0.0
        if self._target is not None:
            torque = float(servo.motor_torque(servo.drive(np.array(self._target - angle), speeds), speeds))
        free = self._speed + step * torque / self._inertia
        return math.copysign(max(abs(free) - step * servo.dry_friction_n_m / self._inertia, 0.0), free)
