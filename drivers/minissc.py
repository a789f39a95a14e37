"""The Mini SSC II servo board. This driver has been tested against an emulator only.

A command is the three bytes `255, address, count`. The board never replies, and holds the last count for as
long as it has power.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack

import numpy as np

from undula.arrays import Floats, Ints
from undula.clock import Clock, MonotonicClock
from undula.device import Device, DeviceSpec
from undula.drivers.serial_port import SerialPort
from undula.errors import InputError
from undula.wire import Wire

SYNC = 255
_HIGHEST_STOCK_ADDRESS = 15
_LONGEST_DRAIN_S = 0.4


class MiniSsc(Device):
    """A snake's servos on any number of boards and ports. It has no sensors.

    `paths` maps the wire's ports to the devices to open, where those differ.
    """

    def __init__(
        self,
        wire: Wire,
        paths: Mapping[str | None, str] | None = None,
        *,
        engage_interval_s: float = 0.1,
        clock: Clock | None = None,
    ) -> None:
        self._paths = {port: (paths or {}).get(port) or _required(port) for port in wire.ports}
        spec = DeviceSpec(wire.channels, (), wire.frame_time_s, _arming_warning(wire, self._paths))
        super().__init__(spec, clock or MonotonicClock())
        self._wire = wire
        self._engage_interval_s = engage_interval_s
        self._ports: dict[str | None, SerialPort] = {}
        self._open_ports = ExitStack()
        self._wire_idle_at = self.clock.now()

    def _connect(self) -> None:
        with ExitStack() as opened:
            for port, path in self._paths.items():
                self._ports[port] = SerialPort(path, self._wire.baud)
                opened.callback(self._ports[port].close)
            self._open_ports = opened.pop_all()

    def _disconnect(self) -> None:
        try:  # some systems drop what a closed port has not yet sent
            self.clock.sleep_until(min(self._wire_idle_at, self.clock.now() + _LONGEST_DRAIN_S))
        finally:
            self._open_ports.close()

    def _enable(self) -> None:
        """Engage one joint at a time, since many servos starting at once brown out the supply."""
        counts = self._wire.encode(np.array([channel.rest for channel in self.spec.commands]))
        for port, joints in self._wire.ports.items():
            for joint in joints:
                self._send({port: [joint]}, counts)
                self.clock.sleep_until(self._wire_idle_at + self._engage_interval_s)

    def _write(self, command: Floats) -> Floats:
        counts = self._wire.encode(command)
        self._send(self._wire.ports, counts)
        return self._wire.decode(counts)

    def _release(self) -> bool:
        return False

    def _send(self, joints_by_port: Mapping[str | None, Sequence[int]], counts: Ints) -> None:
        """Queue a frame once the one before it is down to its last command.

        The system would take any number of frames and send them ever later, so this paces by wire time. It
        does not wait for an idle wire, since at full rate each sleep's overshoot would then add up.
        """
        wire = self._wire
        unsent = max(port.unsent_bytes() for port in self._ports.values())
        if unsent:  # an adapter that runs slower than its nominal rate
            self._wire_idle_at = max(self._wire_idle_at, self.clock.now() + (unsent - 1) * wire.byte_time_s)
        self.clock.sleep_until(self._wire_idle_at - wire.command_time_s)
        start = max(self._wire_idle_at, self.clock.now())
        for port, joints in joints_by_port.items():
            commands = [(SYNC, wire.joints[joint].address, int(counts[joint])) for joint in joints]
            self._ports[port].write(b"".join(map(bytes, commands)))
        self._wire_idle_at = start + wire.command_time_s * max(map(len, joints_by_port.values()))


def _required(port: str | None) -> str:
    if port is None:
        raise InputError(
            "This rig needs a serial port. Give --port, or `port` in the rig's [actuator]. "
            "`undula ports` lists the ports."
        )
    return port


def _arming_warning(wire: Wire, paths: Mapping[str | None, str]) -> str:
    lines = [
        f"This drives {len(wire.joints)} servos on {' and '.join(paths.values())} at {wire.baud} baud.",
        "The pose is unknown, so each joint in turn first jumps to straight at full speed. Stand clear.",
        "The board holds its last pose after a stop: only its power switch lets the servos go.",
    ]
    if wire.baud == 9600:
        lines.append("9600 baud needs the baud jumper.")
    if any(joint.scale_deg_per_count > 0.5 for joint in wire.joints):
        lines.append("This rig's scale, of more than 0.5 degrees a count, needs the range jumper.")
    if any(joint.address > _HIGHEST_STOCK_ADDRESS for joint in wire.joints):
        lines.append("Stock boards ignore addresses above 15: use factory-programmed ones, or a second port.")
    return "\n".join(lines)
