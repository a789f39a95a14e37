import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from undula.controllers.reaching.dynamics import shares
from undula.controllers.reaching.sqp import minimise, solve_box


@given(st.integers(0, 10_000), st.integers(1, 30), st.sampled_from([1e-6, 1e-3, 1.0]))
def test_the_bounded_step_is_as_good_as_scipys(seed, rows, weight):
    random = np.random.default_rng(seed)
    jacobian, values = random.normal(0, 0.1, (rows, 20)), random.normal(size=rows)
    weights, centre = weight * random.uniform(1, 10, 20), random.normal(size=20)
    low, high = -random.random(20), random.random(20)
    matrix, wanted = np.vstack([jacobian, np.diag(weights**0.5)]), np.append(-values, weights**0.5 * centre)
    best = lsq_linear(matrix, wanted, (low, high), method="bvls", tol=1e-14)
    step = solve_box(jacobian, values, weights, centre, low, high)
    assert ((low <= step) & (step <= high)).all()
    assert np.sum((matrix @ step - wanted) ** 2) / 2 == pytest.approx(best.cost, rel=1e-4)


@pytest.mark.parametrize(("high", "expected"), [(2.0, (1.0, 1.0)), (0.5, (0.5, 0.25))])
def test_rosenbrocks_valley_is_followed_to_its_end_or_to_a_bound(high, expected):
    def residuals(x):
        return np.array([10 * (x[1] - x[0] ** 2), 1 - x[0]]), lambda: np.array([[-20 * x[0], 10], [-1, 0]])

    found = minimise(residuals, np.array([-1.2, 0.5]), (-2.0, high), np.full(2, 1e-8), np.zeros(2), 100)
    assert found.variables == pytest.approx(expected, abs=2e-3)


def test_holds_are_shared_among_steps_that_they_do_not_line_up_with():
    covered = shares(np.array([0.0, 0.05, 0.1]), np.array([-0.02, 0.02, 0.06, 0.1, 0.14]))
    assert covered == pytest.approx(np.array([[1, 0, 0], [0.75, 0.25, 0], [0, 1, 0], [0, 0, 1]]))
