"""The packets in hexadecimal are the worked examples of the maker's e-Manual, Protocol 2.0."""

import dynamixel_sdk as sdk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emulated_boards import BareShaft
from undula.descriptions.dynamixel import MODELS
from undula.drivers.emulators.dynamixel_bus import DynamixelChain
from undula.drivers.emulators.dynamixel_servo import EmulatedServo

PING, PONG = "FF FF FD 00 01 03 00 01 19 4E", "FF FF FD 00 01 07 00 55 00 06 04 26 65 5D"
FIRST_POSITION = "FF FF FD 00 01 08 00 55 00 A6 00 00 00 8C C0"
SYNC_READ = "FF FF FD 00 FE 09 00 82 84 00 04 00 01 02 CE FA"


class Pair:
    """Two servos, spoken to byte by byte."""

    def __init__(self):
        self.shafts = {1: BareShaft(166), 2: BareShaft(2079)}
        self.servos = {n: EmulatedServo(MODELS["XM430-W210"], shaft) for n, shaft in self.shafts.items()}
        for servo in self.servos.values():
            servo.table["firmware"] = 38
        self.chain = DynamixelChain(self.servos, lambda data, time: self._reply.extend(data))

    def say(self, packet, time=0.0):
        self._reply = bytearray()
        for byte in bytes.fromhex(packet) if isinstance(packet, str) else packet:
            self.chain.receive(byte, time)
        return bytes(self._reply)

    def instruct(self, body, time=0.0):
        """Send servo 1 an instruction as it stands, with the SDK's CRC."""
        packet = [0xFF, 0xFF, 0xFD, 0, 1, len(body) + 2, 0, *body]
        crc = sdk.PacketHandler(2.0).updateCRC(0, packet, len(packet))
        return self.say([*packet, crc & 0xFF, crc >> 8], time)

    def write(self, address, value, size=1, time=0.0):
        """Return the error field of the reply."""
        return self.instruct([3, address, 0, *value.to_bytes(size, "little", signed=True)], time)[8]


@pytest.mark.parametrize(
    ("request_", "reply"),
    [
        (PING, PONG),
        ("FF FF FD 00 FE 03 00 01 31 42", PONG + "FF FF FD 00 02 07 00 55 00 06 04 26 6F 6D"),
        ("FF FF FD 00 01 07 00 02 84 00 04 00 1D 15", FIRST_POSITION),
        ("FF FF FD 00 01 09 00 03 74 00 00 02 00 00 CA 89", "FF FF FD 00 01 04 00 55 00 A1 0C"),
        (SYNC_READ, FIRST_POSITION + "FF FF FD 00 02 08 00 55 00 1F 08 00 00 BA BE"),
    ],
)
def test_it_answers_as_in_the_manual(request_, reply):
    assert Pair().say(request_) == bytes.fromhex(reply)


def test_a_sync_write_sets_each_goal_and_has_no_reply():
    pair = Pair()
    assert pair.say("FF FF FD 00 FE 11 00 83 74 00 04 00 01 96 00 00 00 02 AA 00 00 00 82 87") == b""
    assert [servo.table["goal_position"] for servo in pair.servos.values()] == [150, 170]


def test_a_missing_servo_silences_those_after_it_in_a_sync_read():
    pair = Pair()
    pair.servos[1].connected = False
    assert pair.say(SYNC_READ) == b""


def test_a_header_in_the_data_is_stuffed_both_ways():
    pair = Pair()
    assert pair.instruct([3, 20, 0, 0xFF, 0xFF, 0xFD, 0xFD, 0xFF])[8] == 0
    assert pair.servos[1].table["homing_offset"] == -131_073
    assert pair.instruct([2, 20, 0, 4, 0])[5:-2] == bytes.fromhex("09 00 55 00 FF FF FD FD FF")


@given(st.binary(max_size=30), st.integers(0, 9))
def test_the_first_whole_packet_after_junk_and_a_cut_packet_is_answered(junk, cut):
    assert Pair().say(junk + bytes.fromhex(SYNC_READ)[:cut] + bytes.fromhex(PING)) == bytes.fromhex(PONG)


def test_bad_instructions_get_their_error_numbers():
    pair = Pair()
    assert pair.say("FF FF FD 00 01 03 00 01 19 4F")[8] == 3
    assert pair.instruct([0x77])[8] == 2
    assert [pair.write(64, 2), pair.write(116, 5, 2), pair.write(116, 4096, 4)] == [4, 5, 6]
    assert [pair.write(132, 0, 4), pair.write(64, 1), pair.write(11, 4)] == [7, 0, 7]


def test_the_watchdog_stops_the_servo_and_locks_its_goal_until_cleared():
    pair = Pair()
    assert [pair.write(98, 5), pair.write(64, 1), pair.write(116, 900, 4)] == [0, 0, 0]
    pair.shafts[1].count = 400
    pair.chain.idle(0.09)
    assert pair.shafts[1].orders[-1][1] == 900
    pair.chain.idle(0.11)
    assert pair.shafts[1].orders[-1] == (0.11, 400)
    assert [pair.write(116, 900, 4), pair.write(98, 0), pair.write(116, 900, 4)] == [4, 0, 0]


def test_a_stalled_servo_shuts_down_until_it_is_rebooted():
    pair = Pair()
    pair.write(64, 1)
    pair.shafts[1].load = 1.0
    pair.chain.idle(6.0)
    assert pair.servos[1].hardware_error == 32
    assert pair.write(64, 1) == 0x80
    assert not pair.shafts[1].powered
    pair.instruct([8])
    assert pair.write(64, 1) == 0
    assert pair.shafts[1].powered
