"""Score several gaits on one rig, over repeated trials."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from undula.app.rigs.snake import SnakeRig
from undula.app.snake.playing import Confirm, check_timing, play, score_run
from undula.controllers.gaits.gait import Gait
from undula.errors import InputError
from undula.metrics import Score
from undula.runs.outputs import check_unused

MAX_REPEATS = 1000


def compare(
    gaits: Sequence[Gait],
    rig: SnakeRig,
    *,
    seconds: float = 10.0,
    settle_s: float = 2.0,
    repeats: int = 1,
    seed: int = 0,
    out: Path | None = None,
    confirm: Confirm | None = None,
    on_trial: Callable[[int], None] | None = None,
) -> list[list[Score]]:
    """Return each gait's scores, one for each repeat. `on_trial` gets the number of trials done.

    A simulation repeats itself exactly, so with several repeats each draws its own errors of trim and
    friction, the same for every gait.
    """
    if not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"--repeats must be from 1 to {MAX_REPEATS}, not {repeats}.")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    for gait in gaits:
        check_timing(gait, rig, seconds, settle_s)
    if out is not None:
        check_unused(out)

    random = np.random.default_rng(seed)
    perturbed = repeats > 1 and not rig.is_hardware
    scores: list[list[Score]] = [[] for _ in gaits]
    for repeat in range(repeats):
        this_rig = rig.changed(robot=rig.robot.perturbed(random)) if perturbed else rig
        for index, gait in enumerate(gaits):
            recorded = play(
                gait,
                this_rig,
                seconds=seconds,
                settle_s=settle_s,
                out=None if out is None else out / f"gait-{index + 1}-repeat-{repeat + 1}",
                seed=seed if perturbed else None,
                confirm=confirm,
            )
            scores[index].append(score_run(recorded))
            if on_trial is not None:
                on_trial(repeat * len(gaits) + index + 1)
    return scores
