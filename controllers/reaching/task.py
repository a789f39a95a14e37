"""What the arm is asked to do."""

from typing import Annotated, Self, TypeAlias

from pydantic import Field, model_validator

from undula.descriptions.files import Description

TARGET = "target"
"""The stream in which a run logs a target that moves."""

MAX_HORIZON_S = 20.0
MAX_HOLDS = 400
MAX_WAYPOINTS = 100
MAX_OBSTACLES = 32

_Coordinate = Annotated[float, Field(ge=-100, le=100)]
Point: TypeAlias = tuple[_Coordinate, _Coordinate, _Coordinate]


class Waypoint(Description):
    """Where the tip should be at a time."""

    time_s: float = Field(ge=0)
    position_m: Point


class Obstacle(Description):
    """A ball that the arm must stay out of."""

    centre_m: Point
    radius_m: float = Field(gt=0, le=100)


class Task(Description):
    """Bring the tip to a target at the horizon, with little effort (30), in the markers' frame."""

    target_m: Point
    horizon_s: float = Field(default=2.0, ge=0.05, le=MAX_HORIZON_S)
    min_tension_n: float = Field(default=0.0, ge=0)
    max_tension_n: float = Field(default=2.5, gt=0, le=1e6)
    effort_weight_m2_n2: float = Field(default=1e-7, ge=1e-12, le=1)
    """The squared error that one squared newton, on one cable for one hold, is worth."""
    hold_s: float = Field(default=0.05, ge=0.01, le=1)
    """How long each row of tensions lasts."""
    cautious: bool = False
    """Whether to spend effort on relying less on the model: start as late as will do, and pull smoothly."""
    waypoints: tuple[Waypoint, ...] = Field(default=(), max_length=MAX_WAYPOINTS)
    path: tuple[Waypoint, ...] = ()
    """The corners of a line that the tip follows from the first's time to the last's."""
    obstacles: tuple[Obstacle, ...] = Field(default=(), max_length=MAX_OBSTACLES)
    clearance_m: float = Field(default=0.015, ge=0, le=10)
    """The room to leave between an obstacle and the line through the markers."""

    @property
    def tolerance_m(self) -> float:
        """The predicted miss that counts as a hit. Caution gives up some precision that a model may lack."""
        return 6e-3 if self.cautious else 2e-3

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.max_tension_n <= self.min_tension_n:
            raise ValueError(f"the tension limit must be above the pretension, {self.min_tension_n:g} N.")
        if self.horizon_s > MAX_HOLDS * self.hold_s:
            raise ValueError(
                f"a plan has at most {MAX_HOLDS} holds. Shorten the horizon, or lengthen the holds."
            )
        for point in (*self.waypoints, *self.path):
            if point.time_s > self.horizon_s + 1e-9:
                raise ValueError(
                    f"a point at {point.time_s:g} s is after the horizon, {self.horizon_s:g} s. Move either."
                )
        if any(early.time_s >= late.time_s for early, late in zip(self.path, self.path[1:], strict=False)):
            raise ValueError("each time on the path must be later than the last. Sort them.")
        return self
