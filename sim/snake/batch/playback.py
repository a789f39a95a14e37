"""Play commands that are known in advance on a pack, and add up what happens."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from undula.arrays import Floats
from undula.descriptions.snake import Snake
from undula.descriptions.terrain import Terrain
from undula.sim.snake.batch.kernels import add_up, deal
from undula.sim.snake.batch.lanes import LANES
from undula.sim.snake.batch.layout import Command, Tally
from undula.sim.snake.batch.pack import SAMPLE_PERIOD_S, Pack
from undula.sim.snake.batch.records import Records, zeros


class Part(NamedTuple):
    """What one lane plays."""

    snake: Snake
    sent: NDArray[np.float32]
    """The angles on the wire, by [row, joint]. Row 0 is the rest pose, and row k + 1 is sent at tick k."""
    window_s: tuple[float, float]
    """The times between which the motion is added up."""


class Playback:
    """A pack that is ready to play. Setting it up needs the GIL; `run` hardly does."""

    def __init__(
        self,
        parts: Sequence[Part],
        terrain: Terrain,
        sample_steps: int,
        frame_s: float,
        send_offsets_s: Floats,
    ) -> None:
        parts = [*parts, *[parts[-1]] * (LANES - len(parts))]
        self._pack = pack = Pack([part.snake for part in parts], terrain, sample_steps)
        self._frame_steps = frame_s / pack.step_s

        delays = np.array([[part.snake.servo.delay_s] for part in parts])
        late, lag = np.divmod(delays + send_offsets_s, frame_s)
        pack.joints["lag"] = lag.T / pack.step_s

        self._tally = zeros(Tally, 1)
        starts, ends = np.array([part.window_s for part in parts]).T / SAMPLE_PERIOD_S
        self._tally["start"], self._tally["end"] = starts, ends
        self._samples = math.ceil(self._tally["end"].max())

        self._commands = zeros(Command, pack.rows_needed(self._frame_steps, self._samples), len(pack.joints))
        trims = np.array([part.snake.trim_errors for part in parts], np.float32)
        deal(np.array([part.sent for part in parts]), trims, late.astype(np.int64), self._commands["angle"])

    def run(self, peak_span_s: float) -> Records:
        """Return the `Tally`, with peak power as the highest mean over this span. Call it once."""
        readings = self._pack.advance(self._commands, self._frame_steps, self._samples)
        add_up(readings, round(peak_span_s / SAMPLE_PERIOD_S), self._tally)
        return self._tally
