"""A snake rig: a robot, and the board or simulator that moves it."""

from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import Field, model_validator

from undula.descriptions.files import Description, Stored, include, validate
from undula.descriptions.servo import Servo
from undula.descriptions.snake import Snake
from undula.descriptions.terrain import Terrain
from undula.device import Device
from undula.errors import InputError, suggestion
from undula.wire import Baud, JointWiring, Wire

ActuatorKind = Literal["mujoco", "fast", "emulator", "minissc"]


class SnakeActuator(Description):
    """What takes the commands. Every kind takes the same wiring, so changing `kind` alone simulates a rig."""

    kind: ActuatorKind = "mujoco"
    port: str | None = Field(default=None, min_length=1)
    baud: Baud = 9600
    engage_interval_s: float = Field(default=0.1, ge=0.01, le=10)
    joints: tuple[JointWiring, ...] = ()
    """From the head. By default joint j is at address j, and 0 to 254 spans ±85°."""


class SnakeRig(Stored):
    """Everything that a gait runs on."""

    rate_hz: float | None = Field(default=None, ge=1)
    """Commands a second. By default, as many as the wire carries."""
    robot: Snake = Snake()
    actuator: SnakeActuator = SnakeActuator()

    @classmethod
    def _with_other_files(cls, tables: dict[str, Any], path: Path) -> dict[str, Any]:
        tables = include(tables, "robot", Snake.load, path)
        if isinstance(tables.get("robot"), dict):
            tables["robot"] = include(tables["robot"], "servo", Servo.load, path)
        if "servo" in tables:  # short for the robot's servo
            servo = validate(Servo, include(tables, "servo", Servo.load, path)["servo"], f"{path}: servo")
            robot = validate(Snake, tables.get("robot", {}), f"{path}: robot")
            tables["robot"] = robot.changed(servo=servo)
            del tables["servo"]
        return tables

    @model_validator(mode="after")
    def _check_wire(self) -> Self:
        try:
            fastest = 1 / self.wire().frame_time_s
        except InputError as error:
            raise ValueError(f"actuator.{error}") from error
        if self.rate_hz is not None and self.rate_hz > fastest * (1 + 1e-9):
            raise ValueError(
                f"rate_hz is {self.rate_hz:g}, but at {self.actuator.baud} baud the wire carries at most "
                f"{fastest:.4g} frames a second. Lower the rate, or spread the joints over more ports."
            )
        return self

    @property
    def is_hardware(self) -> bool:
        return self.actuator.kind == "minissc"

    def wire(self) -> Wire:
        return Wire(self.robot, self.actuator.baud, self.actuator.joints, self.actuator.port)

    def device(self, terrain: Terrain | None = None) -> Device:
        """Return the rig's device, not yet connected. Only a simulation uses the terrain."""
        # Each backend is imported only when used, so that driving hardware never loads a simulator.
        if self.actuator.kind == "minissc":
            from undula.drivers.minissc import MiniSsc

            return MiniSsc(self.wire(), engage_interval_s=self.actuator.engage_interval_s)

        from undula.sim.snake.body import SimulatedSnake

        if self.actuator.kind == "fast":
            from undula.sim.snake.batch.body import FastBody

            return SimulatedSnake(FastBody(self.robot, terrain or Terrain()), self.wire())

        from undula.sim.snake.mujoco_body import MujocoBody

        body = MujocoBody(self.robot, terrain or Terrain())
        if self.actuator.kind == "emulator":
            from undula.app.rigs.emulated import EmulatedRig

            return EmulatedRig(body, self.wire(), self.actuator.engage_interval_s)
        return SimulatedSnake(body, self.wire())

    def overridden(
        self,
        *,
        port: str | None = None,
        baud: int | None = None,
        rate_hz: float | None = None,
        robot: Snake | None = None,
        servo: Servo | None = None,
    ) -> Self:
        """Return this rig with whichever of the arguments are given in place of its own."""
        if port is not None and not self.is_hardware:
            raise InputError(f"{self.actuator.kind} is simulated, and takes no --port. Add --on minissc.")
        if port is not None and self.actuator.port not in self.wire().ports:
            raise InputError("Every joint of this rig names its own port. Change those, and drop --port.")
        snake = robot or self.robot
        wiring = {key: value for key, value in (("port", port), ("baud", baud)) if value is not None}
        changed = {
            "rate_hz": self.rate_hz if rate_hz is None else rate_hz,
            "robot": snake if servo is None else snake.changed(servo=servo),
            "actuator": dict(self.actuator) | wiring,
        }
        return validate(type(self), changed, "the rig, with the options given")


def load_snake_rig(name_or_path: str | Path) -> SnakeRig:
    """Return a rig by its name, or from its file."""
    name, kinds = str(name_or_path).lower(), get_args(ActuatorKind)
    if name in kinds:
        return validate(SnakeRig, {"actuator": {"kind": name}}, name)
    if not Path(name_or_path).exists():
        raise InputError(f"No rig or rig file is named '{name_or_path}'. {suggestion(name, kinds)}")
    return SnakeRig.load(name_or_path)
