"""Each joint's servo, dry friction and stops. `undula.descriptions.servo` has the servo's equations."""

import math
from collections.abc import Sequence

from undula.sim.snake.batch.lanes import Lanes, above, clip, inlined, spread
from undula.sim.snake.batch.layout import Body, Robot

_GEAR_GRIP = 4.0  # stuck gears resist a step's motion like this many rotors
_RUNAWAY_RAD_S = 150.0  # nearly a radian in the usual step, and far beyond any servo
_TINY = 1e-24


@inlined
def drive_joint(robot: Robot, body: Body, old: Lanes, new: Lanes, share: Lanes) -> None:
    """Set a servo's mean drive over a step, for the last `share` of which it has the new target."""
    before, after = _drive(robot, body, old), _drive(robot, body, new)
    body.drive = before + share * (after - before)
    body.drive_variance = (body.drive - before) * (after - body.drive)
    body.joint_inertia, body.joint_impulse = _response(robot, body)


@inlined
def _response(robot: Robot, body: Body) -> tuple[Lanes, Lanes]:
    """Return an inertia and an impulse, such that over the step the joint gives impulse − inertia · rate.

    Damping acts on the mean of the old and new rates. The servo's spring acts on the angle between them.
    """
    h, rate = robot.step, body.rate
    braking = 0.5 * h * robot.back_emf
    rotor = robot.rotor_inertia + above(
        body.max_torque, abs(body.drive), 0.5 * h * robot.derivative_gain, 0.0
    )
    inertia, impulse = rotor + braking, (rotor - braking) * rate + h * body.drive

    grip = _GEAR_GRIP * robot.rotor_inertia
    held = min(1.0, robot.dry_friction / (abs(body.gear_strain + grip * rate) + _TINY))
    body.gear_held = held

    ahead = body.angle + h * rate
    stop = above(abs(ahead), robot.joint_limit, robot.stop_firmness, 0.0)
    allowed_rate = (clip(ahead, -robot.joint_limit, robot.joint_limit) - body.angle) * robot.step_rate
    return inertia + held * grip + stop, impulse - held * body.gear_strain + stop * allowed_rate


@inlined
def turn_joint(robot: Robot, body: Body, rate: Lanes) -> tuple[Lanes, Lanes]:
    """Move a joint through the step. Return its signed shaft power, and its electrical power × back-EMF."""
    change, mean_rate = rate - body.rate, 0.5 * (rate + body.rate)
    friction = body.gear_held * (body.gear_strain + _GEAR_GRIP * robot.rotor_inertia * rate)
    drive = body.drive - above(body.max_torque, abs(body.drive), 0.5 * robot.derivative_gain, 0.0) * change
    motor = drive - robot.back_emf * mean_rate
    shaft = motor - (robot.rotor_inertia * change + friction) * robot.step_rate
    body.rate, body.gear_strain = rate, friction
    body.angle += robot.step * rate
    return shaft * mean_rate, max(0.0, drive * motor + body.drive_variance)


@inlined
def fail_runaways(robot: Robot, bodies: Sequence[Body]) -> None:
    """Turn a lane that has diverged into NaN, since it might otherwise stay finite and be believed."""
    fastest = spread(0.0)
    for body in bodies:
        fastest = max(fastest, abs(body.rate))
    robot.altitude = above(fastest, _RUNAWAY_RAD_S, math.nan, robot.altitude)


@inlined
def _drive(robot: Robot, body: Body, target: Lanes) -> Lanes:
    error = target - body.angle
    felt = error - clip(error, -robot.dead_band, robot.dead_band)
    return clip(robot.gain * felt - robot.derivative_gain * body.rate, -body.max_torque, body.max_torque)
