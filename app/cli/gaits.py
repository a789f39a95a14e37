"""Commands that list, play and compare gaits."""

from pathlib import Path
from typing import TYPE_CHECKING

from undula.app.cli.options import UNCHANGED, On, RigOptions, Seconds, Settle
from undula.app.cli.output import (
    JsonFlag,
    YesFlag,
    confirm_motion,
    note,
    print_json,
    print_table,
    progress,
    warn,
)
from undula.app.cli.scores import print_scores
from undula.errors import InputError

if TYPE_CHECKING:
    from undula.app.snake.dry_run import DryRun
    from undula.runs.record import Outcome


def gaits(*, json: JsonFlag = False) -> None:
    """List the gaits that come with undula."""
    from undula.controllers.gaits.library import gait_names, load_gait

    loaded = {name: load_gait(name) for name in gait_names()}
    rows = [(name, gait.terrain.kind, gait.kind, gait.period_s) for name, gait in loaded.items()]
    if json:
        print_json([dict(zip(("name", "terrain", "kind", "period_s"), row, strict=True)) for row in rows])
    else:
        print_table(("name", "terrain", "kind", "period (s)"), rows)


def run(
    gait: str,
    /,
    *,
    on: On = "mujoco",
    seconds: Seconds = 10.0,
    settle: Settle = 2.0,
    out: Path | None = None,
    dry_run: bool = False,
    yes: YesFlag = False,
    json: JsonFlag = False,
    options: RigOptions = UNCHANGED,
) -> None:
    """Play a gait on a robot or a simulator, log it, and score it.

    Args:
        gait: A name from `undula gaits`, or a gait file.
        out: A new or empty folder for the log. By default, a new one under runs/.
        dry_run: Report update rate, clipping and speed violations. Open no port, and write nothing.
    """
    from undula.app.snake import playing
    from undula.runs.outputs import default_folder

    rig = options.load_rig(on)
    loaded = playing.load_gait_for(rig, gait, options.load_terrain())
    if dry_run:
        from undula.app.snake.dry_run import dry_run as rehearse

        _print_dry_run(rehearse(loaded, rig, seconds), json)
        return
    name = Path(gait).stem
    out = out or default_folder(name)
    with progress(name, seconds) as update:
        recorded = playing.play(
            loaded,
            rig,
            seconds=seconds,
            settle_s=settle,
            out=out,
            confirm=lambda warning: confirm_motion(warning, yes),
            on_tick=update,
        )
    _warn_of_limits(recorded.outcome)
    note(f"The run is in {out}.")
    if rig.is_hardware:
        note("This rig has no sensors, so nothing was measured. Its servos hold their last pose.")
    result = playing.score_run(recorded)
    if json:
        print_json(result.as_dict() | {"run": str(out)})
    else:
        print_scores([(name, result)])


def compare(
    *gait: str,
    on: On = "mujoco",
    seconds: Seconds = 10.0,
    settle: Settle = 2.0,
    repeats: int = 1,
    seed: int = 0,
    out: Path | None = None,
    yes: YesFlag = False,
    json: JsonFlag = False,
    options: RigOptions = UNCHANGED,
) -> None:
    """Score several gaits side by side.

    Args:
        gait: Names from `undula gaits`, or gait files.
        repeats: Give the median of this many trials. A simulator then varies trims and friction.
        seed: Fixes those variations.
        out: A new or empty folder for the logs. Real hardware is always logged, by default under runs/.
    """
    from undula.app.snake import comparing, playing
    from undula.metrics import median_score
    from undula.runs.outputs import default_folder

    if not gait:
        raise InputError("No gaits to compare. Name some, as in: undula compare sidewinding rectilinear")
    rig, terrain = options.load_rig(on), options.load_terrain()
    loaded = [playing.load_gait_for(rig, name, terrain) for name in gait]
    out = out or (default_folder("compare") if rig.is_hardware else None)
    with progress("Comparing", len(gait) * repeats) as update:
        trials = comparing.compare(
            loaded,
            rig,
            seconds=seconds,
            settle_s=settle,
            repeats=repeats,
            seed=seed,
            out=out,
            confirm=lambda warning: confirm_motion(warning, yes),
            on_trial=update,
        )
    if out is not None:
        note(f"The runs are in {out}.")
    medians = [(name, median_score(scores)) for name, scores in zip(gait, trials, strict=True)]
    if json:
        print_json(
            [
                {"gait": name} | median.as_dict() | {"trials": [score.as_dict() for score in scores]}
                for (name, median), scores in zip(medians, trials, strict=True)
            ]
        )
    else:
        print_scores(medians)


def _warn_of_limits(outcome: "Outcome") -> None:
    if clipped := sum(outcome.clipped):
        warn(f"{clipped} commands were clipped to a joint's range. --dry-run says where.")
    if slowed := sum(outcome.slowed):
        warn(f"{slowed} commands were slowed to the servo's top speed. --dry-run says where.")
    if outcome.dropped_ticks:
        warn(f"{outcome.dropped_ticks} ticks were dropped, because this computer was busy.")


def _print_dry_run(report: "DryRun", json: bool) -> None:
    if report.updates_per_cycle < 8:
        warn(f"Only {report.updates_per_cycle:.1f} updates fit in a cycle, so the motion will be coarse.")
    if json:
        print_json(vars(report))
        return

    def share(count: int, joints: list[int]) -> str:
        return f"{count} of {report.commands} commands" + (f", on joints {joints}" if joints else "")

    rows = [
        ("update rate", f"{report.update_rate_hz:.4g} Hz, using {report.wire_load:.0%} of the wire's time"),
        ("clipping", share(report.clipped_commands, report.clipped_joints)),
        ("speed violations", share(report.speed_violations, report.speed_violation_joints)),
        ("largest angle asked", f"{report.peak_angle_deg:.1f} deg"),
        ("highest speed asked", f"{report.peak_speed_deg_s:.0f} of {report.max_speed_deg_s:.0f} deg/s"),
    ]
    print_table(("", ""), rows)
