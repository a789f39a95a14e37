"""Real files from public repositories. The expected values are cells of those files."""

import numpy as np
import pytest

from undula.errors import InputError
from undula.logs.reading import read_log


@pytest.mark.parametrize(
    ("name", "frames", "rate_hz", "marker", "first_m"),
    [
        ("motive_1.21_rigid_body.csv", 250, 120, "Rigid Body 1", [0.060002, 0.019150, 0.076611]),
        ("motive_1.23_markers.csv", 200, 360, "Unlabeled 1036", [2.659742, -0.830794, -2.862192]),
        ("vicon_trajectories.csv", 120, 100, "gauche_ext", [0.0441628, -0.276862, 0.675697]),
        ("markers_comma.trc", 93, 100, "ASISr", [0.6516759, 0.3134902, 0.1789877]),
        ("optotrak.tsv", 10, 50, "Beam2", [0.3493838, -0.5614701, -2.5520032]),
    ],
)
def test_tracker_exports(shared, name, frames, rate_hz, marker, first_m):
    log = read_log(shared / "data" / name)
    assert log.times == pytest.approx(np.arange(frames) / rate_hz)
    assert log.track(marker)[0] == pytest.approx(first_m, abs=1e-6)


def test_c3d_keeps_its_gaps(shared):
    pytest.importorskip("ezc3d")
    points = np.array(list(read_log(shared / "data/optotrak.c3d").markers.values()))
    assert points.shape == (54, 29, 3)
    assert np.isnan(points[..., 0]).sum() == 59


@pytest.mark.parametrize(
    ("name", "columns", "first_times_s", "first_volts"),
    [
        ("rigol_ds1054z.csv", "time,-,voltage", [-3e-7, -2.995e-7], 0.96),
        ("rigol_ds1102e.csv", "time,voltage", [-6e-4, -5.98e-4], -1.28),
        ("battery_sag.csv", "time:ms,voltage:mV", [53.370, 53.375], 7.879),
    ],
)
def test_voltages(shared, name, columns, first_times_s, first_volts):
    log = read_log(shared / "data" / name, columns)
    assert log.times[:2] == pytest.approx(first_times_s)
    assert log.signal("voltage")[0] == pytest.approx(first_volts)


@pytest.mark.parametrize(
    ("name", "columns", "reason"),
    [
        ("motive_1.23_empty.csv", None, "frames but no markers"),
        ("battery_sag.csv", None, "no unit of time"),
        ("battery_sag.csv", "time:ms,voltage:mV", "no current column"),
    ],
)
def test_files_that_cannot_serve(shared, name, columns, reason):
    with pytest.raises(InputError, match=reason):
        read_log(shared / "data" / name, columns).signal("current")
