"""Emulated boards wired to a simulated snake, alone or with the real driver in front."""

import functools
from contextlib import ExitStack
from typing import Self

from undula.arrays import Floats
from undula.clock import Clock, MonotonicClock
from undula.device import Device, DeviceSpec, Sample
from undula.drivers.emulators.minissc import MiniSscBoard
from undula.drivers.emulators.terminal import EmulatedLine
from undula.drivers.minissc import MiniSsc
from undula.sim.snake.body import SnakeBody
from undula.sim.snake.real_time import RealTimeSnake
from undula.wire import Wire

_CATCH_UP_S = 0.4


class EmulatedSnake:
    """A snake that lives in real time behind one pseudo-terminal for each of its wire's ports."""

    def __init__(self, body: SnakeBody, wire: Wire, clock: Clock) -> None:
        self.physics = RealTimeSnake(body, clock)
        self.boards: dict[str | None, MiniSscBoard] = {}
        self.lines: dict[str | None, EmulatedLine] = {}
        self._wire = wire
        for port, joints in wire.ports.items():
            joint_at = {wire.joints[joint].address: joint for joint in joints}
            self.boards[port] = MiniSscBoard(functools.partial(self._move, joint_at))
            self.lines[port] = EmulatedLine(wire.baud, clock, self.boards[port].receive)

    def __enter__(self) -> Self:
        with ExitStack() as started:
            started.enter_context(self.physics)
            for line in self.lines.values():
                started.enter_context(line)
            self._running = started.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._running.close()

    @property
    def paths(self) -> dict[str | None, str]:
        """The device to open for each of the wire's ports."""
        return {port: line.path for port, line in self.lines.items()}

    def _move(self, joint_at: dict[int, int], time: float, address: int, count: int) -> None:
        if address in joint_at:  # an output with no servo on it moves nothing
            joint = joint_at[address]
            self.physics.set_target(time, joint, self._wire.decode_joint(joint, count))


class EmulatedRig(Device):
    """The unmodified serial driver, talking to an emulated snake.

    The board never replies, so the samples come straight from the simulation.
    """

    def __init__(self, body: SnakeBody, wire: Wire, engage_interval_s: float = 0.1) -> None:
        super().__init__(DeviceSpec(wire.channels, body.sensors, wire.frame_time_s), MonotonicClock())
        self.snake = EmulatedSnake(body, wire, self.clock)
        self._make_driver = functools.partial(
            MiniSsc, wire, engage_interval_s=engage_interval_s, clock=self.clock
        )

    def _connect(self) -> None:
        with ExitStack() as started:
            started.enter_context(self.snake)
            self._driver = started.enter_context(self._make_driver(self.snake.paths))
            self._running = started.pop_all()

    def _disconnect(self) -> None:
        self._running.close()

    def _enable(self) -> None:
        self._driver.enable()

    def _write(self, command: Floats) -> Floats:
        return self._driver.write(command)

    def _read(self) -> list[Sample]:
        return self.snake.physics.read()

    def _stop(self) -> None:
        self._driver.stop()
        self.snake.physics.catch_up(_CATCH_UP_S)

    def _release(self) -> bool:
        return self._driver.release()
