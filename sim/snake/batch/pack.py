"""A pack: the snakes that are simulated together, one in each lane."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from undula.descriptions.servo import Servo
from undula.descriptions.snake import Snake
from undula.sim.snake.batch.kernels import simulate
from undula.sim.snake.batch.lanes import LANES
from undula.sim.snake.batch.layout import Body, Place, Reading, Robot
from undula.sim.snake.batch.records import Records, floats, zeros
from undula.sim.snake.power import SAMPLE_PERIOD_S
from undula.terrains.terrain import GRAVITY, Terrain

_MIN_SAMPLE_STEPS, _MAX_SAMPLE_STEPS = 2, 128
_MAX_PHASE_PER_STEP = 0.7  # of a servo's own oscillation, in rad; its spring is explicit, and fails at 2

# The ground, for each kg of a mean body.
_STIFFNESS_N_M = 1.5e5
_DAMPING_N_S_M = 400.0
_GRIP_N_S_M = 850.0
_CONTACT_RESPONSE_S = 0.00475  # MuJoCo's for our model: half its time constant, times its impedance
_STOP_GIVE_RAD = 0.002  # under a servo's full torque


def sample_steps_for(servo: Servo, frame_s: float = math.inf) -> int:
    """Return the steps a sample: more for an unusually stiff or light servo, and at least one a frame."""
    frequency = math.sqrt(servo.gain_n_m_rad / servo.inertia_kg_m2)
    decay = (servo.back_emf + abs(servo.derivative_gain)) / servo.inertia_kg_m2
    steps = SAMPLE_PERIOD_S * max(frequency / _MAX_PHASE_PER_STEP, decay / 2, 1 / frame_s)
    return max(_MIN_SAMPLE_STEPS, math.ceil(min(steps, _MAX_SAMPLE_STEPS) - 1e-9))


class Pack:
    """Up to `LANES` snakes with the same number of links, lying straight and facing `heading` rad left of +x.

    Spare lanes repeat the last snake.
    """

    def __init__(
        self, snakes: Sequence[Snake], terrain: Terrain, sample_steps: int, heading: float = 0.0
    ) -> None:
        self.sample_steps = sample_steps
        self.step_s = SAMPLE_PERIOD_S / sample_steps
        nodes = snakes[0].joints + 2
        self.robot, self.bodies, self._places = zeros(Robot, 1), zeros(Body, nodes), zeros(Place, nodes)
        self.joints = self.bodies[1:-1]
        """The records of the bodies that have a joint."""
        robot, bodies = floats(self.robot), floats(self.bodies)
        for lane in range(LANES):
            snake = snakes[min(lane, len(snakes) - 1)]
            robot[..., lane], bodies[..., lane] = _lane(snake, terrain, self.step_s, heading)

    def advance(self, commands: Records, frame_steps: float, samples: int) -> Records:
        """Run for some sample periods and return their readings. `simulate` describes the commands."""
        rows = self.rows_needed(frame_steps, samples)
        if frame_steps < 1 - 1e-9 or len(commands) < rows or commands.shape[1] != len(self.joints):
            raise ValueError(
                f"commands must be {rows} frames of a step or more, for {len(self.joints)} joints"
            )
        readings = zeros(Reading, samples)
        simulate(self.robot, self.bodies, self._places, commands, frame_steps, self.sample_steps, readings)
        return readings

    def rows_needed(self, frame_steps: float, samples: int) -> int:
        """Return how many rows of commands `advance` reads."""
        return int((samples * self.sample_steps - 1) / frame_steps + 1e-9) + 3


@functools.lru_cache(maxsize=64)
def _lane(
    snake: Snake, terrain: Terrain, step_s: float, heading: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the numbers of one lane's robot and bodies."""
    robot = _robot(snake, terrain, step_s, heading)
    bodies = _bodies(snake, heading)
    # Start with the weight already on the ground, so that the snake does not drop onto it.
    bodies["shortfall"] = bodies["mass"] * -robot["fall"][0, 2] / robot["firmness"]
    bodies["touching"] = 1.0
    bodies["along_friction"] = bodies["cone_xx"] = bodies["cone_yy"] = robot["across_friction"]
    bodies["coasting"] = robot["fall"]
    return floats(robot)[..., 0].copy(), floats(bodies)[..., 0].copy()


def _robot(snake: Snake, terrain: Terrain, h: float, heading: float) -> Records:
    servo, up = snake.servo, terrain.ground_axes[2]
    body_mass = snake.mass_kg / (snake.joints + 1)
    forward, across, backward = snake.skin.coefficients
    resistance = h * _STIFFNESS_N_M + _DAMPING_N_S_M
    tailward = heading + math.pi
    figures = {
        "step": h,
        "step_rate": 1 / h,
        "up": up[:, None],
        "fall": -GRAVITY * h * up[:, None],
        "per_mass": 1 / snake.mass_kg,
        "radius": snake.radius_m,
        "longest_body": snake.body_lengths.max(),
        "firmness": body_mass * h * resistance,
        "recovery": _STIFFNESS_N_M / resistance,
        "creep": _CONTACT_RESPONSE_S / h - 0.5,  # less the drift, which is real
        "grip": body_mass * h * _GRIP_N_S_M / (forward * across),
        "forward_friction": forward**2,
        "across_friction": across**2,
        "backward_friction": backward**2,
        "even_skin": forward == across == backward,
        "gain": servo.gain_n_m_rad,
        "derivative_gain": servo.derivative_gain,
        "back_emf": servo.back_emf,
        "rotor_inertia": servo.inertia_kg_m2,
        "dead_band": servo.dead_band_rad,
        "dry_friction": h * servo.dry_friction_n_m,
        "idle_power": snake.joints * servo.idle_power_w,
        "power_scale": servo.power_scale,
        "joint_limit": math.radians(snake.joint_limit_deg),
        "stop_firmness": h * h * servo.max_torque_n_m / _STOP_GIVE_RAD,
        "head_scalar": math.cos(tailward / 2),
        "head_vector": [[0.0], [0.0], [math.sin(tailward / 2)]],
    }
    robot = zeros(Robot, 1)
    with np.errstate(over="ignore"):  # a figure too large for float32 makes its lane fail, and no other
        for name, value in figures.items():
            robot[name] = value
    return robot


def _bodies(snake: Snake, heading: float) -> Records:
    bodies = zeros(Body, snake.joints + 2)
    rigid, lengths, masses = bodies[:-1], snake.body_lengths, snake.body_masses
    axial, transverse, _ = snake.body_inertias.T
    rigid["length"], rigid["axial_inertia"] = lengths[:, None], axial[:, None]
    rigid["transverse_inertia"] = (transverse - masses * lengths**2 / 4)[:, None]
    bodies["mass"] = np.convolve(masses, [0.5, 0.5])[:, None]
    bodies["max_torque"] = min(snake.servo.max_torque_n_m, float(np.finfo(np.float32).max))
    cos, sin = math.cos(heading), math.sin(heading)
    bodies["tangent"] = [[-cos], [-sin], [0.0]]
    bodies["axis"][0::2] = [[0.0], [0.0], [1.0]]
    bodies["axis"][1::2] = [[sin], [-cos], [0.0]]
    return bodies
