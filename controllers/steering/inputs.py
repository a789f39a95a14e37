"""What a driver asks of the snake."""

import math

from pydantic import Field

from undula.controllers.gaits.library import AnyGait
from undula.descriptions.files import Description

MAX_SPEED = 2.0


class Steering(Description):
    """A gait and the inputs that steer it. It is immutable: `changed` gives the next one."""

    gait: AnyGait
    speed: float = Field(default=1.0, ge=0, le=MAX_SPEED)
    """A multiple of the gait's own pace. 0 stands still."""
    turn: float = Field(default=0.0, ge=-1, le=1)
    """1 is hard to the left of the way that it travels, and −1 hard to the right."""
    reverse: bool = False
    pan_deg: float | None = Field(default=None, ge=-90, le=90)
    """Where the head looks, to the left of the way that the body faces."""
    tilt_deg: float | None = Field(default=None, ge=-90, le=90)
    """Where it looks above the ground. With neither angle, the head swings with the gait."""
    blend_s: float = Field(default=1.0, ge=0, le=3600)
    """How long this gait takes to replace another."""

    @property
    def gaze(self) -> tuple[float, float] | None:
        """Pan and tilt in rad, if the head is aimed."""
        if self.pan_deg is None and self.tilt_deg is None:
            return None
        return math.radians(self.pan_deg or 0), math.radians(self.tilt_deg or 0)

    @property
    def pace(self) -> float:
        """The speed, negative in reverse."""
        return -self.speed if self.reverse else self.speed

    @property
    def forward_turn(self) -> float:
        """The turn that gives this one's shapes when played forward: backing up retraces a bend."""
        return -self.turn if self.reverse else self.turn
