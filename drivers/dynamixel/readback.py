"""What the servos report, gathered into rows without ever waiting for one."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from undula.arrays import Floats
from undula.clock import Clock
from undula.drivers.dynamixel import registers
from undula.drivers.dynamixel.bus import Bus, Status

_PATIENCE_S = 0.1
_TORQUE_CHECK_FRAMES = 20
_LEAST_STEP_S = 2e-6  # what a run's log can still tell apart


class Row(NamedTuple):
    """Each servo's registers as they were read, and NaN for one that did not answer."""

    time_s: float
    """When they were asked for."""
    efforts: Floats
    velocities: Floats
    positions: Floats
    voltages: Floats
    temperatures: Floats
    errors: Floats


class Readback:
    """Asks for every servo's state once a frame. The replies' sizes tell them apart, however late they are.

    `joints` gives the joint of each ID on each bus.
    """

    def __init__(self, joints: Mapping[Bus, Mapping[int, int]], clock: Clock) -> None:
        self.limp: set[int] = set()
        """The joints that have reported their torque off, with no hardware error to explain it."""
        self._joints = joints
        self._clock = clock
        self._order = {bus: list(servos) for bus, servos in joints.items()}
        self._errors = np.zeros(sum(map(len, joints.values())))
        self._values = np.full((len(self._errors), 5), np.nan)
        self._rows: list[Row] = []
        self._frames = 0
        self._last_asked = registers.STATE
        self._asked_at = self._row_time = self._last_time = clock.now()
        self._waiting_since: float | None = None

    def ask(self, check_torque: bool = False) -> None:
        """Ask for the state. Now and then, ask for the cause of an alert or for the torque in its place."""
        self.collect()
        self._frames += 1
        if np.isnan(self._errors).any() and self._last_asked is registers.STATE:
            self._last_asked = registers.HARDWARE_ERROR
        elif check_torque and self._frames % _TORQUE_CHECK_FRAMES == 0:
            self._last_asked = registers.TORQUE_AND_LED
        else:
            self._last_asked = registers.STATE
            self._asked_at = self._clock.now()
            self._waiting_since = self._waiting_since or self._asked_at
        for bus, order in self._order.items():
            bus.ask(self._last_asked, order)

    def collect(self) -> None:
        """Take in the replies that have come."""
        now = self._clock.now()
        for bus, joints in self._joints.items():
            for reply in bus.replies():
                if reply.servo in joints and not reply.error:
                    self._take(joints[reply.servo], reply)
        due = max(bus.idle_at - bus.sent_at for bus in self._joints) + _PATIENCE_S
        if self._waiting_since is not None and now > self._waiting_since + due:
            self._close_row()

    def rows(self) -> list[Row]:
        """Return the rows since the last call."""
        rows, self._rows = self._rows, []
        return rows

    def _take(self, joint: int, reply: Status) -> None:
        if not reply.alert:
            self._errors[joint] = 0
        elif len(reply.data) == registers.HARDWARE_ERROR.size:
            self._errors[joint] = reply.data[0]
        elif self._errors[joint] == 0:
            self._errors[joint] = np.nan  # until it has said which
        if len(reply.data) == registers.TORQUE_AND_LED.size and not reply.data[0] and not reply.alert:
            self.limp.add(joint)
        if len(reply.data) == registers.STATE.size:
            if not np.isnan(self._values[joint, 0]):  # the next frame's replies have begun
                self._close_row()
            if np.isnan(self._values).all():
                self._row_time = self._waiting_since = self._asked_at
            self._values[joint] = registers.STATE_LAYOUT.unpack(reply.data)
            if not np.isnan(self._values).any():
                self._close_row()

    def _close_row(self) -> None:
        silent = np.isnan(self._values[:, 0])
        time = self._asked_at if silent.all() else self._row_time
        self._last_time = max(time, self._last_time + _LEAST_STEP_S)
        efforts, velocities, positions, voltages, temperatures = self._values.T
        self._rows.append(
            Row(self._last_time, efforts, velocities, positions, voltages, temperatures, self._errors.copy())
        )
        self._values, self._waiting_since = np.full_like(self._values, np.nan), None
        # Each servo waits for the one before it, so a silent one would silence the rest unless it goes last.
        for bus, order in self._order.items():
            if missing := [servo for servo in order if silent[self._joints[bus][servo]]]:
                order.remove(missing[0])
                order.append(missing[0])
