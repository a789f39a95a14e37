from pathlib import Path

import numpy as np
import pytest

from undula.clock import Pacer, VirtualClock
from undula.runs.folder import FolderRecorder
from undula.runs.record import Outcome
from undula.runs.tail import RunTail


@pytest.fixture
def append():
    recorder = FolderRecorder("run")
    recorder.open({"marker": ("x_m", "y_m")})
    recorder.close(Outcome())

    def append_text(text):
        with Path("run/marker.csv").open("a") as file:
            file.write(text)

    return append_text


def test_a_half_written_row_waits_and_a_missed_value_keeps_the_last(append):
    tail = RunTail("run", 10)
    assert not tail.advance()
    append("0.1,1,2\n0.2,nan,")
    assert tail.advance()
    assert not tail.advance()
    append("4\n")
    assert tail.advance()
    assert (tail.latest["marker"].time_s, tail.latest["marker"].values.tolist()) == (0.2, [1, 4])
    np.testing.assert_array_equal(tail.run().streams["marker"].values, [[1, 2], [np.nan, 4]])


def test_old_rows_are_thinned_evenly_and_recent_ones_are_all_kept(append):
    tail = RunTail("run", 10)
    for minute in range(8):
        append("".join(f"{60 * minute + row / 100:.2f},0,0\n" for row in range(6000)))
        tail.advance()
    times = tail.run().streams["marker"].times
    assert (times[0], len(times) < 5001) == (0, True)
    assert np.diff(times).max() < 1
    assert np.diff(times[-1000:]) == pytest.approx(0.01)


def test_a_pacer_keeps_to_real_time_and_does_not_rush_after_a_stall():
    wall = VirtualClock()
    pace = Pacer(wall)
    for tick in range(101):
        pace(tick / 100)
    assert wall.now() == pytest.approx(1, abs=0.11)
    wall.sleep_until(5)
    for tick in range(101, 201):
        pace(tick / 100)
    assert wall.now() == pytest.approx(6, abs=0.12)
