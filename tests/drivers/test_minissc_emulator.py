import numpy as np
import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st

from fakes import needs_pseudo_terminal, wait_until
from undula.clock import MonotonicClock, VirtualClock
from undula.drivers.emulators.minissc import MiniSscBoard
from undula.drivers.emulators.terminal import EmulatedLine


def decode(data):
    commands = []
    board = MiniSscBoard(lambda time, address, count: commands.append((address, count)))
    for byte in data:
        board.receive(byte, 0.0)
    return commands, board.junk_bytes


def test_a_cut_command_and_stray_bytes_are_dropped():
    assert decode([7, 255, 1, 255, 2, 20, 99, 255, 255, 3, 30]) == ([(2, 20), (3, 30)], 5)


@given(st.binary(max_size=40), st.integers(0, 254), st.integers(0, 254))
def test_the_first_command_after_any_junk_is_obeyed(junk, address, count):
    assert decode([*junk, 255, address, count])[0][-1] == (address, count)


@needs_pseudo_terminal
@pytest.mark.parametrize("baud", [2400, 9600])
def test_every_byte_value_lands_unchanged_at_the_baud_rate(baud):
    landed = []
    line = EmulatedLine(baud, VirtualClock(), lambda byte, time: landed.append((byte, time)))
    with line:
        for half in (range(128), range(128, 256)):  # one client after another
            with serial.Serial(line.path, baud) as port:
                port.write(bytes(half))
        wait_until(lambda: len(landed) == 256)
    assert np.array(landed) == pytest.approx(np.array([(n, (n + 1) * 10 / baud) for n in range(256)]))


@needs_pseudo_terminal
def test_bytes_at_the_wrong_baud_rate_are_lost():
    landed = []
    line = EmulatedLine(9600, MonotonicClock(), lambda byte, time: landed.append(byte))
    with line, serial.Serial(line.path, 2400) as port:
        port.write(bytes([255, 0, 10]))
        wait_until(lambda: line.garbled_bytes == 3)
    assert landed == []
