"""Score several gaits on one rig, over repeated trials."""

import math
import statistics
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from scipy import stats

from undula.app.lab.trials import Routine, TrialLost, Trials
from undula.app.rigs.snake import SnakeRig
from undula.app.snake.playing import check_timing, play, score_run
from undula.controllers.gaits.gait import Gait
from undula.errors import InputError
from undula.metrics import Score
from undula.runs.outputs import check_unused

MAX_REPEATS = 1000
_MEDIAN_OVER_MEAN = math.sqrt(math.pi / 2)  # the ratio of their scatters, for normal samples


def compare(
    gaits: Sequence[Gait],
    rig: SnakeRig,
    *,
    seconds: float = 10.0,
    settle_s: float = 2.0,
    repeats: int = 1,
    seed: int = 0,
    out: Path | None = None,
    routine: Routine | None = None,
    on_trial: Callable[[int, Score], None] | None = None,
) -> list[list[Score]]:
    """Return each gait's scores, one for each repeat. `on_trial` gets a gait's index and its new score.

    A simulation repeats itself exactly, so with several repeats each draws its own errors of trim and
    friction, the same for every gait. A robot, real or emulated, plays each round in a new order, so that a
    sagging battery or a warming servo favours no gait.
    """
    if not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"--repeats must be from 1 to {MAX_REPEATS}, not {repeats}.")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    for gait in gaits:
        check_timing(gait, rig, seconds, settle_s)
    if out is not None:
        check_unused(out)

    routine = routine or Routine()
    random = np.random.default_rng(seed)
    scores: list[list[Score]] = [[] for _ in gaits]
    with _Robot(rig, out, routine) as robot:
        is_board = rig.actuator.is_board
        for repeat in range(repeats):
            draw = random.integers(2**63) if repeats > 1 and not is_board else None
            for index in random.permutation(len(gaits)).tolist() if is_board else range(len(gaits)):
                gait, name = gaits[index], f"gait-{index + 1}-repeat-{repeat + 1}"
                if is_board:
                    scores[index].append(
                        _measure(robot.ready_for(gait), gait, name, seconds, settle_s, routine)
                    )
                else:
                    drawn = rig.dressed_for(gait)
                    if draw is not None:
                        drawn = drawn.changed(robot=drawn.robot.perturbed(np.random.default_rng(draw)))
                    folder, drawn_by = out and out / name, None if draw is None else seed
                    recorded = play(
                        gait, drawn, seconds=seconds, settle_s=settle_s, out=folder, seed=drawn_by
                    )
                    scores[index].append(score_run(recorded))
                if on_trial is not None:
                    on_trial(index, scores[index][-1])
    return scores


class _Robot(ExitStack):
    """A real or emulated robot. It is connected anew, which asks again, for a gait that starts otherwise."""

    def __init__(self, rig: SnakeRig, out: Path | None, routine: Routine) -> None:
        super().__init__()
        self._rig, self._out, self._routine = rig, out, routine
        self._staging: object = None

    def ready_for(self, gait: Gait) -> Trials:
        staging = gait.start if self._rig.is_hardware else (gait.start, gait.terrain, gait.skin)
        if staging != self._staging:
            self.close()
            trials = Trials(self._rig.dressed_for(gait), gait.terrain, self._out, self._routine, gait.start)
            self._trials, self._staging = self.enter_context(trials), staging
        return self._trials


def _measure(
    robot: Trials, gait: Gait, name: str, seconds: float, settle_s: float, routine: Routine
) -> Score:
    try:
        return robot.measure(gait, name, seconds, settle_s).score
    except TrialLost as error:  # a gait that topples must not cost the others their trials
        routine.note(str(error))
        return Score()


def error_bars(trials: Sequence[Score]) -> Score:
    """Return the half-width of a 95% interval round each figure's median, taking the scatter as normal."""
    bars: dict[str, float] = {}
    for name in vars(Score()):
        values = [value for trial in trials if (value := getattr(trial, name)) is not None]
        if len(values) > 1 and all(map(math.isfinite, values)):
            if name == "heading_deg":
                values = [math.remainder(value - values[0], 360) for value in values]
            error = statistics.stdev(values) / math.sqrt(len(values))
            widening = _MEDIAN_OVER_MEAN if len(values) > 2 else 1.0
            bars[name] = widening * float(stats.t.ppf(0.975, len(values) - 1)) * error
    return Score(**bars)


def rank_agreement(measured: Sequence[Score], predicted: Sequence[Score]) -> tuple[str, float] | None:
    """Return the figure that ranks the gaits, and Spearman's correlation of the two rankings by it."""
    for figure in ("specific_resistance_electrical", "speed_m_s", "power_electrical_w"):
        pairs = [(getattr(a, figure), getattr(b, figure)) for a, b in zip(measured, predicted, strict=False)]
        rankings = [
            stats.rankdata(row) for row in zip(*(pair for pair in pairs if None not in pair), strict=True)
        ]
        if rankings and all(np.ptp(ranking) > 0 for ranking in rankings):
            return figure, float(stats.pearsonr(rankings[0], rankings[1]).statistic)
    return None
