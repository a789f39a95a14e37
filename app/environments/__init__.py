"""Gymnasium environments. Importing this registers `undula/Snake-v0` and `undula/Arm-v0`."""

from undula.errors import import_extra

_gymnasium = import_extra("gymnasium", "gymnasium", "A Gymnasium environment")
_gymnasium.register("undula/Snake-v0", entry_point="undula.app.environments.snake:SnakeEnv")
_gymnasium.register("undula/Arm-v0", entry_point="undula.app.environments.arm:ArmEnv")
