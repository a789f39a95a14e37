import numpy as np
import pytest

from synthetic_servo import TrueServo
from undula.descriptions.servo import Servo
from undula.sim.servo_bench import ServoBench

SERVO = Servo(gain_n_m_rad=3.6, inertia_kg_m2=0.003, max_torque_n_m=0.48, max_speed_rad_s=5, delay_s=0.0205)


def angles_until(bench, time):
    return np.array([sample.values[0] for sample in bench.advance(time)])


def test_a_loaded_step_matches_another_integrator():
    bench = ServoBench(SERVO, load_inertia_kg_m2=0.001, noise_rad=0)
    bench.set_target(0.1, 0, 1.0)
    expected = TrueServo(30, 0.4, 5, 0.0205).respond(np.arange(501) / 500, [0.1], [1.0])
    assert angles_until(bench, 1.0) == pytest.approx(expected, abs=2e-4)


def test_a_released_servo_coasts_and_a_reset_one_repeats_its_noise():
    bench = ServoBench(SERVO)
    still = angles_until(bench, 0.1)
    bench.set_target(0.1, 0, 3.0)
    bench.advance(0.3)
    bench.release()
    speed = bench.state()[1]
    bench.advance(2.0)
    assert bench.state()[1] == speed > 4
    bench.reset()
    assert angles_until(bench, 0.1).tolist() == still.tolist()
