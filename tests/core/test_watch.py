"""The guard's limits on measurements, on a virtual clock so that each tick can be counted."""

import signal

import numpy as np
import pytest

from undula.clock import VirtualClock
from undula.descriptions.safety import Safety
from undula.device import CommandChannel, Device, DeviceSpec, Sample, SensorChannel
from undula.errors import Fault, Interrupted
from undula.runner import run
from undula.runs.record import MemoryRecorder
from undula.watch import Tripped

PERIOD_S, SAMPLE_S, ONSET_S = 0.05, 0.01, 1.0
HEALTHY = {
    "power": {"electrical_w": 6.0, "voltage_v": 6.0, "current_a": 1.0},
    "servos": {"joint_0_current_a": 0.1, "joint_0_temperature_c": 30.0},
    "position": {"x_m": 0.0, "y_m": 0.0},
}
ARENA = {"x_m": (-1, 1), "y_m": (-1, 1)}


class Ailing(Device):
    """Reports healthy values, but for what `ailment(time)` gives. A sensor that maps to None is silent."""

    def __init__(self, ailment, can_release=True, **safety):
        sensors = tuple(SensorChannel(name, tuple(columns)) for name, columns in HEALTHY.items())
        spec = DeviceSpec((CommandChannel("joint_0", "rad", -1, 1, 10),), sensors, PERIOD_S)
        super().__init__(Safety(**safety).applied_to(spec), VirtualClock())
        self.ailment, self.can_release = ailment, can_release
        self.given, self.frames, self.stopped_at, self.released = 0, 0, None, False

    def _write(self, command):
        return command

    def _read(self):
        samples = []
        while (time := self.frames * SAMPLE_S) <= self.clock.now() + 1e-9:
            self.frames += 1
            changes = self.ailment(time)
            for name, columns in HEALTHY.items():
                if changes.get(name, {}) is not None:
                    samples.append(
                        Sample(name, time, np.array([*(columns | changes.get(name, {})).values()]))
                    )
        self.given += len(samples)
        return samples

    def _stop(self):
        self.stopped_at = self.clock.now()

    def _release(self):
        self.released = self.can_release
        return self.can_release


def after_onset(changes):
    return lambda time: changes if time >= ONSET_S - 1e-9 else {}


def play(device, seconds=6):
    recorder = MemoryRecorder()
    with device:
        try:
            run(device, lambda time, samples: [0.0], seconds, recorder)
        except Tripped as error:
            assert str(error) == recorder.result().outcome.reason  # noqa: PT017 (some runs do not trip)
    return recorder.result()


@pytest.mark.parametrize(
    ("changes", "reason", "grace_s", "released"),
    [
        ({"power": {"current_a": 9}}, "Overcurrent at 2.00 s: current_a is 9", 1, True),
        ({"servos": {"joint_0_current_a": -0.6}}, "joint_0_current_a is -0.6", 1, True),
        ({"servos": {"joint_0_temperature_c": 70}}, "Overheating", 0.05, True),
        ({"power": {"voltage_v": 3.5}}, "Undervoltage", 0.25, False),
        ({"position": {"y_m": -1.1}}, "The arena's edge", 0.05, False),
        ({"position": {"x_m": np.nan}}, "Marker lost", 3, False),
        ({"power": {"current_a": 9, "voltage_v": 3.5}}, "current_a is 9, above 6, and voltage_v", 0.25, True),
        ({"power": {"current_a": np.nan}}, "current_a has had no value", 1, False),
        ({"power": {"electrical_w": -6}}, "Reversed meter", 1, False),
        ({"position": None}, "nothing has come on 'position'", 1, False),
    ],
)
def test_each_fault_stops_the_run_at_once_with_its_reason_and_every_sample(
    changes, reason, grace_s, released
):
    device = Ailing(after_onset(changes), arena=ARENA)
    recorded = play(device)
    assert recorded.outcome.status == "failed"
    assert reason in recorded.outcome.reason
    assert -1e-9 <= device.stopped_at - (ONSET_S + grace_s) <= 2 * PERIOD_S
    assert recorded.streams["sent"].times[-1] < device.stopped_at
    assert device.released is released
    assert sum(len(recorded.streams[name].times) for name in HEALTHY) == device.given


def test_a_board_that_cannot_let_go_says_to_cut_the_power():
    recorded = play(Ailing(after_onset({"power": {"current_a": 9}}), can_release=False))
    assert "CUT THE POWER" in recorded.outcome.reason


def test_a_climbing_rig_holds_on():
    device = Ailing(after_onset({"power": {"current_a": 9}}), release=False)
    assert "Overcurrent" in play(device).outcome.reason
    assert not device.released


def test_a_gaits_peaks_do_not_add_up_but_a_flickering_stall_does():
    def above_for(share):
        return lambda time: {"power": {"current_a": 9}} if time % 0.5 > 0.5 * (1 - share) else {}

    assert play(Ailing(above_for(0.25)), 20).outcome.status == "completed"
    assert "Overcurrent" in play(Ailing(above_for(0.8)), 20).outcome.reason


def test_a_marker_that_turns_away_each_cycle_is_not_lost():
    device = Ailing(lambda time: {"position": {"x_m": np.nan}} if time % 2 > 0.3 else {}, arena=ARENA)
    assert play(device, 20).outcome.status == "completed"


def test_what_was_over_before_the_run_does_not_end_it():
    device = Ailing(lambda time: {"position": {"x_m": 5.0}} if time < 1 else {}, arena=ARENA)
    device.clock.sleep_until(2)
    assert play(device).outcome.status == "completed"


def test_a_limit_that_is_passed_already_keeps_the_robot_from_being_engaged():
    device = Ailing(lambda time: {"power": {"voltage_v": 3}})
    recorded = play(device)
    assert "Undervoltage before the start" in recorded.outcome.reason
    assert device.stopped_at is None  # only an enabled device is ever stopped
    assert len(recorded.streams["power"].times) == 1


def test_ctrl_c_during_the_stop_outranks_the_fault_and_keeps_its_message():
    device = Ailing(after_onset({"power": {"current_a": 9}}), can_release=False)
    device._stop = lambda: signal.raise_signal(signal.SIGINT)
    with pytest.raises(Interrupted) as raised:
        play(device)
    assert "CUT THE POWER" in raised.value.__notes__[0]


def test_a_loop_that_stood_still_does_not_start_moving_again():
    device, recorder = Ailing(lambda time: {}), MemoryRecorder()

    def suspend(time):
        device.clock.sleep_until(device.clock.now() + 5 * (time >= 1))

    with device, pytest.raises(Fault, match="stood still"):
        run(device, lambda time, samples: [0.0], 60, recorder, on_tick=suspend)
    assert recorder.result().streams["sent"].times[-1] == pytest.approx(1)
