"""The search's bookkeeping, on an evaluator that is a formula."""

from pathlib import Path

import numpy as np
import pytest

from undula.controllers.gaits.library import load_gait
from undula.descriptions.snake import Snake
from undula.errors import InputError
from undula.learning.evaluation.trial import TrialResult
from undula.learning.search.finals import final_check
from undula.learning.search.log import read_costs
from undula.learning.search.loop import Search
from undula.learning.search.settings import SearchSettings
from undula.metrics import Score

LOG = Path("log.csv")


class Formula:
    def __init__(self):
        self.trials = []

    def __call__(self, trials):
        self.trials += trials
        return [self.result(*trial) for trial in trials]

    def result(self, gait, snake):
        pose = gait.angles(np.zeros(20))
        resistance = abs(gait.period_s - 1) + np.abs(pose - 0.1).mean() + snake.skin.friction
        return TrialResult(Score(gait.period_s / 10, 1, 100 * pose[0], 0, 0, 1, 1, 1, resistance))


def search(path=LOG, **settings):
    started, evaluator = Search(SearchSettings(**({"evaluations": 205} | settings)), Snake()), Formula()
    started.run(evaluator, path)
    return started, evaluator.trials


def test_every_evaluation_is_logged_and_the_budget_is_exact():
    finished, trials = search(variations=3)
    costs = list(read_costs(LOG))
    assert (len(costs), len(trials), len({trial.snake for trial in trials})) == (205, 615, 3)
    assert finished.shortlist(5)[0].verdict.cost == min(costs)


@pytest.mark.parametrize(
    "settings",
    [
        *(
            {"optimiser": name}
            for name in ("cma-es", "pbil", "ga", "map-elites", "random", "hill", "annealing")
        ),
        {"optimiser": "ga", "preset": "thesis", "encoding": "tape"},
        {"optimiser": "map-elites", "encoding": "fourier", "starts": [load_gait("sidewinding")]},
        {"encoding": "table", "starts": [load_gait("sidewinding"), load_gait("rectilinear")]},
    ],
    ids=lambda settings: "-".join(value for value in settings.values() if isinstance(value, str)),
)
def test_a_log_cut_anywhere_resumes_to_the_same_end(settings):
    unbroken, all_trials = search(**settings)
    whole = LOG.read_bytes()
    for kept in (5, len(whole) * 2 // 3, len(whole) - 1, len(whole)):
        LOG.write_bytes(whole[:kept])
        resumed, trials = search(**settings)
        assert LOG.read_bytes() == whole
        assert resumed.shortlist(10) == unbroken.shortlist(10)
        assert kept == 5 or len(trials) < len(all_trials) / 2
    assert trials == []


def test_another_search_cannot_take_over_a_log():
    search(seed=1)
    whole = LOG.read_bytes()
    with pytest.raises(InputError, match="line 2, is not what this search would write"):
        search(seed=2)
    assert LOG.read_bytes() == whole


def test_a_known_gait_is_tried_first():
    _, trials = search(starts=[load_gait("lateral_rolling")], evaluations=3)
    assert trials[0].gait.yaw.amplitude_deg == pytest.approx(
        load_gait("lateral_rolling").yaw.amplitude_deg, rel=1e-3
    )


def test_the_winner_is_decided_by_the_final_check_on_new_robots():
    class Contrary(Formula):
        def result(self, gait, snake):
            return TrialResult(Score(specific_resistance_electrical=10 - gait.period_s))

    finished, searched = search()
    check = Contrary()
    finalists = final_check(finished.shortlist(20), finished.settings, Snake(), check)
    periods = [finalist.gait.period_s for finalist in finalists]
    assert periods == sorted(periods, reverse=True)
    assert len(periods) == 6
    assert not {trial.snake for trial in searched} & {trial.snake for trial in check.trials}
