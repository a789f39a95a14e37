"""The command that hands a robot to a person."""

from typing import Any

COMMANDS: tuple[Any, ...] = ()
