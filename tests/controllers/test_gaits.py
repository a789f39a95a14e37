import math

import numpy as np
import pytest

from plain_gaits import PLAIN_GAITS
from undula.controllers.gaits.fourier import FourierGait, FourierTerm
from undula.controllers.gaits.library import load_gait
from undula.controllers.gaits.player import GaitPlayer
from undula.controllers.gaits.sampled import TableGait, TapeGait
from undula.controllers.gaits.wave import PlaneWave, WaveGait
from undula.descriptions.snake import Snake
from undula.device import DeviceSpec
from undula.errors import InputError
from undula.wire import Wire

SPEC = DeviceSpec(Wire(Snake()).channels, (), 0.0625)
TERMS = [
    FourierTerm(amplitude_deg=9, harmonic=h, phase_per_link_deg=k, phase_deg=20)
    for h, k in [(0, 5), (2, 30), (2, -70)]
]
ONE_OF_EACH_KIND = [
    load_gait("sidewinding"),
    FourierGait(period_s=1, yaw=TERMS),
    TapeGait(period_s=1, phase_per_link_deg=90, pitch_deg=(0, 10, 20, 30)),
    TableGait(period_s=1, angles_deg=np.arange(80).reshape(4, 20).tolist()),
]


def degrees_at(gait, phase, joints=20):
    return np.degrees(gait.angles(np.full(joints, phase)))


def test_each_joint_gets_the_wave_at_the_instant_it_is_sent():
    command = np.degrees(GaitPlayer(PLAIN_GAITS["sidewinding"], SPEC)(0.5, {}))
    for joint, (amplitude, phase) in [(6, (15, 90)), (19, (35, 30))]:
        time = 0.5 + joint / 320
        expected = time * amplitude * math.sin(math.pi * time + math.radians(60 * (joint // 2) + phase))
        assert command[joint] == pytest.approx(expected)


def test_a_wave_takes_per_link_values_and_a_taper():
    pitch = PlaneWave(amplitude_deg=(1, 2, 3), offset_deg=(10, 20, 30))
    gait = WaveGait(period_s=1, pitch=pitch, yaw=PlaneWave(amplitude_deg=10, taper=0.5))
    assert degrees_at(gait, math.pi / 2, joints=6) == pytest.approx([11, 5, 22, 10, 33, 15])
    with pytest.raises(InputError, match=r"pitch\.amplitude_deg has 3 values, but the robot has 10 links"):
        GaitPlayer(gait, SPEC)


def test_a_change_of_period_keeps_the_phase():
    gait = WaveGait(period_s=2, ramp_s=0, pitch=PlaneWave(amplitude_deg=30))
    player = GaitPlayer(gait, SPEC)
    before = player(100.25, {})[0]
    player.gait = gait.changed(period_s=0.8)
    assert player(100.25, {})[0] == pytest.approx(before)
    assert player(100.35, {})[0] == pytest.approx(math.radians(30))


def test_a_fourier_gait_is_the_sum_of_its_terms():
    link = np.arange(10)
    waves = [9 * np.sin(t.harmonic * 0.7 + np.radians(t.phase_per_link_deg * link + 20)) for t in TERMS]
    angles = degrees_at(ONE_OF_EACH_KIND[1], 0.7)
    assert angles[1::2] == pytest.approx(sum(waves))
    assert not angles[0::2].any()


def test_each_link_reads_the_tape_further_on():
    assert degrees_at(ONE_OF_EACH_KIND[2], math.pi / 4)[0:10:2] == pytest.approx([5, 15, 25, 15, 5])


def test_a_table_interpolates_across_the_wrap():
    assert degrees_at(ONE_OF_EACH_KIND[3], -math.pi / 4) == pytest.approx(np.arange(20) + 30)
    with pytest.raises(InputError, match="the robot has 6 joints"):
        ONE_OF_EACH_KIND[3].check_fits(3)


@pytest.mark.parametrize("gait", ONE_OF_EACH_KIND, ids=lambda gait: gait.kind)
def test_every_kind_is_periodic_and_survives_its_file(gait):
    phases = np.random.default_rng(0).uniform(0, 7, (3, 2, 20))
    gait.save("gait.toml")
    assert load_gait("gait.toml") == gait
    assert gait.angles(phases + 5 * math.tau) == pytest.approx(gait.angles(phases))


def test_the_named_gaits_load_in_any_spelling():
    assert load_gait("Lateral-Rolling") == load_gait("lateral_rolling")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('kind = "wave"\nperiod_s = 0', "period_s is 0. It should be greater than"),
        ('kind = "wave"', "period_s is missing"),
        ('kind = "wave"\nperiod_s = 1\nyaw.amplitude_deg = nan', "yaw.amplitude_deg is nan"),
        ('kind = "wave"\nperiod_s = 1\nyaw.offset_deg = [1, inf]', "yaw.offset_deg[1] is inf"),
        ('kind = "wave"\nperiod_s = 1\nyaw.amplitude = 1', "Did you mean 'amplitude_deg'"),
        ('kind = "table"\nperiod_s = 1\nangles_deg = [[1, 2], [3]]', "angles_deg[1] has 1 angles"),
        ('kind = "wav"', "Did you mean 'wave'"),
        ('format = 9\nkind = "novel"', "Upgrade undula"),
        ("format = 9", "Upgrade undula"),
        ("links = 3", "kind is missing"),
    ],
)
def test_a_bad_gait_file_says_what_is_wrong(write, text, message):
    with pytest.raises(InputError, match=r"^gait\.toml: ") as raised:
        load_gait(write("gait.toml", text))
    assert message in str(raised.value)
