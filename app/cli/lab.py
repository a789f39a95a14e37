"""Commands for the lab's routine."""

from pathlib import Path
from typing import TYPE_CHECKING

from undula.app.cli.gaits import print_run
from undula.app.cli.options import UNCHANGED, RigOptions
from undula.app.cli.output import JsonFlag, YesFlag, confirm_motion, note, print_json, progress
from undula.errors import InputError

if TYPE_CHECKING:
    from undula.runs.record import Run


def replay(
    run: Path,
    /,
    *,
    on: str | None = None,
    out: Path | None = None,
    yes: YesFlag = False,
    json: JsonFlag = False,
    options: RigOptions = UNCHANGED,
) -> None:
    """Send a recorded run's commands to any rig, of the snake or of the arm.

    Args:
        run: The run's folder.
        on: A rig's name or file. By default, a simulator of the run's own robot and wiring.
        out: A new or empty folder for the new run. By default, a new one under runs/.
    """
    from undula.app.lab import replaying
    from undula.app.rigs.snake import RIG_NAMES
    from undula.runs.folder import read_run
    from undula.runs.outputs import default_folder

    recorded, out = read_run(run), out or default_folder("replay")
    sent = replaying.sent_commands(recorded)
    if sent.columns[0].startswith("tension"):
        if options != UNCHANGED:
            raise InputError("This is a run of the arm, whose rig takes no options. Put them in its file.")
        _replay_on_arm(recorded, on, out, yes, json)
        return
    own = replaying.snake_setup(recorded).rig
    rig = options.load_rig(on or own.simulated(), own.robot if (on or "").lower() in RIG_NAMES else None)
    with progress("Replaying", replaying.duration(sent)) as update:
        replayed = replaying.replay(
            recorded,
            rig,
            terrain=options.load_terrain(),
            out=out,
            confirm=lambda warning: confirm_motion(warning, yes),
            on_tick=update,
        )
    print_run(run.name, replayed, out, json)


def _replay_on_arm(recorded: "Run", on: str | None, out: Path, yes: bool, json: bool) -> None:
    from undula.app.arm import replaying
    from undula.app.arm.rig import load_arm_rig

    rig = load_arm_rig(on or "pcs", replaying.recorded_arm(recorded))
    replayed = replaying.replay(recorded, rig, out, confirm=lambda warning: confirm_motion(warning, yes))
    difference = replaying.tip_difference(recorded, replayed)
    note(f"The run is in {out}.")
    if json:
        print_json({"run": str(out), "tip_difference_m": difference})
    elif difference is not None:
        print(f"The tip passed {1000 * difference:.2f} mm from where it did before, on average.")
