"""The Mini SSC II servo board. This driver has been tested against an emulator only.

A command is the three bytes `255, address, count`. The board never replies, and holds the last count for as
long as it has power.
"""

from collections.abc import Mapping, Sequence

from undula.arrays import Floats, Ints
from undula.device import DeviceSpec
from undula.drivers.board import BoardDriver

SYNC = 255
_HIGHEST_STOCK_ADDRESS = 15


class MiniSsc(BoardDriver):
    """Hobby servos on Mini SSC II boards. It has no sensors."""

    can_release = False

    def diagnose(self) -> list[str]:
        paths = " and ".join(self._paths.values())
        return [
            f"{paths} opened. A Mini SSC II never replies, so only a moving servo shows that one is there.",
            "It has no watchdog, and cannot release its servos.",
            *self._jumpers(),
        ]

    def _describe(self) -> DeviceSpec:
        warning = [
            self.summary(),
            f"The pose is unknown, so each joint in turn first jumps to {self.wire.rest_pose} at full speed. "
            "Stand clear.",
            "The board holds its last pose after a stop: only its power switch lets the servos go.",
            *self._jumpers(),
        ]
        return DeviceSpec(self.wire.channels, (), self.wire.frame_time_s, "\n".join(warning))

    def _enable(self) -> None:
        """Engage one joint at a time, since many servos starting at once brown out the supply."""
        counts = self.wire.encode(self.spec.rest)
        for port, joints in self.wire.ports.items():
            for joint in joints:
                self._send({port: [joint]}, counts)
                self.clock.sleep_until(self._wire_idle_at + self._engage_interval_s)

    def _write(self, command: Floats) -> Floats:
        counts = self.wire.encode(command)
        self._send(self.wire.ports, counts)
        return self.wire.decode(counts)

    def _release(self) -> bool:
        return False

    def _send(self, joints_by_port: Mapping[str | None, Sequence[int]], counts: Ints) -> None:
        def command(joint: int) -> bytes:
            return bytes((SYNC, self.wire.joints[joint].address, int(counts[joint])))

        self._queue({port: b"".join(map(command, joints)) for port, joints in joints_by_port.items()})

    def _jumpers(self) -> list[str]:
        lines, joints = [], self.wire.joints
        if self.wire.baud == 9600:
            lines.append("9600 baud needs the baud jumper.")
        if any(joint.scale_deg_per_count > 0.5 for joint in joints):
            lines.append("This rig's scale, of more than 0.5 degrees a count, needs the range jumper.")
        if any(joint.address > _HIGHEST_STOCK_ADDRESS for joint in joints):
            lines.append(
                "Stock boards ignore addresses above 15: use factory-programmed ones, or a second port."
            )
        return lines
