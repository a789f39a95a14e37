"""Trials on MuJoCo, with self-collision."""

from undula.learning.evaluation.playing import PlayingEvaluator
from undula.learning.evaluation.trial import Conditions
from undula.sim.snake.mujoco_body import MujocoBody


class MujocoEvaluator(PlayingEvaluator):
    """A `PlayingEvaluator` on MuJoCo."""

    def __init__(self, conditions: Conditions, workers: int | None = None) -> None:
        super().__init__(MujocoBody, conditions, workers)
