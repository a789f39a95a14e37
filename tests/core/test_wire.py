import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from undula.descriptions.snake import Snake
from undula.errors import InputError
from undula.wire import JointWiring, Wire


def test_twenty_servos_at_9600_baud_get_sixteen_frames_a_second():
    wire = Wire(Snake())
    assert wire.frame_time_s == pytest.approx(0.0625)
    assert wire.send_offsets_s == pytest.approx(np.arange(20) / 320)
    assert Wire(Snake(), 2400).frame_time_s == pytest.approx(0.25)


def test_the_default_spans_0_to_254_over_85_degrees_each_way():
    angles = np.radians([[-90], [-85], [0], [0.4], [85], [400]]) * np.ones(20)
    assert Wire(Snake()).encode(angles)[:, 7].tolist() == [0, 0, 127, 128, 254, 254]


def test_ports_send_in_parallel_and_may_repeat_an_address():
    joints = [JointWiring(address=a, port=p) for a, p in [(0, None), (0, "b"), (1, "a"), (2, None)]]
    wire = Wire(Snake(links=2), joints=joints, port="a")
    assert wire.ports == {"a": [0, 2, 3], "b": [1]}
    assert 320 * wire.send_offsets_s == pytest.approx([0, 0, 1, 2])


def test_a_snake_too_long_for_one_port_gets_more():
    assert [len(joints) for joints in Wire(Snake(links=200)).ports.values()] == [255, 145]


@given(
    sign=st.sampled_from([-1, 1]),
    centre=st.floats(100, 150),
    scale=st.floats(0.3, 1),
    low=st.floats(-100, -5),
    high=st.floats(5, 100),
    angle=st.floats(-200, 200),
)
def test_quantising_is_near_and_never_passes_a_limit(sign, centre, scale, low, high, angle):
    joint = JointWiring(
        address=0, sign=sign, centre_count=centre, scale_deg_per_count=scale, min_deg=low, max_deg=high
    )
    wire = Wire(Snake(links=1), joints=[joint, JointWiring(address=1)])
    count = wire.encode(np.radians([angle, 0]))[0]
    sent = sign * (count - centre) * scale
    assert 0 <= count <= 254
    assert max(low, -85) - 1e-6 <= sent <= min(high, 85) + 1e-6
    assert np.degrees(wire.decode_joint(0, count)) == pytest.approx(sent)
    reachable = np.clip(angle, *np.degrees([wire.channels[0].low, wire.channels[0].high]))
    assert abs(sent - reachable) <= scale / 2 + 1e-6


@pytest.mark.parametrize(
    ("joints", "message"),
    [
        ([{"address": 3}, {"address": 3}], r"joints\[0\] and joints\[1\] have the duplicate address 3"),
        ([{"address": 0}], "lists 1, but a robot of 1 links has 2"),
        ([{"address": 0}, {"address": 1, "min_deg": 100}], r"joints\[1\] can reach no angle"),
    ],
)
def test_impossible_wiring_is_refused(joints, message):
    with pytest.raises(InputError, match=message):
        Wire(Snake(links=1), joints=[JointWiring(**joint) for joint in joints])
