"""Serve the emulated snake to another program."""

import math
from collections.abc import Callable
from pathlib import Path

from undula.app.rigs.emulated import EmulatedSnake
from undula.app.rigs.snake import SnakeRig
from undula.app.snake.playing import RunSetup
from undula.clock import MonotonicClock
from undula.descriptions.terrain import Terrain
from undula.device import Sample
from undula.metrics import POSITION
from undula.runner import check_seconds
from undula.runs.folder import FolderRecorder
from undula.runs.record import Outcome
from undula.sim.snake.mujoco_body import MujocoBody

_POLL_S = 0.1


def emulate(
    rig: SnakeRig,
    terrain: Terrain,
    on_ready: Callable[[list[str]], None],
    on_status: Callable[[str], None],
    *,
    seconds: float | None = None,
    out: Path | None = None,
) -> None:
    """Serve a rig's boards until the time is up or an exception, recording the snake's motion in `out`.

    `on_ready` gets the ports to open. `on_status` gets a line about once a second while bytes arrive.
    """
    if seconds is not None:
        check_seconds(seconds)
    body = MujocoBody(rig.robot, terrain)
    setup = RunSetup(rig=rig, terrain=terrain, settle_s=0).model_dump(mode="json")
    recorder = None if out is None else FolderRecorder(out, setup)
    if recorder is not None:
        recorder.open({sensor.name: sensor.columns for sensor in body.sensors})
    clock = MonotonicClock()
    failure: BaseException | None = None
    try:
        with EmulatedSnake(body, rig.wire(), clock) as snake:
            on_ready(list(snake.paths.values()))
            status = _Status(snake, on_status)
            while clock.now() < (seconds or math.inf):
                clock.sleep_until(clock.now() + _POLL_S)
                samples = snake.physics.read()
                status.update(samples)
                if recorder is not None:
                    recorder.add(samples)
    except BaseException as error:
        failure = error
        raise
    finally:
        if recorder is not None:
            recorder.close(Outcome.of(failure))


class _Status:
    def __init__(self, snake: EmulatedSnake, show: Callable[[str], None]) -> None:
        self._snake = snake
        self._show = show
        self._shown_at = 0.0
        self._shown = self._traffic()

    def update(self, samples: list[Sample]) -> None:
        for sensor, time, values in samples:
            if sensor == POSITION.name and time > self._shown_at + 1 and self._traffic() != self._shown:
                self._shown_at, self._shown = time, self._traffic()
                self._show(f"{time:.0f} s: at ({values[0]:+.3f}, {values[1]:+.3f}) m; {self._shown}")

    def _traffic(self) -> str:
        boards = self._snake.boards.values()
        garbled = sum(line.garbled_bytes for line in self._snake.lines.values())
        return (
            f"{sum(board.commands for board in boards)} commands, "
            f"{sum(board.junk_bytes for board in boards)} junk bytes"
            + (f", {garbled} bytes lost to a wrong baud rate" if garbled else "")
        )
