import pytest

from device_contract import SimulatorContract
from undula.descriptions.snake import Snake
from undula.descriptions.terrain import Terrain
from undula.sim.snake.body import SimulatedSnake
from undula.sim.snake.mujoco_body import MujocoBody
from undula.wire import Wire


class TestMujocoSnake(SimulatorContract):
    @pytest.fixture
    def device(self):
        return SimulatedSnake(MujocoBody(Snake(), Terrain()), Wire(Snake()))
