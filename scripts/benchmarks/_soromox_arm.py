"""An arm in air as soromox models it, stepped by SciPy's LSODA: the peer in `arm_soromox.py`.

It is given its best: compiled dynamics, and an exact Jacobian, which doubles its speed.
"""

import os

import jax
import numpy as np
from scipy.integrate import odeint
from soromox.actuation import ThreadlikeActuator, ThreadlikeRouting
from soromox.systems import PCS, LinkSpec

from undula.arrays import Floats
from undula.descriptions.arm import Arm

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"  # read at the first computation
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)

STRAIGHT = np.array([0.0, 0, 0, 1, 0, 0])


class SoromoxArm:
    def __init__(self, arm: Arm, tensions: Floats) -> None:
        robot = PCS.from_links(
            [_link(arm, section.length_m, section.radius_m) for section in arm.sections],
            gravity=np.array(arm.gravity),
            base_pose=np.array([0.0, 0, 0, 1, 0, 0, 0]),  # unturned: the quaternion's scalar comes last
            actuators=_tendons(arm),
        )

        def slope(state: Floats) -> Floats:
            return robot.forward_dynamics(0.0, state, (np.array(tensions),))

        self._slope, self._jacobian = jax.jit(slope), jax.jit(jax.jacfwd(slope))

    def step_response(self, start: Floats, times: Floats, tolerance: float) -> Floats:
        """Return the strains at each time, from rest."""
        states = odeint(
            lambda state, _: np.asarray(self._slope(state)),
            np.append(start - STRAIGHT, np.zeros(start.size)),
            times,
            Dfun=lambda state, _: np.asarray(self._jacobian(state)),
            rtol=tolerance,
            atol=tolerance,
            mxstep=100_000,
        )
        return states[:, : start.size].reshape(-1, *start.shape) + STRAIGHT


def _link(arm: Arm, length: float, radius: float) -> LinkSpec:
    return LinkSpec.circular(
        length=length,
        radius=radius,
        density=arm.material.density_kg_m3,
        reference_strain=STRAIGHT,
        young_modulus=arm.material.young_modulus_pa,
        shear_modulus=arm.material.shear_modulus,
        material_damping_coefficient=arm.material.shear_viscosity_pa_s,
    )


def _tendons(arm: Arm) -> ThreadlikeActuator:
    angles = np.radians([cable.angle_deg for cable in arm.cables])
    offsets = np.array([[cable.offset_m] for cable in arm.cables])
    routing = ThreadlikeRouting.linear(
        intercept=offsets * np.column_stack([0 * angles, np.cos(angles), np.sin(angles)]),
        end_segment_index=tuple(cable.anchor_section - 1 for cable in arm.cables),
    )
    return ThreadlikeActuator.tendons(routing)
