import math
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steered import RIG, SIDEWAYS, SPEC, TICK
from undula.controllers.gaits.fourier import FourierGait
from undula.controllers.gaits.player import GaitPlayer
from undula.controllers.gaits.sampled import TableGait, TapeGait
from undula.controllers.gaits.wave import WaveGait
from undula.controllers.steering.cycle import steered_gait
from undula.controllers.steering.inputs import Steering
from undula.controllers.steering.player import SteeredPlayer
from undula.errors import InputError
from undula.guard import Guard

GAITS = [
    SIDEWAYS,
    WaveGait(period_s=2, ramp_s=0, yaw={"amplitude_deg": 84, "phase_per_link_deg": 70}),  # at both limits
    FourierGait(period_s=1, pitch=[{"amplitude_deg": 43, "phase_per_link_deg": 88}]),
    TapeGait(period_s=0.9, phase_per_link_deg=50, pitch_deg=[0, 60, 0, -60], yaw_deg=[-80]),
    TableGait(period_s=3, angles_deg=np.random.default_rng(0).uniform(-84, 84, (4, 20)).tolist()),
]
angles = st.none() | st.floats(-90, 90)
steerings = st.builds(
    Steering,
    gait=st.sampled_from(GAITS),
    speed=st.floats(0, 2),
    turn=st.floats(-1, 1),
    reverse=st.booleans(),
    pan_deg=angles,
    tilt_deg=angles,
    blend_s=st.floats(0, 2),
)


def player_of(gait, **inputs):
    return SteeredPlayer(Steering(gait=gait, **inputs), RIG.robot, SPEC)


def commands(controller, start, end):
    return np.array([controller(tick * TICK, {}) for tick in range(round(start / TICK), round(end / TICK))])


@settings(max_examples=30)
@given(st.lists(st.tuples(steerings, st.integers(1, 25), st.integers(1, 3)), min_size=2, max_size=6))
def test_no_change_troubles_the_guard_or_makes_the_phase_jump(changes):
    player, guard, time = SteeredPlayer(changes[0][0], RIG.robot, SPEC), Guard(SPEC.commands, TICK), 0.0
    fastest_hz = 2 / min(gait.period_s for gait in GAITS)
    for steering, ticks, periods_a_tick in changes:  # more than one period is a dropped tick
        player.steering = steering
        for _ in range(ticks):
            before, time = player.cycles, time + periods_a_tick * TICK
            guard.limit(player(time, {}))
            assert abs(player.cycles - before) <= fastest_hz * periods_a_tick * TICK + 1e-9
    assert not guard.slowed.any()
    assert not guard.clipped.any()


@pytest.mark.parametrize("gait", [SIDEWAYS, GAITS[4]])
def test_left_alone_it_plays_the_gait(gait):
    gait = gait.changed(period_s=6)
    steered, plain = commands(player_of(gait), 0, 8), commands(GaitPlayer(gait, SPEC), 0, 8)
    assert steered[16:] == pytest.approx(plain[16:], abs=1e-5)


def test_a_gait_that_is_too_fast_keeps_its_shape_and_takes_longer():
    player = player_of(SIDEWAYS.changed(period_s=0.4))
    swing = np.degrees(commands(player, 0, 10)[40:, 1::2].max(axis=0))
    assert swing == pytest.approx(35, abs=0.5)
    assert player.cycles / 10 == pytest.approx(
        RIG.robot.servo.max_speed_rad_s / math.radians(35) / math.tau, 0.1
    )


def test_speed_and_reverse_set_the_pace_and_zero_stands_still():
    player = player_of(SIDEWAYS.changed(period_s=2), speed=0.5)
    commands(player, 0, 4 + TICK)
    assert player.cycles == pytest.approx(1)
    player.steering = player.steering.changed(speed=0)
    assert not np.ptp(commands(player, 4 + TICK, 6)[8:], axis=0).any()
    player.steering = player.steering.changed(speed=1, reverse=True)
    commands(player, 6, 7)
    before = player.cycles
    commands(player, 7, 9)
    assert player.cycles - before == pytest.approx(-1)


def test_a_blend_takes_its_time_and_does_not_cancel_the_wave():
    opposite = WaveGait(period_s=2, yaw={"amplitude_deg": 20, "phase_per_link_deg": 36, "phase_deg": 180})
    player = player_of(WaveGait(period_s=2, yaw={"amplitude_deg": 40, "phase_per_link_deg": 36}))
    commands(player, 0, 2)
    player.steering = Steering(gait=opposite, blend_s=4)
    amplitudes = np.degrees(commands(player, 2, 7)[:, 1::2].std(axis=1)) * math.sqrt(2)
    assert amplitudes == pytest.approx(np.interp(np.arange(1, 81) * TICK, [0, 4], [40, 20]), abs=0.8)


@pytest.mark.parametrize("inputs", [{"turn": 0.6, "speed": 0.5}, {"turn": 1, "reverse": True, "pan_deg": 20}])
def test_a_steered_gait_can_be_kept_as_a_gait(inputs):
    player = player_of(SIDEWAYS.changed(period_s=4), **inputs)
    kept = commands(GaitPlayer(steered_gait(player.steering, RIG.robot), SPEC), 0, 8)
    assert commands(player, 0, 8)[20:] == pytest.approx(kept[20:], abs=0.01)


def test_a_gait_that_only_changes_pace_keeps_its_kind():
    assert steered_gait(Steering(gait=SIDEWAYS, speed=0.5), RIG.robot) == SIDEWAYS.changed(period_s=2.5)


def test_a_gait_that_does_not_fit_is_refused_to_the_caller():
    player = player_of(SIDEWAYS)
    with pytest.raises(InputError, match="robot has 20"):
        player.steering = Steering(gait=TableGait(period_s=1, angles_deg=[[0, 0]]))
    assert player.steering.gait == SIDEWAYS


def test_another_thread_may_steer():
    player, guard = player_of(SIDEWAYS), Guard(SPEC.commands, TICK)

    def steer():
        for change in range(300):
            player.steering = Steering(gait=GAITS[change % 3], turn=math.sin(change))

    thread, tick = threading.Thread(target=steer), 0
    thread.start()
    while thread.is_alive() or tick < 50:
        guard.limit(player((tick := tick + 1) * TICK, {}))
    assert not guard.slowed.any()
