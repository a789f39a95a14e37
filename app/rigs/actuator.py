"""A snake rig's `[actuator]`: the board or simulator that takes its commands."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from undula.clock import Clock
from undula.descriptions.files import Description
from undula.descriptions.snake import Snake
from undula.device import Device
from undula.drivers.minissc import MiniSsc
from undula.wire import Baud, JointWiring, Wire

ActuatorKind = Literal["mujoco", "fast", "minissc"]


class SnakeActuator(Description):
    """What takes the commands. Every kind takes the same wiring, so changing `kind` alone simulates a rig."""

    kind: ActuatorKind = "mujoco"
    port: str | None = Field(default=None, min_length=1)
    baud: Baud = 9600
    engage_interval_s: float = Field(default=0.1, ge=0.01, le=10)
    joints: tuple[JointWiring, ...] = ()
    """From the head. By default joint j is at address j, and 0 to 254 spans ±85°."""

    @property
    def is_board(self) -> bool:
        return self.kind not in ("mujoco", "fast")

    def wire(self, snake: Snake) -> Wire:
        return Wire(snake, self.baud, self.joints, self.port)

    def simulated(self, kind: Literal["mujoco", "fast"]) -> "SnakeActuator":
        """Return a simulator that has this actuator's wiring and timing."""
        return self.changed(kind=kind)

    def driver(self, snake: Snake, clock: Clock, paths: Mapping[str | None, str] | None = None) -> Device:
        """Return a board's driver, not yet connected. `paths` replaces the wire's ports with others."""
        return MiniSsc(self.wire(snake), paths, engage_interval_s=self.engage_interval_s, clock=clock)
