"""The fit's integrator and solver, against closed forms and other programs."""

import math

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import linregress

from synthetic_servo import TrueServo
from undula.calibration.ringing import measure_ringing
from undula.calibration.shaft import Shaft, simulate
from undula.calibration.solver import Parameter, long_run_variance, solve

TIMES = np.arange(500) / 500


def linear_step(frequency, damping_ratio):
    damped = frequency * math.sqrt(1 - damping_ratio**2)
    wave = np.sin(damped * TIMES + math.acos(damping_ratio)) * frequency / damped
    return 1 - np.exp(-damping_ratio * frequency * TIMES) * wave


def test_an_unlimited_shaft_follows_the_closed_form():
    angles = simulate(Shaft(30**2, 2 * 0.2 * 30), 0, 0, TIMES, np.zeros(1), np.ones(1))
    assert angles == pytest.approx(linear_step(30, 0.2), abs=1e-4)


@pytest.mark.parametrize(
    "servo",
    [TrueServo(), TrueServo(derivative_share=0.5), TrueServo(30, 0.3, friction=8.0, dead_band=0.01)],
)
def test_a_saturating_shaft_matches_another_integrator(servo):
    damping, limit = 2 * servo.damping_ratio * servo.frequency, servo.back_emf * servo.max_speed
    shaft = Shaft(servo.frequency**2, damping, limit, servo.back_emf, servo.friction, servo.dead_band)
    sent, targets = np.array([0.0331, 0.6]), np.array([1.2, 1.1])
    angles = simulate(shaft, 0, 0, TIMES, sent + servo.delay, targets)
    assert angles == pytest.approx(servo.respond(TIMES, sent, targets), abs=2e-4)


def test_the_log_decrement_is_exact_for_a_linear_system():
    ringing = measure_ringing(TIMES, linear_step(30, 0.2) - 1, noise=1e-3)
    assert ringing.natural_frequency_rad_s == pytest.approx(30, rel=0.003)
    assert ringing.damping_ratio == pytest.approx(0.2, rel=0.003)
    assert measure_ringing(TIMES, linear_step(30, 0.95) - 1, noise=1e-3) is None


def test_the_solver_gives_a_regressions_slope_and_error_and_keeps_to_bounds():
    measured = 2 * TIMES + 1 + np.random.default_rng(0).normal(0, 0.1, len(TIMES))
    expected = linregress(TIMES, measured)

    def misses(line):
        return line[0] * TIMES + line[1] - measured

    fit = solve(misses, np.zeros(2), [Parameter(0, 1e-6, 10), Parameter(1, 1e-6, 10)])
    error = fit.error(lambda line: line[0], fit.cost / (len(TIMES) - 2))
    assert (fit.values[0], error) == pytest.approx((expected.slope, expected.stderr), rel=1e-3)
    bounded = solve(misses, np.zeros(2), [Parameter(0, 1e-6, 10, high=1.5), Parameter(1, 1e-6, 10)])
    assert bounded.values == pytest.approx([1.5, np.mean(measured - 1.5 * TIMES)], rel=1e-3)


@pytest.mark.parametrize("memory", [0.0, 0.8])
def test_correlated_residuals_count_for_less(memory):
    residuals = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=50_000))
    variance = long_run_variance(residuals, np.ones(len(residuals), bool), floor=0)
    assert variance == pytest.approx(1 / (1 - memory) ** 2, rel=0.1)
