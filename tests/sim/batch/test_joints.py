import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from undula.descriptions.servo import Servo
from undula.descriptions.snake import Snake
from undula.sim.snake.batch.body import FastBody
from undula.terrains.terrain import FLAT


def stream(samples, sensor):
    return np.array([(sample.time_s, *sample.values) for sample in samples if sample.sensor == sensor])


def exact_step(servo, target, times):
    """Return an unloaded servo's angle, and the energy that it has drawn, by the servo model's equations."""

    def motion(time, state):
        angle, speed, _ = state
        drive = servo.drive(target - angle, speed) if time >= servo.delay_s else 0.0
        torque = servo.motor_torque(drive, speed) - servo.dry_friction_n_m * math.tanh(speed / 1e-3)
        return speed, torque / servo.inertia_kg_m2, servo.electrical_power(drive, speed)

    solution = solve_ivp(motion, (0, times[-1]), (0, 0, 0), "LSODA", times, max_step=2e-3, rtol=1e-6)
    return solution.y[0], solution.y[2]


@pytest.mark.parametrize("target", [0.1, -1.0])
@pytest.mark.parametrize(
    "servo",
    [
        Servo(),
        Servo(delay_s=0.034, dead_band_rad=0.05, damping_n_m_s_rad=0.08),
        Servo(dry_friction_n_m=0.2, damping_n_m_s_rad=0.3),
        Servo(gain_n_m_rad=60, inertia_kg_m2=1e-4),
    ],
)
def test_a_joint_steps_and_draws_power_as_the_servo_model_says(servo, target):
    body = FastBody(Snake(links=1, mass_kg=0.001, servo=servo), FLAT)
    body.set_target(0.0, 1, target)
    samples = body.advance(0.5)
    times, _, angles = stream(samples, "joints").T
    exact_angles, exact_energy = exact_step(servo, target, times)
    drawn = (stream(samples, "power")[1:, 2] - servo.idle_power_w).sum() / 80
    one_step_of_travel = np.abs(np.gradient(exact_angles, times)).max() * body.pack.step_s
    assert angles == pytest.approx(exact_angles, abs=one_step_of_travel + 0.002)
    assert drawn == pytest.approx(exact_energy[-1], rel=0.06)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_joint_stops_at_its_limit_and_draws_stall_power(side):
    body = FastBody(Snake(links=1, joint_limit_deg=30), FLAT)
    body.set_target(0.0, 1, 1.5 * side)
    samples = body.advance(1.0)
    angles = side * np.degrees(stream(samples, "joints")[:, 2])
    assert angles[-1] == pytest.approx(30, abs=0.2)
    assert angles.max() < 30.5
    assert stream(samples, "power")[-1, 1:3] == pytest.approx(
        [0, 2 * 0.0575 + 0.84 * math.radians(60) / 0.22], abs=0.01
    )


def test_a_joint_comes_away_from_its_stop():
    body = FastBody(Snake(links=1, joint_limit_deg=30), FLAT)
    body.set_target(0.0, 1, 1.5)
    body.set_target(0.5, 1, 0.0)
    assert stream(body.advance(1.0), "joints")[-1, 2] == pytest.approx(0, abs=0.01)


def test_a_raised_head_sags_by_its_moment_over_the_gain_and_falls_when_released():
    snake = Snake()
    body = FastBody(snake, FLAT)
    for joint in range(20):
        body.set_target(0.0, joint, 0.3 * (joint % 2) * (joint > 4))  # an arc, so that it cannot roll
    body.set_target(0.5, 2, -0.8)
    held = -stream(body.advance(2.0), "joints")[-1, 1 + 2]
    length = snake.body_lengths[:3].sum()
    moment = snake.body_masses[:3].sum() * 9.81 * length / 2 * math.cos(held)
    assert 0.8 - held == pytest.approx(moment / snake.servo.gain_n_m_rad, rel=0.05)
    body.release()
    assert stream(body.advance(6.0), "joints")[-1, 1 + 2] > -0.05
