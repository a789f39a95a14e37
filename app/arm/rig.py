"""An arm rig: an arm, what pulls its cables, and what tracks its markers."""

import os
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field, field_validator

from undula.descriptions.arm import Arm, load_arm
from undula.descriptions.files import Description, Stored
from undula.descriptions.tracking import MarkerTracking
from undula.device import Device
from undula.errors import InputError, suggestion

ArmActuatorKind = Literal["pcs"]

_NO_EMULATOR = "the arm has no emulator yet. Use pcs, its simulator."


class ArmActuator(Description):
    """What takes the tensions. `pcs` is the simulator."""

    kind: ArmActuatorKind = "pcs"

    @field_validator("kind", mode="before")
    @classmethod
    def _refuse_emulator(cls, kind: Any) -> Any:
        if kind == "emulator":
            raise ValueError(_NO_EMULATOR)
        return kind


class ArmRig(Stored):
    """Everything that an arm's controller runs on."""

    rate_hz: float = Field(default=100.0, ge=1, le=100)
    """Commands a second."""
    robot: Arm = Arm.preset()
    actuator: ArmActuator = ArmActuator()
    markers: MarkerTracking = MarkerTracking()

    @classmethod
    def _with_other_files(cls, tables: dict[str, Any], path: Path) -> dict[str, Any]:
        if not isinstance(tables.get("robot"), str):
            return tables
        try:
            return tables | {"robot": load_arm(tables["robot"], path.parent)}
        except InputError as error:
            raise InputError(f"{path}: robot: {error}") from error

    def device(self, seed: int | None = None) -> Device:
        """Return the rig's device, not yet connected. The seed fixes a simulated tracker's errors."""
        from undula.sim.arm.device import SimulatedArm  # here, so that reading a rig loads no compiler

        return SimulatedArm(self.robot, self.markers, seed=seed)


def load_arm_rig(name_or_path: str | Path, default_arm: Arm | None = None) -> ArmRig:
    """Return a rig by its name or from its file. `default_arm` is its robot, unless the file gives one."""
    name, kinds = str(name_or_path).lower(), get_args(ArmActuatorKind)
    if name == "emulator":
        raise InputError(f"Cannot run on '{name_or_path}': {_NO_EMULATOR}")
    if name in kinds:
        rig = ArmRig()
    elif os.path.exists(name_or_path):  # noqa: PTH110 (unlike Path's, it never raises)
        rig = ArmRig.load(name_or_path)
    else:
        raise InputError(f"No arm rig or rig file is named '{name_or_path}'. {suggestion(name, kinds)}")
    return rig if default_arm is None or "robot" in rig.model_fields_set else rig.changed(robot=default_arm)
