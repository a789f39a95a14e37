"""Accuracy, interval coverage and speed of `undula calibrate step`, on servos of known figures.

Usage: scripts/bench calibration [TRIALS [FIRST_SEED]]

Each trial draws a new servo and new noise. The logs come from integrators that share no code with the fit.
"""

import math
import sys
import time
from pathlib import Path

import numpy as np

from undula.calibration.steps.fitting import fit_steps

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "support"))
from synthetic_servo import TrueServo, as_motion, step_log

# Each figure's name here and in the fit, its tolerance, and whether that is relative.
FIGURES = (
    ("frequency", "natural_frequency_rad_s", 0.03, True),
    ("damping_ratio", "damping_ratio", 0.05, True),
    ("max_speed", "max_speed_rad_s", 0.03, True),
    ("delay", "delay_s", 0.002, False),
)


def draw_servo(random: np.random.Generator) -> TrueServo:
    """Return a plain servo, one with a derivative gain or one with a hard speed clamp; half have friction."""
    frequency = random.uniform(20, 60)
    kind = random.integers(3)
    return TrueServo(
        frequency=frequency,
        damping_ratio=math.exp(random.uniform(math.log(0.25), math.log(1.5))),
        max_speed=random.uniform(3, 8),
        delay=random.uniform(0, 0.03),
        derivative_share=random.uniform(0, 0.6) * (kind == 1),
        friction=frequency**2 * math.radians(random.uniform(0, 0.5)) * random.integers(2),
        clamp=bool(kind == 2),
    )


def measure(rate_hz: int, seeds: range) -> None:
    errors, covered, seconds = [], [], []
    for seed in seeds:
        servo = draw_servo(np.random.default_rng([seed, 1]))
        motion = as_motion(*step_log(servo, rate_hz=rate_hz, seed=seed))
        start = time.process_time()
        figures = fit_steps([motion]).figures
        seconds.append(time.process_time() - start)
        for true_name, name, _, relative in FIGURES:
            truth, figure = getattr(servo, true_name), getattr(figures, name)
            known = figure.value is not None
            errors.append(abs(figure.value - truth) / (truth if relative else 1) if known else math.inf)
            covered.append(known and figure.interval[0] <= truth <= figure.interval[1])

    print(f"\n{rate_hz} Hz, 0.2° of noise, 12 steps of 5 to 100°, {len(seeds)} servos")
    print(
        f"{'':26}{'target':>8}{'median':>9}{'95th':>9}{'worst':>9}{'on target':>11}{'covered':>9}{'null':>6}"
    )
    for place, (_, name, tolerance, relative) in enumerate(FIGURES):
        own, hits = np.array(errors[place :: len(FIGURES)]), covered[place :: len(FIGURES)]
        sizes = tolerance, *np.percentile(own[np.isfinite(own)], [50, 95, 100])
        cells = "".join(f"{size:9.2%}" if relative else f"{1000 * size:6.2f} ms" for size in sizes)
        print(f"{name:25}{cells}{np.mean(own <= tolerance):11.1%}{np.mean(hits):9.1%}{np.isinf(own).sum():6}")
    print(f"CPU time of a fit: median {np.median(seconds):.2f} s, worst {max(seconds):.2f} s (target 5 s)")


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    print("Target for coverage: about 95%. A null counts as a miss.")
    for rate in (500, 100):
        measure(rate, range(first, first + trials))
