"""Trial after trial on one robot that stays connected: rests, repositioning, and repeats of lost trials."""

import itertools
import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from undula.app.bench.bench import Bench
from undula.app.lab.tether import Tether, foresee
from undula.app.rigs.arming import Confirm, ask_to_move
from undula.app.rigs.snake import SnakeRig
from undula.app.snake.playing import RunSetup, clipping_warning, record, score_run
from undula.arrays import Floats
from undula.controllers.gaits.gait import Gait
from undula.controllers.gaits.player import GaitPlayer
from undula.descriptions.safety import ARENA_EDGE, MARKER_LOST
from undula.descriptions.terrain import Terrain
from undula.device import Controller, DeviceSpec, Sample, Simulator
from undula.errors import Fault, InputError
from undula.metrics import POSITION, Score
from undula.runs.record import Run
from undula.watch import STALE, Tripped

ATTEMPTS = 3
_EASE_S = 1.0
_POLL_S = 0.1
_NEAR_MIDDLE = 0.7  # of the most clearance that the arena has, beyond which moving the robot gains little
_PUT_BACK = "Lay the snake straight, in the middle of the arena and with its marker up."


@dataclass(frozen=True)
class Routine:
    """What happens between trials, and how to reach the person beside the robot."""

    rest_s: float | None = None
    """By default as long as a trial on real hardware, whose servos overheat, and else none."""
    reposition_every: int | None = None
    """Pause after so many trials, as well as when the robot nears the arena's edge or is lost."""
    confirm: Confirm | None = None
    pause: Callable[[str], None] | None = None
    """Gets what the person must do, and returns when that is done. None if nobody is there."""
    note: Callable[[str], None] = lambda message: None

    def __post_init__(self) -> None:
        if self.rest_s is not None and not 0 <= self.rest_s <= 3600:
            raise InputError(f"--rest must be from 0 to 3600 seconds, not {self.rest_s}.")
        if self.reposition_every is not None and self.reposition_every < 1:
            raise InputError(f"--reposition-every must be 1 or more, not {self.reposition_every}.")


class Measured(NamedTuple):
    """A trial that was scored."""

    score: Score
    run: Run


class TrialLost(Fault):
    """The gait took the robot out of the arena or out of sight at every attempt."""


class Trials:
    """A rig, connected for as long as the context lasts, on which each attempt is logged in `folder`."""

    def __init__(self, rig: SnakeRig, terrain: Terrain, folder: Path | None, routine: Routine) -> None:
        self._rig = rig
        self._device = rig.device(terrain)
        self._folder = folder
        self._routine = routine
        self._tether = Tether()
        self._connection = ExitStack()
        self._played = self._since_put_back = 0
        self._place = (math.nan, math.nan)

    def __enter__(self) -> Self:
        with ExitStack() as connection:
            connection.enter_context(self._device)
            ask_to_move(self._device, self._routine.confirm, "It then runs trial after trial by itself.")
            self._connection = connection.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    def measure(self, gait: Gait, name: str, seconds: float, settle_s: float) -> Measured:
        """Play a gait until it has a score. After an overload or a low supply it does not try again."""
        foreseen = Score()
        if self._rig.is_tethered or self._rig.safety.arena is not None:
            foreseen = foresee(gait, self._rig, seconds)
        for attempt in range(1, ATTEMPTS + 1):
            self._get_ready(seconds, foreseen.distance_m or 0.0)
            mirrored = self._rig.is_tethered and self._tether.wants_mirror(foreseen.roll_turns or 0.0)
            setup = RunSetup(
                rig=self._rig,
                gait=gait,
                terrain=gait.terrain,
                seconds=seconds,
                settle_s=settle_s,
                mirrored=mirrored,
            )
            try:
                return self._attempt(gait, setup, seconds, name)
            except Fault as error:
                fault = error.fault if isinstance(error, Tripped) else None
                strayed = isinstance(error, TrialLost) or fault in (ARENA_EDGE, MARKER_LOST)
                if not strayed and (fault not in (None, STALE) or attempt == ATTEMPTS):
                    raise
                self._routine.note(f"Attempt {attempt} of {ATTEMPTS} was lost. {error}")
                if strayed:
                    self._put_back()
                else:
                    self._reconnect()
        raise TrialLost(f"All {ATTEMPTS} attempts at {name} were lost. Try shorter trials, with --seconds.")

    def _attempt(self, gait: Gait, setup: RunSetup, seconds: float, name: str) -> Measured:
        self._played += 1
        self._since_put_back += 1
        controller = _there_and_back(gait, self._device.spec, seconds, setup.mirrored)
        recorded = record(self._device, controller, seconds + _EASE_S, setup, self._unused_folder(name))
        if self._rig.safety.release:
            self._device.release()
        if clipped := clipping_warning(recorded):
            self._routine.note(clipped)
        try:
            return Measured(score_run(recorded), recorded)
        except InputError as error:
            raise TrialLost(str(error)) from error

    def _unused_folder(self, name: str) -> Path | None:
        if self._folder is None:
            return None
        names = (name if count == 1 else f"{name}-attempt-{count}" for count in itertools.count(1))
        return next(path for name in names if not (path := self._folder / name).exists())

    def _get_ready(self, seconds: float, distance_m: float) -> None:
        rest = self._routine.rest_s
        if rest is None:
            rest = seconds if self._rig.is_hardware else 0.0
        self._wait(rest if self._played else 0.0)
        arena, every = self._rig.safety.arena, self._routine.reposition_every
        cramped = arena is not None and arena.clearance(*self._place) < min(
            distance_m, _NEAR_MIDDLE * arena.clearance(sum(arena.x_m) / 2, sum(arena.y_m) / 2)
        )
        if self._since_put_back and (cramped or self._since_put_back >= (every or math.inf)):
            self._put_back()
            self._wait(0.0)

    def _wait(self, seconds: float) -> None:
        """Follow the marker meanwhile, and keep these samples out of the next trial's log."""
        clock = self._device.clock
        end = clock.now() + seconds + _POLL_S
        while clock.now() < end:
            clock.sleep_until(clock.now() + _POLL_S)
            for sensor, _, values in self._device.read():
                if sensor == POSITION.name and np.isfinite(values).all():
                    self._place = (values[0], values[1])

    def _put_back(self) -> None:
        if isinstance(self._device, Bench):
            self._device.world.put_back()
        elif isinstance(self._device, Simulator):
            self._device.reset()
        elif self._routine.pause is None:
            raise Fault(f"The robot needs repositioning, and there is no terminal to pause on. {_PUT_BACK}")
        else:
            self._routine.pause(_PUT_BACK)
        self._since_put_back = 0

    def _reconnect(self) -> None:
        self._connection.close()
        if self._rig.is_hardware and self._routine.pause is not None:
            self._routine.pause("Check the cables and the sensors.")
        try:
            self._connection.enter_context(self._device)
        except InputError as error:  # by now things have moved
            raise Fault(str(error)) from error


def _there_and_back(gait: Gait, spec: DeviceSpec, seconds: float, mirrored: bool) -> Controller:
    """Play a gait and then ease to straight, so that engaging the joints for the next trial jerks nothing."""
    player = GaitPlayer(gait, spec)
    signs = np.resize([1, -1 if mirrored else 1], len(spec.commands))

    def controller(time: float, samples: Mapping[str, Sample]) -> Floats:
        share = min(max(1 - (time - seconds) / (0.8 * _EASE_S), 0.0), 1.0)
        command: Floats = share * signs * player(time, samples)
        return command

    return controller
