"""The evaluator that runs trials on the batch engine, on all cores."""

import itertools
import math
import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from undula.controllers.gaits.gait import Gait
from undula.device import DeviceSpec
from undula.errors import InputError
from undula.guard import Guard
from undula.learning.evaluation.trial import PEAK_POWER_SPAN_S, Conditions, Trial, TrialResult
from undula.metrics import score_totals, whole_cycles
from undula.runner import check_seconds, control_period
from undula.sim.snake.batch.lanes import LANES
from undula.sim.snake.batch.pack import sample_steps_for
from undula.sim.snake.batch.playback import Part, Playback
from undula.sim.snake.batch.records import Records, floats

_PACKS_PER_BLOCK = 4  # whose commands are worked out together: enough to share numpy's overhead


class FastEvaluator:
    """An `Evaluator` whose results do not depend, even in the last bit, on the batch or on `workers`.

    The calling thread works out the commands while `workers` threads simulate, by default one for each core.
    """

    def __init__(self, conditions: Conditions, workers: int | None = None) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"The number of workers must be 1 or more, not {workers}.")
        check_seconds(conditions.seconds)
        self.conditions = conditions
        self.workers = workers
        wire = conditions.wire
        self._frame_s = control_period(DeviceSpec(wire.channels, (), wire.frame_time_s), conditions.rate_hz)

    def __call__(self, trials: Sequence[Trial]) -> list[TrialResult]:
        windows = [self._window(trial) for trial in trials]
        results = [TrialResult()] * len(trials)
        workers = self.workers or _usable_cores()
        running: deque[tuple[list[int], Future[Records]]] = deque()

        def collect() -> None:
            indices, future = running.popleft()
            for index, figures in zip(indices, _figures(future.result()), strict=False):
                results[index] = self._result(trials[index], windows[index], figures)

        with ThreadPoolExecutor(workers) as pool:
            for indices, playback in self._playbacks(trials, windows):
                running.append((indices, pool.submit(playback.run, PEAK_POWER_SPAN_S)))
                if len(running) > workers * _PACKS_PER_BLOCK:
                    collect()
            while running:
                collect()
        return results

    def _window(self, trial: Trial) -> tuple[float, float]:
        """Return the times between which a trial is scored, having checked that it can run."""
        joints = len(self.conditions.wire.channels)
        if trial.snake.joints != joints:
            raise InputError(
                f"The wire has {joints} servos, but a trial's robot has {trial.snake.joints} joints. "
                "Build the wire for the same robot."
            )
        return whole_cycles(self.conditions.settle_s, self.conditions.seconds, trial.gait.period_s)

    def _playbacks(
        self, trials: Sequence[Trial], windows: Sequence[tuple[float, float]]
    ) -> Iterator[tuple[list[int], Playback]]:
        """Yield packs, and the trials in them. A pack's trials share a step, and end at about one time."""
        terrain, offsets = self.conditions.terrain, self.conditions.wire.send_offsets_s
        steps = [sample_steps_for(trial.snake.servo, self._frame_s) for trial in trials]
        order = sorted(range(len(trials)), key=lambda index: (steps[index], -windows[index][1]))
        for sample_steps, group in itertools.groupby(order, steps.__getitem__):
            for block in _batched(list(group), _PACKS_PER_BLOCK * LANES):
                gaits = {id(trials[index].gait): trials[index].gait for index in block}
                sent = dict(zip(gaits, self._commands(list(gaits.values())), strict=True))
                for indices in _batched(block, LANES):
                    parts = [Part(trials[i].snake, sent[id(trials[i].gait)], windows[i]) for i in indices]
                    yield indices, Playback(parts, terrain, sample_steps, self._frame_s, offsets)

    def _commands(self, gaits: Sequence[Gait]) -> NDArray[np.float32]:
        """Return the rest pose and then what the runner would send at each tick, by [gait, row, joint]."""
        wire = self.conditions.wire
        ticks = math.ceil(self.conditions.seconds / self._frame_s - 1e-9)
        times = np.arange(ticks)[:, None] * self._frame_s + wire.send_offsets_s
        turns = math.tau * times
        requested = np.empty((1 + ticks, len(gaits), len(wire.channels)))
        requested[0] = [channel.rest for channel in wire.channels]
        for index, gait in enumerate(gaits):
            gait.check_fits(len(wire.channels) // 2)
            requested[1:, index] = gait.ramp(times) * gait.angles(turns / gait.period_s)
        limited = Guard(wire.channels, self._frame_s).preview(requested)
        return wire.quantise(limited).astype(np.float32).swapaxes(0, 1)

    def _result(self, trial: Trial, window: tuple[float, float], figures: list[float]) -> TrialResult:
        if not math.isfinite(sum(figures)):
            return TrialResult(failed=True)
        _, _, x, y, z, facing, turn, roll, mechanical, electrical, peak, overlap = figures
        score = score_totals(
            window[1] - window[0],
            trial.snake.mass_kg,
            np.array([x, y, z]),
            (mechanical, electrical),
            (facing, turn, roll),
            self.conditions.terrain.climbing,
        )
        return TrialResult(score, peak, overlap)


def _figures(tally: Records) -> list[list[float]]:
    """Return each lane's numbers, in the order of `Tally`'s fields."""
    figures: list[list[float]] = floats(tally)[0].T.tolist()
    return figures


def _batched(indices: list[int], size: int) -> list[list[int]]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
