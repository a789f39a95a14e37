"""The one model of the servo wire: 255 levels, three bytes a servo, one servo after another.

The driver, the board's emulator and the simulators all quantise and time commands with it.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from undula.arrays import Floats, Ints
from undula.descriptions.files import Description
from undula.descriptions.snake import Snake
from undula.device import CommandChannel
from undula.errors import InputError

MAX_COUNT = 254
"""The highest address and position, since 255 starts a command."""
BYTES_PER_COMMAND = 3
BITS_PER_BYTE = 10
"""8N1: a start bit, eight data bits and a stop bit."""

Baud: TypeAlias = Literal[2400, 9600]


class JointWiring(Description):
    """Where a joint's servo is plugged in, and how its angle becomes a count.

    count = centre_count + sign · angle / scale
    """

    address: int = Field(ge=0, le=MAX_COUNT)
    port: str | None = Field(default=None, min_length=1)
    """Needed only when it differs from the rig's."""
    sign: Literal[-1, 1] = 1
    centre_count: float = Field(default=127.0, ge=0, le=MAX_COUNT)
    scale_deg_per_count: float = Field(default=85 / 127, ge=0.01, le=10)
    min_deg: float = Field(default=-180.0, ge=-180, le=180)
    max_deg: float = Field(default=180.0, ge=-180, le=180)

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        if self.min_deg >= self.max_deg:
            raise ValueError("min_deg must be less than max_deg.")
        return self


class Wire:
    """The serial lines to a snake's servos. Each port sends its joints in order, and ports send in parallel.

    By default there is one port, with joint j at address j.
    """

    def __init__(
        self, snake: Snake, baud: Baud = 9600, joints: Sequence[JointWiring] = (), port: str | None = None
    ) -> None:
        self.baud = baud
        self.joints = tuple(joints) or _in_order(snake.joints)
        self.ports: dict[str | None, list[int]] = {}
        """The joints on each port."""
        for index, joint in enumerate(self.joints):
            self.ports.setdefault(joint.port or port, []).append(index)
        self._check_addresses(snake)

        self.byte_time_s = BITS_PER_BYTE / baud
        self.command_time_s = BYTES_PER_COMMAND * self.byte_time_s
        self.frame_time_s = self.command_time_s * max(map(len, self.ports.values()))
        self.send_offsets_s = np.zeros(snake.joints)
        for indices in self.ports.values():
            self.send_offsets_s[indices] = self.command_time_s * np.arange(len(indices))

        self._centres = np.array([joint.centre_count for joint in self.joints])
        self._steps = np.radians([joint.sign * joint.scale_deg_per_count for joint in self.joints])
        self._lowest, self._highest = self._count_limits(snake.joint_limit_deg)
        lows, highs = np.sort([self.decode(self._lowest), self.decode(self._highest)], axis=0).tolist()
        self.channels = tuple(
            CommandChannel(
                name=f"joint_{index}",
                unit="rad",
                low=low,
                high=high,
                max_rate=snake.servo.max_speed_rad_s,
                rest=min(max(0.0, low), high),
                send_offset_s=float(self.send_offsets_s[index]),
            )
            for index, (low, high) in enumerate(zip(lows, highs, strict=True))
        )
        """The command channels of any device behind this wire."""

    def encode(self, angles: Floats) -> Ints:
        """Return the nearest count within each joint's limits, for angles in rad along the last axis."""
        counts = np.rint(self._centres + angles / self._steps)
        return np.asarray(np.clip(counts, self._lowest, self._highest), dtype=np.int64)

    def decode(self, counts: Ints) -> Floats:
        """Return the angles in rad that counts stand for."""
        angles: Floats = (counts - self._centres) * self._steps + 0.0  # + 0.0 turns −0 into 0
        return angles

    def decode_joint(self, joint: int, count: int) -> float:
        """Return the angle in rad that a count stands for on one joint."""
        return float((count - self._centres[joint]) * self._steps[joint])

    def quantise(self, angles: Floats) -> Floats:
        """Return angles as the servos would receive them."""
        return self.decode(self.encode(angles))

    def _check_addresses(self, snake: Snake) -> None:
        if len(self.joints) != snake.joints:
            raise InputError(
                f"joints lists {len(self.joints)}, but a robot of {snake.links} links has {snake.joints}. "
                "List every joint, or set the robot's `links`."
            )
        for port, indices in self.ports.items():
            address, uses = Counter(self.joints[index].address for index in indices).most_common(1)[0]
            if uses > 1:
                first, second, *_ = (index for index in indices if self.joints[index].address == address)
                raise InputError(
                    f"joints[{first}] and joints[{second}] have the duplicate address {address} "
                    f"on {port or 'one port'}. Give each its own address, or another port."
                )

    def _count_limits(self, joint_limit_deg: float) -> tuple[Ints, Ints]:
        """Return each joint's lowest and highest count, rounded inward so that no limit is passed."""
        limits = []
        for index, joint in enumerate(self.joints):
            low, high = max(joint.min_deg, -joint_limit_deg), min(joint.max_deg, joint_limit_deg)
            ends = [joint.centre_count + joint.sign * end / joint.scale_deg_per_count for end in (low, high)]
            lowest, highest = (
                max(0, math.ceil(min(ends) - 1e-9)),
                min(MAX_COUNT, math.floor(max(ends) + 1e-9)),
            )
            if low > high or lowest > highest:
                raise InputError(
                    f"joints[{index}] can reach no angle between its min_deg and max_deg. "
                    "Check them against its centre_count, its scale and the robot's joint_limit_deg."
                )
            limits.append((lowest, highest))
        lowest_counts, highest_counts = np.array(limits).T
        return lowest_counts, highest_counts


def _in_order(joints: int) -> tuple[JointWiring, ...]:
    """Return the default wiring, which goes on to a further port when a port's addresses run out."""
    places = (divmod(index, MAX_COUNT + 1) for index in range(joints))
    return tuple(JointWiring(address=address, port=f"port {n + 1}" if n else None) for n, address in places)
