"""Fits of servos whose figures are known. `scripts/bench calibration` does the same over hundreds."""

import math
from dataclasses import replace

import numpy as np
import pytest

from synthetic_servo import TrueServo, as_motion, step_log
from undula.calibration.motion import Motion
from undula.calibration.shaft import Shaft, simulate
from undula.calibration.steps.fitting import fit_steps
from undula.errors import InputError
from undula.logs.log import Log

SERVO = TrueServo(30, 0.4, 5, 0.02)
LINEAR = replace(SERVO, max_speed=1e3)
STEPS = (5, -10, 20, -100, 70, 10)
NOISE = math.radians(0.2)


def noisy(angles):
    return angles + np.random.default_rng(0).normal(0, NOISE, len(angles))


def assert_on_target(fit, servo, timed=True):
    figures = fit.figures
    assert figures.natural_frequency_rad_s.value == pytest.approx(servo.frequency, rel=0.03)
    assert figures.damping_ratio.value == pytest.approx(servo.damping_ratio, rel=0.05)
    assert figures.max_speed_rad_s.value == pytest.approx(servo.max_speed, rel=0.03)
    assert figures.delay_s.value == (pytest.approx(servo.delay, abs=0.002) if timed else None)


@pytest.mark.parametrize(
    "servo",
    [
        SERVO,
        replace(SERVO, damping_ratio=1.0),
        replace(SERVO, frequency=20, damping_ratio=1.5),
        replace(SERVO, derivative_share=0.5),
        replace(SERVO, clamp=True),
    ],
    ids=["underdamped", "critical", "overdamped", "derivative gain", "speed clamp"],
)
def test_each_kind_of_servo_is_identified(servo):
    fit = fit_steps([as_motion(*step_log(servo, STEPS))])
    assert_on_target(fit, servo)
    assert fit.rms_error_rad == pytest.approx(NOISE, rel=0.05)
    assert fit.rms_error_rad < fit.held_out_rms_error_rad < 1.2 * NOISE
    assert fit.figures.dry_friction_rad_s2.value is None
    assert [warning.partition(":")[0] for warning in fit.warnings] == ["Saturation misleads the linear fit"]


def test_friction_and_dead_band_are_told_apart():
    rubbing = fit_steps([as_motion(*step_log(replace(SERVO, friction=8.0), STEPS))]).figures
    assert (rubbing.dry_friction_rad_s2.value, rubbing.dead_band_rad.value) == (
        pytest.approx(8, rel=0.1),
        None,
    )
    slack = fit_steps([as_motion(*step_log(replace(SERVO, dead_band=0.01), STEPS))]).figures
    assert (slack.dry_friction_rad_s2.value, slack.dead_band_rad.value) == (
        None,
        pytest.approx(0.01, rel=0.1),
    )


def test_steps_are_found_without_a_command_in_several_logs():
    logs = [step_log(SERVO, steps, seed=seed) for seed, steps in enumerate([(8, -16), (90, -60, 20)])]
    fit = fit_steps([as_motion(times, None, angles) for times, _, angles in logs])
    assert [len(trace.steps) for trace in fit.traces] == [2, 3]
    assert_on_target(fit, SERVO, timed=False)
    assert "Log the command" in fit.figures.delay_s.reason


def test_uneven_samples_miss_the_moment_of_each_step():
    servo = TrueServo(18, 0.3, 6, 0.03)
    fit = fit_steps([as_motion(*step_log(servo, rate_hz=100, jitter=0.9))])
    assert_on_target(fit, servo)
    assert fit.held_out_rms_error_rad < 1.3 * NOISE


def test_a_swept_sine_serves_as_well_as_steps():
    servo, times = replace(SERVO, damping_ratio=0.5), np.arange(600) / 100
    commands = 0.3 * np.sin(3 * times**2)
    assert_on_target(
        fit_steps([as_motion(times, commands, noisy(servo.respond(times, times, commands)))]), servo
    )


def test_pulse_widths_gaps_spikes_and_a_wrapping_encoder_change_nothing():
    times, commands, angles = step_log(SERVO, STEPS)
    angles = -angles % math.tau
    angles[600:650], angles[[300, 1900]] = math.nan, 2.0
    log = Log("log", times + 1.7e9, {"angle": angles}, unscaled={"command": 1500 + 600 * commands})
    fit = fit_steps([Motion.from_log(log)])
    assert_on_target(fit, SERVO)
    assert "2 lone spikes" in fit.warnings[0]


def test_small_steps_give_no_top_speed_and_all_three_methods_agree():
    servo = replace(LINEAR, damping_ratio=0.2)
    fit = fit_steps([as_motion(*step_log(servo, (10,), hold_s=1.5, noise_deg=0.05))])
    assert fit.figures.max_speed_rad_s.value is None
    assert "Record steps of 60°" in fit.figures.max_speed_rad_s.reason
    assert fit.figures.natural_frequency_rad_s.value == pytest.approx(30, rel=0.01)
    for method in fit.linear, fit.ringing:
        assert (method.natural_frequency_rad_s, method.damping_ratio) == pytest.approx((30, 0.2), rel=0.05)
    assert (fit.warnings, fit.held_out_rms_error_rad) == ((), None)


@pytest.mark.parametrize("degrees", [90, 170])
def test_a_ramp_that_ends_on_arrival_gives_only_the_top_speed(degrees):
    times = np.arange(0, degrees / 300 + 0.005, 0.01)
    figures = fit_steps(
        [as_motion(times, None, np.radians(np.round(np.degrees(noisy(5.2 * times)))))]
    ).figures
    assert figures.max_speed_rad_s.value == pytest.approx(5.2, rel=0.03)
    assert figures.natural_frequency_rad_s.value is figures.damping_ratio.value is None


def test_a_hanging_load_is_not_mistaken_for_stiffness():
    times = np.arange(1200) / 200
    commands = 0.8 * np.sin(times**2)
    angles = noisy(simulate(Shaft(20**2, 20, gravity=70), 0, 0, times, times + 0.01, commands))
    log = Log("log", times, {"angle": angles, "command": commands}, load_mass_kg=0.5, load_length_m=0.1)
    assert fit_steps([Motion.from_log(log)]).figures.natural_frequency_rad_s.value == pytest.approx(
        20, rel=0.01
    )


def test_intervals_are_as_wide_as_the_scatter():
    times, commands, clean = step_log(SERVO, (8, -60), rate_hz=200, hold_s=0.6, noise_deg=0)
    misses = []
    for seed in range(12):
        angles = clean + np.random.default_rng(seed).normal(0, NOISE, len(times))
        figures = vars(fit_steps([as_motion(times, commands, angles)]).figures).values()
        misses += [
            (found.value - true) / found.error
            for found, true in zip(figures, (30, 0.4, 0.02, 5), strict=False)
        ]
    assert 0.7 < math.sqrt(np.mean(np.square(misses))) < 1.3


def test_a_wrong_scale_and_a_servo_unlike_the_model_are_warned_of():
    times, commands, angles = step_log(SERVO, STEPS, rate_hz=100)
    assert "2 times as far" in " ".join(fit_steps([as_motion(times, commands, 2 * angles)]).warnings)
    wobbling = angles + 0.03 * np.sin(9 * times)
    assert "the model lacks" in " ".join(fit_steps([as_motion(times, commands, wobbling)]).warnings)


def test_a_command_that_did_not_drive_the_motion_is_refused():
    times = np.arange(500) / 100
    with pytest.raises(InputError, match="check that it is the right one"):
        fit_steps([as_motion(times, np.floor(times / 2), noisy(np.sin(5 * times)))])


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        (lambda times: 0 * times, "never moves"),
        (lambda times: 3 * np.maximum(times - 0.5, 0), "step in speed"),
        (lambda times: np.sin(5 * times), "found no step|never dies away"),
        (lambda times: np.where(times < 0.05, times, math.nan), "Record at least 12"),
    ],
)
def test_motion_that_no_position_servo_made_is_refused(path, reason):
    times = np.arange(500) / 100
    with pytest.raises(InputError, match=reason):
        fit_steps([as_motion(times, None, noisy(path(times)))])
