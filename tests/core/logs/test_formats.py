"""The exports of trackers and instruments. Each tracker's file holds the same marker, hidden in frame two."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from undula.errors import InputError
from undula.logs.reading import read_log

TIP = np.array([[0.0015, 0.002, 0.003], [math.nan] * 3, [0.007, 0.008, 0.009]])
TRACKERS = {
    "Optotrak": """Number of frames: 3
Frequency: 50
Units: mm

Frame,arm tip x,arm tip y,arm tip z
1,1.5,2,3,
2,-3.697314E28,-3.697314E28,-3.697314E28,
3,7,8,9,
""",
    "Motive": """Format Version,1.23,Export Frame Rate,50.000000,Length Units,Millimeters

,Type,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body
,Name,arm tip,arm tip,arm tip,arm tip,arm tip,arm tip,arm tip
,ID,1,1,1,1,1,1,1
,,Rotation,Rotation,Rotation,Rotation,Position,Position,Position
Frame,Time (Seconds),X,Y,Z,W,X,Y,Z
0,0.000,0,0,0,1,1.5,2,3
1,0.021,,,,,,,
2,0.040,0,0,0,1,7,8,9
""",
    "Vicon": """Devices
1000
,,Plate
Frame,Sub Frame,Fx
,,N
1,0,5

Trajectories
50
,,rig:arm tip,,
Frame,Sub Frame,X,Y,Z
,,mm,mm,mm
1,0,1.5,2,3
2,0,,,
3,0,7,8,9
""",
    "Qualisys": """NO_OF_FRAMES,900
FREQUENCY,50
MARKER_NAMES,arm tip
Frame,Time,arm tip X,arm tip Y,arm tip Z,
1,0.00,1.5,2,3
2,0.02,0.000,0.000,0.000
3,0.04,7,8,9
""",
    "TRC": """PathFileType,4,(X/Y/Z),a.trc
DataRate,CameraRate,NumFrames,NumMarkers,Units
50,50,652,1,mm
Frame#,Time,arm tip,,
,,X1,Y1,Z1

1,0,1.5,2,3
2,0.02,,,
3,0.04,7,8,9
""",
}


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), ("\t", "."), (";", ",")])
@pytest.mark.parametrize("name", TRACKERS)
def test_a_tracker_export_is_detected_and_read_in_metres(write, name, separator, mark):
    log = read_log(write("export", TRACKERS[name].replace(",", separator).replace(".", mark)))
    assert log.format == name
    assert log.times == pytest.approx([0, 0.02, 0.04])
    np.testing.assert_allclose(log.track("arm tip"), TIP)


def test_vicon_ends_at_the_next_section_and_not_at_a_garbled_frame(write):
    text = TRACKERS["Vicon"].replace("2,0,,,", "NaN,0,,,") + "\nJoints\n50\n1,0,4,4,4\n"
    np.testing.assert_allclose(read_log(write("export", text)).track(), TIP[::2])


def test_a_garbled_cell_does_not_turn_tabs_into_spaces(write):
    text = TRACKERS["Optotrak"].replace(",", "\t").replace("-3.697314E28", "about 4", 1)
    np.testing.assert_allclose(read_log(write("export", text)).track("arm tip"), TIP)


def test_qualisys_needs_no_headings_frames_or_times(write):
    log = read_log(write("bare.tsv", "FREQUENCY\t50\nMARKER_NAMES\tarm tip\n1.5\t2\t3\n0\t0\t0\n7\t8\t9\n"))
    assert log.times == pytest.approx([0, 0.02, 0.04])
    np.testing.assert_allclose(log.track(), TIP)


def test_video_analysis_has_seconds_but_no_length_unit(write):
    log = read_log(write("video.txt", "mass A\nt\tx\ty\n0,0\t1,5\t2\n0,5\t3\t4\n"))
    assert log.times.tolist() == [0, 0.5]
    assert log.track("mass A", any_unit=True).tolist() == [[1.5, 2], [3, 4]]
    with pytest.raises(InputError, match="no unit of length"):
        log.track()


def test_c3d_is_read_and_a_cut_one_is_refused():
    file = pytest.importorskip("ezc3d").c3d()
    point = file["parameters"]["POINT"]
    point["RATE"]["value"], point["LABELS"]["value"], point["UNITS"]["value"] = [50], ["arm tip"], ["mm"]
    file["data"]["points"] = np.vstack([1000 * TIP.T, np.ones(3)])[:, None]
    file.write("take.c3d")
    log = read_log("take.c3d")
    assert log.times == pytest.approx([0, 0.02, 0.04])
    np.testing.assert_allclose(log.track(), TIP, rtol=1e-6)

    Path("cut.c3d").write_bytes(Path("take.c3d").read_bytes()[:512] + bytes(600))
    with pytest.raises(InputError, match="damaged"):
        read_log("cut.c3d")


@pytest.mark.parametrize(
    "text",
    [
        "X,CH1,Start,Increment,\nSequence,Volt,-1e-3,2e-3\n0,1.5,\n1,2.5,\n",
        "X,CH1,\nSecond,Volt,\n-1e-3,1.5,\n1e-3,2.5,\n",
    ],
)
def test_rigol_counts_samples_or_seconds(write, text):
    log = read_log(write("scope.csv", text))
    assert log.times == pytest.approx([-0.001, 0.001])
    assert log.signal("voltage").tolist() == [1.5, 2.5]


def test_a_bam_value_that_is_no_number_is_a_noted_gap(write):
    entries = [{"timestamp": time, "position": cell} for time, cell in enumerate([0.5, [1], "lost", 2])]
    log = read_log(write("bench", json.dumps({"entries": entries})))
    assert log.signal("angle") == pytest.approx([0.5, math.nan, math.nan, 2], nan_ok=True)
    assert "2 cells" in log.notes[0]


def test_bam_states_its_load_and_when_the_torque_is_on(write):
    entries = [
        {"timestamp": 0.1, "position": 0.5, "goal_position": 1, "torque_enable": True},
        {"timestamp": 0.3, "position": None, "goal_position": 1, "torque_enable": False},
    ]
    log = read_log(write("bench", json.dumps({"mass": 0.5, "length": 0.1, "entries": entries})))
    assert (log.load_mass_kg, log.load_length_m) == (0.5, 0.1)
    assert log.signal("powered").tolist() == [1, 0]
    assert log.signal("angle") == pytest.approx([0.5, math.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"entries": [{"timestamp": 0.1, "posi', "cut short"),
        ('{"name": "a gait"}', "not a BAM log"),
        pytest.param("[" * 200_000, "nests too deeply", id="nested"),
        (TRACKERS["Optotrak"].replace("mm", "furlongs"), "length unit is 'furlongs'"),
        (TRACKERS["Qualisys"].replace("FREQUENCY,50", "FREQUENCY,0"), "frame rate is '0'"),
        ("Format Version,1.23,Export Frame Rate,50\n\nFrame,Time\n0,0.0\n1,0.02\n", "no markers"),
        ("X,CH1,\nSequence,Volt,\n0,1.5\n1,2.5\n", "no Start and Increment"),
    ],
)
def test_a_faulty_export_is_refused_with_the_reason(write, text, reason):
    with pytest.raises(InputError, match=reason):
        read_log(write("export", text))
