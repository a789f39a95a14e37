"""The power samples of a simulator that moves in fixed steps, from its servos' drives and speeds."""

import numpy as np

from undula.arrays import Floats
from undula.descriptions.servo import Servo

SAMPLE_PERIOD_S = 1 / 80


class PowerAverager:
    """Turns steps into values of `undula.metrics.POWER`, each the mean over about `SAMPLE_PERIOD_S`.

    Driving and braking are told apart for each joint in each step, before anything is summed.
    """

    def __init__(self, servo: Servo, joints: int, step_s: float) -> None:
        self._servo, self._step_s = servo, step_s
        steps_per_sample = max(1, round(SAMPLE_PERIOD_S / step_s))
        self._drives = np.zeros((steps_per_sample, joints))
        self._speeds = np.zeros((steps_per_sample + 1, joints))  # row 0 is from before the period
        self.reset()

    def reset(self) -> None:
        """Start a sample period, with every joint still."""
        self._steps = 0
        self._speeds[0] = 0

    def at_rest(self) -> Floats:
        """Return the sample from before the first step, when the servos only idle."""
        return np.array([0.0, self._drives.shape[1] * self._servo.idle_power_w, 0.0])

    def add_step(self, drives: Floats, speeds: Floats) -> Floats | None:
        """Take each joint's `Servo.drive` during a step, and its speed in rad/s after it.

        Return a sample if this step ends a sample period. A servo without power has a drive of zero.
        """
        self._drives[self._steps] = drives
        self._steps += 1
        self._speeds[self._steps] = speeds
        if self._steps < len(self._drives):
            return None
        before, after = self._speeds[:-1], self._speeds[1:]
        shaft = self._servo.shaft_power(self._drives, after, (after - before) / self._step_s)
        powers = np.abs(shaft), self._servo.electrical_power(self._drives, after), np.maximum(-shaft, 0.0)
        self._steps = 0
        self._speeds[0] = speeds
        return np.array([power.sum() / len(self._drives) for power in powers])
