"""`undula teleop` on a real pseudo-terminal."""

import signal
import sys
import time

import numpy as np
import pytest

from fakes import needs_pseudo_terminal
from pages import until
from terminals import OnTerminal
from undula.controllers.gaits.library import load_gait
from undula.runs.folder import read_run

pytestmark = needs_pseudo_terminal

WITHOUT_VIEWER = (
    "import sys; sys.modules['viser'] = None; from undula.app.cli.main import main; sys.exit(main())"
)
GAIT = 'format = 1\nkind = "wave"\nperiod_s = 2\nyaw = {amplitude_deg = 30, phase_per_link_deg = 60}'


@pytest.fixture
def terminal(write, tap):
    """A session on a serial board, which has been agreed to and stands ready."""
    write("wave.toml", GAIT)
    write("rig.toml", f'format = 1\ntethered = false\n[actuator]\nkind = "minissc"\nport = "{tap.path}"')
    with OnTerminal(
        [sys.executable, "-c", WITHOUT_VIEWER, "teleop", "wave.toml", "--on", "rig.toml", "--out", "run"]
    ) as opened:
        until(lambda: "Move the robot?" in opened.shown, "the question")
        assert tap.data == b""
        opened.type("y\ng")  # the g is typed ahead, and must not count
        until(lambda: "ready" in opened.status, "the first tick")
        yield opened


def go(terminal, tap):
    """Press g, again if a busy computer stops the robot, until the board gets a new pose."""
    pose = last_frame(tap)
    until(
        lambda: (
            terminal.type("g") or time.sleep(0.1) or ("MOVING" in terminal.status and last_frame(tap) != pose)
        )
    )


def last_frame(tap):
    end = len(tap.data) // 60 * 60
    return tap.data[end - 60 : end]


def assert_still(terminal, tap):
    until(lambda: "STOPPED" in terminal.status, "the stop")
    start = len(tap.data) // 60 * 60 + 120
    until(lambda: len(tap.data) >= start + 240, "four more frames")
    assert len({tap.data[at : at + 60] for at in range(start, start + 240, 60)}) == 1


def test_keys_drive_the_robot_and_a_silent_terminal_stops_it(terminal, tap):
    assert_still(terminal, tap)
    for stop in (" ", "\x1b", "\x1a"):
        go(terminal, tap)
        terminal.type(stop)
        assert_still(terminal, tap)
    go(terminal, tap)
    terminal.type("\x1b[A\x1bOA")
    until(lambda: "Speed: 1.2" in terminal.shown, "the arrows")
    terminal.answers = False
    until(lambda: "the terminal fell silent" in terminal.status)
    terminal.type("g")  # into a line that is dead
    terminal.answers = True
    assert_still(terminal, tap)
    terminal.type("q")
    assert terminal.process.wait() == 0
    assert terminal.settings() == terminal.settings_before
    assert load_gait("run/gait.toml").period_s == pytest.approx(2 / 1.2)
    assert np.ptp(read_run("run").streams["sent"].values) > 0


@pytest.mark.parametrize("ending", ["ctrl-c", "terminate", "lost port", "hang up"])
def test_however_it_ends_the_terminal_is_restored_and_the_gait_is_kept(terminal, tap, ending):
    go(terminal, tap)
    act, codes = {
        "ctrl-c": (lambda: terminal.type("\x03"), [128 + signal.SIGINT]),
        "terminate": (terminal.process.terminate, [128 + signal.SIGTERM]),
        "lost port": (tap.unplug, [1]),
        "hang up": (terminal.hang_up, None),
    }[ending]
    act()
    terminal.process.wait()
    if codes is not None:
        assert terminal.process.returncode in codes
        assert terminal.settings() == terminal.settings_before
    assert read_run("run").outcome.status != "unfinished"
    assert load_gait("run/gait.toml").period_s == 2
