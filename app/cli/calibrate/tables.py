"""How `undula calibrate` shows its results."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from undula.app.cli.output import note, print_json, print_table, warn
from undula.calibration.steps.scale import Calibration
from undula.calibration.swing.fitting import SwingFit

_LABELS = {
    "period_s": "period (s)",
    "natural_frequency_rad_s": "natural frequency (rad/s)",
    "damping_ratio": "damping ratio",
    "delay_s": "delay (s)",
    "max_speed_rad_s": "top speed (rad/s)",
    "max_acceleration_rad_s2": "stall torque / I (rad/s²)",
    "dry_friction_rad_s2": "dry friction / I (rad/s²)",
    "dead_band_rad": "dead band (rad)",
    "inertia_kg_m2": "inertia I (kg m²)",
    "servo_inertia_kg_m2": "inertia less m L² (kg m²)",
    "gain_n_m_rad": "gain k (N m/rad)",
    "damping_n_m_s_rad": "damping b (N m s/rad)",
    "natural_damping_n_m_s_rad": "natural damping (N m s/rad)",
    "dry_friction_n_m": "dry friction (N m)",
    "derivative_gain_n_m_s_rad": "derivative gain (N m s/rad)",
    "rms_error_rad": "rms error (rad)",
    "held_out_rms_error_rad": "held-out error (rad)",
}
_METHODS = {"linear": "linear fit", "log_decrement": "log decrement"}


def print_calibration(calibration: Calibration, servo_file: Path | None, json: bool) -> None:
    summary = calibration.summary()
    summary["servo_file"] = servo_file and str(servo_file)
    if servo_file and calibration.assumption:
        summary["warnings"].append(calibration.assumption)
    _print(summary, json)
    if servo_file:
        note(f"The servo file is {servo_file}. Assumed in it: {', '.join(calibration.servo.assumed)}.")


def print_swing(fit: SwingFit, json: bool) -> None:
    _print(fit.summary(), json)


def _print(summary: Mapping[str, Any], json: bool) -> None:
    if json:
        print_json(summary)
    else:
        print(*map(_describe, summary["logs"]), "", sep="\n")
        _print_figures(summary)
        _print_other_methods(summary)
        _print_reasons(summary["unidentified"])
    for warning in summary["warnings"]:
        warn(warning)


def _print_figures(summary: Mapping[str, Any]) -> None:
    intervals = {key: f"{low:.4g} to {high:.4g}" for key, (low, high) in summary["intervals_95"].items()}
    rows = [(label, summary[key], intervals.get(key, "")) for key, label in _LABELS.items() if key in summary]
    print_table(("", "fit", "95% interval"), rows)


def _print_other_methods(summary: Mapping[str, Any]) -> None:
    keys = "natural_frequency_rad_s", "damping_ratio", "rms_error_rad"
    rows = [(name, *map(summary[key].get, keys)) for key, name in _METHODS.items() if summary.get(key)]
    if rows:
        print()
        print_table(("to compare", *(_LABELS[key] for key in keys)), rows)


def _print_reasons(reasons: Mapping[str, str]) -> None:
    names = defaultdict(list)
    for key, reason in reasons.items():
        names[reason].append((_LABELS | _METHODS)[key].split(" (")[0])
    if names:
        print("\nNot identified:")
    for reason, alike in names.items():
        print(f"- {', '.join(alike)}. {reason}")


def _describe(log: Mapping[str, Any]) -> str:
    parts = [f"{log['samples']} samples", f"noise {math.degrees(log['noise_rad']):.2g}°"]
    if log.get("steps"):
        parts.append(f"{log['steps']} step{'s' * (log['steps'] > 1)}")
    for key, unit in (("m", " m"), ("unscaled", "")):
        if f"radius_{key}" in log:
            radius, residual = log[f"radius_{key}"], log[f"circle_residual_{key}"]
            parts.append(f"a circle of radius {radius:.4g}{unit} with residual {residual:.2g}{unit}")
    return f"{log['log']}: {', '.join(parts)}"
