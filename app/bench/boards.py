"""A snake's emulated servo boards, wired to its simulated joints."""

import functools

from undula.app.bench.instruments import Cables
from undula.app.rigs.actuator import SnakeActuator
from undula.descriptions.snake import Snake
from undula.drivers.emulators.minissc import MiniSscBoard
from undula.drivers.emulators.terminal import EmulatedLine
from undula.sim.snake.real_time import RealTimeSnake


class EmulatedBoards:
    """The boards on each of a wire's ports, each port behind a line of its own."""

    def __init__(self, actuator: SnakeActuator, snake: Snake, physics: RealTimeSnake, cables: Cables) -> None:
        self.boards: dict[str | None, MiniSscBoard] = {}
        self.lines: dict[str | None, EmulatedLine] = {}
        self._physics = physics
        self._wire = wire = actuator.wire(snake)
        for port, joints in wire.ports.items():
            joint_at = {wire.joints[joint].address: joint for joint in joints}
            self.boards[port] = MiniSscBoard(functools.partial(self._move, joint_at))
            self.lines[port] = cables.line("board", wire.baud, self.boards[port].receive)

    @property
    def paths(self) -> dict[str | None, str]:
        """The device to open for each of the wire's ports."""
        return {port: line.path for port, line in self.lines.items()}

    def _move(self, joint_at: dict[int, int], time: float, address: int, count: int) -> None:
        if address in joint_at:  # an output with no servo on it moves nothing
            joint = joint_at[address]
            self._physics.set_target(time, joint, self._wire.decode_joint(joint, count))
