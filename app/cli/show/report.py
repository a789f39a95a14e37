"""Commands that write a report or a film."""

from typing import Any

COMMANDS: tuple[Any, ...] = ()
