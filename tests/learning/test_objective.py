from dataclasses import replace

import pytest

from undula.learning.evaluation.trial import TrialResult
from undula.learning.objective import Objective
from undula.metrics import Score


def trial(resistance=2.0, speed=0.1, heading=0.0, turn=0.0, roll=0.0, peak=5.0, overlap=0.0):
    score = Score(speed, 8 * speed, heading, turn, roll, 1.0, 3.0, resistance / 4, resistance)
    return TrialResult(replace(score, power_peak_electrical_w=peak), overlap)


def cost(objective, *trials):
    return Objective(**objective).judge(trials).cost


def test_the_cost_is_the_median_so_one_lucky_robot_does_not_count():
    assert cost({}, trial(0.1), trial(3), trial(4)) == 3


@pytest.mark.parametrize(("goal", "expected"), [("mechanical", 0.5), ("speed", 10), ("turning", 5.7296)])
def test_each_goal_has_its_cost(goal, expected):
    assert cost({"goal": goal}, trial(turn=-10)) == pytest.approx(expected, rel=1e-4)


def test_a_heading_prefers_a_poor_gait_on_course_to_a_fine_one_off_it():
    assert cost({"heading_deg": 180}, trial(5, heading=-175)) < cost(
        {"heading_deg": 180}, trial(0.5, heading=90)
    )


def test_passing_through_itself_costs_more():
    assert cost({}, trial(overlap=0.01)) == 3 * cost({}, trial())


@pytest.mark.parametrize(
    ("limit", "near", "far"),
    [
        ({"min_speed_m_s": 0.1}, {"speed": 0.09}, {"speed": 0.01}),
        ({"max_power_w": 5}, {"peak": 6}, {"peak": 9}),
        ({"max_roll_turns": 0}, {"roll": -0.3}, {"roll": 8}),
    ],
)
def test_any_gait_within_a_limit_beats_any_outside_it_and_nearer_is_better(limit, near, far):
    within = trial(float("inf"), roll=0.01)
    assert cost(limit, within) < cost(limit, trial(0.5, **near)) < cost(limit, trial(0.5, **far))
    assert Objective(**limit).judge([within]).within_limits
    assert not Objective(**limit).judge([within], plain=trial(**near)).within_limits


def test_one_rolling_trial_breaks_the_roll_limit():
    assert not Objective(max_roll_turns=1).judge([trial(), trial(), trial(roll=3)]).within_limits


def test_a_failed_trial_is_worse_than_anything():
    assert cost({}, trial(), trial(), TrialResult(failed=True)) > cost({"max_roll_turns": 0}, trial(roll=1e9))
