import numpy as np
import pytest

from undula.descriptions.servo import Servo
from undula.descriptions.skin import Skin
from undula.descriptions.snake import Snake
from undula.metrics import POSITION, POWER
from undula.sim.snake.batch.body import FastBody
from undula.sim.snake.mujoco_body import MujocoBody
from undula.sim.snake.power import PowerAverager
from undula.terrains.terrain import FLAT

SERVO = Servo(max_torque_n_m=1, max_speed_rad_s=10, idle_power_w=0.5, inertia_kg_m2=0.01)


def samples(averager, steps):
    given = [averager.add_step(np.array(drives), np.array(speeds)) for drives, speeds in steps]
    return [dict(zip(POWER.columns, sample, strict=True)) for sample in given if sample is not None]


def test_one_joint_that_brakes_does_not_cancel_another_that_drives():
    _, steady = samples(PowerAverager(SERVO, 2, 1 / 320), [([0.7, -0.3], [2.0, 2.0])] * 9)
    assert steady == pytest.approx({"mechanical_w": 2, "electrical_w": 1 + 3.5 + 1.5, "negative_w": 1})


def test_a_load_that_spins_up_the_rotor_is_negative_work_until_a_reset():
    averager = PowerAverager(SERVO, 1, 1 / 80)
    first, second = samples(averager, [([0.1], [1.0])] * 2)  # the drive just meets the back-EMF
    assert (first["negative_w"], second["negative_w"]) == pytest.approx((0.01 * 80, 0))
    averager.reset()
    assert samples(averager, [([0.1], [1.0])]) == [first]


def test_servos_at_rest_only_idle():
    assert PowerAverager(SERVO, 8, 0.001).at_rest().tolist() == [0, 4, 0]


@pytest.mark.parametrize("simulator", [MujocoBody, FastBody])
def test_lifting_the_head_and_lowering_it_is_m_g_h_of_positive_work_and_then_of_negative(simulator):
    body = simulator(Snake(skin=Skin(friction=0.01)), FLAT)  # so that the ground takes no work
    for joint in range(20):
        body.set_target(0, joint, 0)
    for time in np.arange(0.5, 2.5, 1 / 80):
        body.set_target(time, 2, -0.8 * np.sin(np.pi * (time - 0.5) / 2) ** 2)
    given = body.advance(2.6)
    heights, powers = (
        np.array([values for sensor, time, values in given if sensor == name and time > 0.5])
        for name in (POSITION.name, POWER.name)
    )
    lifted = 1.48 * 9.81 * (heights[:, 2].max() - heights[0, 2])
    mechanical, _, negative = powers.sum(axis=0) / 80
    assert lifted > 0.05
    assert (mechanical - negative, negative) == pytest.approx((lifted, lifted), rel=0.02)
