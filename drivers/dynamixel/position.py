"""Dynamixels as position servos."""

import math
from collections.abc import Iterator

import numpy as np

from undula.arrays import Floats
from undula.descriptions.dynamixel import COUNTS_PER_TURN
from undula.device import DeviceSpec, Sample, SensorChannel
from undula.drivers.dynamixel import registers
from undula.drivers.dynamixel.driver import DynamixelDriver
from undula.drivers.dynamixel.readback import Row

JOINTS = "joints"
_APPROACH_DEG_S = 60.0


class Dynamixel(DynamixelDriver):
    """Takes angles, and gives each joint's measured angle and each servo's health."""

    def _describe(self) -> DeviceSpec:
        health, limits = self._health()
        angles = SensorChannel(JOINTS, tuple(f"{channel.name}_rad" for channel in self.wire.channels))
        warning = [
            self.summary(),
            f"Each joint in turn stiffens where it is. Then all move slowly to {self.wire.rest_pose}. "
            "Stand clear.",
            "After a stop the servos hold their pose.",
        ]
        return DeviceSpec(
            self.wire.channels, (angles, health), self.wire.frame_time_s, "\n".join(warning), limits
        )

    def _problems(self) -> Iterator[tuple[int, str]]:
        yield from super()._problems()
        lows, highs = self._get(registers.MIN_POSITION), self._get(registers.MAX_POSITION)
        for joint, offset in enumerate(self._get(registers.HOMING_OFFSET)):
            if offset:
                yield joint, f"has a Homing Offset of {offset}. Set it to 0, and use the rig's centre_count."
            lowest, highest = self.wire.lowest_counts[joint], self.wire.highest_counts[joint]
            if lowest < lows[joint] or highest > highs[joint]:
                conflict = (
                    f"takes goals from {lows[joint]} to {highs[joint]}, and the rig's run from {lowest}"
                )
                yield (
                    joint,
                    f"{conflict} to {highest}. Narrow the rig's limits, or widen its Position Limits.",
                )

    def _enable(self) -> None:
        """Engage one joint at a time, since many servos starting at once brown out the supply."""
        self._prepare(registers.POSITION_MODE)
        holding, start = self._get(registers.TORQUE_ENABLE), np.zeros(len(self.wire.joints))
        for joint in range(len(start)):
            # A limp servo counts whole turns, and forgets them as its torque comes on.
            start[joint] = self._get(registers.PRESENT_POSITION, [joint])[0] % COUNTS_PER_TURN
            self._engage(joint, int(start[joint]))
            self._pause(0.0 if holding[joint] else self._engage_interval_s)
        rest = self.wire.encode(self.spec.rest)
        furthest_deg = np.degrees(np.abs(self.wire.decode(rest) - self.wire.decode(start))).max()
        frames = max(1, math.ceil(furthest_deg / _APPROACH_DEG_S / self.wire.frame_time_s))
        for counts in np.linspace(start, rest, frames + 1)[1:]:
            self._send_frame(registers.GOAL_POSITION, np.rint(counts).astype(np.int64))
            self.clock.sleep_until(self.clock.now() + self.wire.frame_time_s)

    def _write(self, command: Floats) -> Floats:
        counts = self.wire.encode(command)
        self._send_frame(registers.GOAL_POSITION, counts)
        return self.wire.decode(counts)

    def _samples(self, row: Row) -> Iterator[Sample]:
        # Of the counts a whole turn apart, the one nearest the middle of the joint's range.
        middles = (self.wire.lowest_counts + self.wire.highest_counts) / 2
        turns = np.rint((row.positions - middles) / COUNTS_PER_TURN)
        yield Sample(JOINTS, row.time_s, self.wire.decode(row.positions - turns * COUNTS_PER_TURN))
        yield from super()._samples(row)
