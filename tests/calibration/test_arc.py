import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from undula.calibration.arc import fit_arc
from undula.errors import InputError


def arc(sweep_deg, noise_m, radius_m=0.05, seed=0):
    angles = np.radians(np.linspace(0, sweep_deg, 400))
    points = radius_m * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    return angles, points + np.random.default_rng(seed).normal(0, noise_m, points.shape)


@given(st.floats(30, 700), st.floats(0.02, 2), st.integers(0, 1000))
def test_the_angle_is_recovered_in_any_plane(sweep_deg, radius_m, seed):
    angles, points = arc(sweep_deg, 1e-4 * radius_m, radius_m, seed)
    found = fit_arc(Rotation.random(random_state=seed).apply(points) + np.array([1.0, -2.0, 0.5]))
    assert found.radius == pytest.approx(radius_m, rel=0.003)
    assert found.residual == pytest.approx(math.sqrt(2) * 1e-4 * radius_m, rel=0.15)
    assert np.sign(found.angles[-1]) * found.angles == pytest.approx(angles, abs=0.003)


def test_a_flat_track_turns_anticlockwise_and_keeps_its_gaps():
    angles, points = arc(-30, 1e-5)
    angles[50:60] = points[50:60] = math.nan
    assert fit_arc(points[:, :2]).angles == pytest.approx(angles, abs=0.003, nan_ok=True)


def test_whether_an_arc_is_too_short_depends_on_its_noise():
    assert fit_arc(arc(30, 1e-4)[1]).radius == pytest.approx(0.05, rel=0.03)
    assert fit_arc(arc(5, 1e-6)[1]).radius == pytest.approx(0.05, rel=0.03)
    with pytest.raises(InputError, match="too short"):
        fit_arc(arc(5, 1e-4)[1])


@pytest.mark.parametrize(
    ("track", "reason"),
    [
        (np.ones((50, 3)), "never moves"),
        (np.full((50, 3), math.nan), "hidden"),
        (np.outer(np.arange(50.0), [1, 2, 3]), "too short|not move on a circle"),
        (np.random.default_rng(0).normal(size=(200, 3)), "not move on a circle"),
    ],
)
def test_a_track_that_is_no_arc_is_refused(track, reason):
    with pytest.raises(InputError, match=reason):
        fit_arc(track)
