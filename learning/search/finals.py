"""Choose a winner among a search's best gaits.

A search's best costs flatter their gaits: they were picked for suiting a few particular robots, perhaps on an
engine without self-collision. So the best are tried again on robots that the search never saw.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from undula.controllers.gaits.gait import Gait
from undula.descriptions.snake import Snake
from undula.learning.evaluation.trial import Evaluator
from undula.learning.objective import Verdict
from undula.learning.search.loop import Candidate, behaviour, try_on_each, varied
from undula.learning.search.settings import SearchSettings
from undula.metrics import Score

_SCREENING_ROBOTS = 32
_FINAL_ROBOTS = 4


class Finalist(NamedTuple):
    """A gait after the final check."""

    gait: Gait
    robust: Verdict
    """Over the imperfect robots."""
    plain: Score
    """On the robot as described."""


def screen(
    candidates: Sequence[Candidate], settings: SearchSettings, snake: Snake, evaluator: Evaluator
) -> list[Candidate]:
    """Judge candidates again on many new robots, and return them best first. It takes a cheap evaluator."""
    gaits = [candidate.gait for candidate in candidates]
    results = try_on_each(evaluator, gaits, varied(snake, _SCREENING_ROBOTS, [settings.seed, 2]))
    judged = [
        Candidate(gait, settings.objective.judge(trials)) for gait, trials in zip(gaits, results, strict=True)
    ]
    return sorted(judged, key=lambda candidate: candidate.verdict.cost)


def final_check(
    ranked: Sequence[Candidate], settings: SearchSettings, snake: Snake, evaluator: Evaluator
) -> list[Finalist]:
    """Run the leading candidates on the most faithful evaluator, and return them with the winner first."""
    gaits = _leaders(ranked, settings.finalists)
    results = try_on_each(evaluator, gaits, [snake, *varied(snake, _FINAL_ROBOTS, [settings.seed, 3])])
    finalists = [
        Finalist(gait, settings.objective.judge(imperfect, plain), plain.score)
        for gait, (plain, *imperfect) in zip(gaits, results, strict=True)
    ]
    return sorted(finalists, key=lambda finalist: finalist.robust.cost)


def _leaders(ranked: Sequence[Candidate], count: int) -> list[Gait]:
    """Give no behaviour more than half of the places, in case it works only on the search's engine."""
    seen: Counter[object] = Counter()
    leaders: list[Gait] = []
    reserves: list[Gait] = []
    for gait, verdict in ranked:
        seen[behaviour(verdict)] += 1
        (leaders if seen[behaviour(verdict)] <= max(1, count // 2) else reserves).append(gait)
    return (leaders + reserves)[:count]
