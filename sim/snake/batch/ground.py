"""The ground's push and friction at each node, linearised about the last step so that they can be implicit.

Both carry their last impulse forward and correct it by the new velocity, as an augmented Lagrangian does.
One solve a step then tracks a stiff ground and true sticking, which springs and dampers would not.
"""

from typing import NamedTuple

from undula.sim.snake.batch.articulated import Articulated
from undula.sim.snake.batch.lanes import Lanes, above, clip, inlined, sqrt
from undula.sim.snake.batch.layout import Body, Robot
from undula.sim.snake.batch.vectors import Matrix, Symmetric, Vector

_LOAD_CARRIED = 0.6  # the share of the last step's push that the next one starts from
_TWIN_SHARPNESS = 10.0  # how abruptly the load goes over to the faster of two capsules
_TINY = 1e-24


class Planar(NamedTuple):
    """A symmetric matrix in the ground's plane."""

    xx: Lanes
    yy: Lanes
    xy: Lanes


@inlined
def slip(robot: Robot, spin: Vector, velocity: Vector) -> tuple[Lanes, Lanes]:
    """Return the velocity of the skin below a node."""
    return velocity.x - robot.radius * spin.y, velocity.y + robot.radius * spin.x


@inlined
def strain_skin(robot: Robot, body: Body, extra_spin: Vector, extra_velocity: Vector) -> None:
    """Add the slip that a node's own velocity does not show. The extras are a step's velocity products.

    Two capsules meet at a node, and slip differently while their joint turns. As in MuJoCo, the faster one
    takes the load, and the velocity products pass for slip, in proportion to the contact's response time.
    """
    own_x, own_y = slip(robot, body.spin, body.velocity)
    extra_x, extra_y = slip(robot, extra_spin, extra_velocity)
    reach = 0.5 * robot.radius * body.rate
    half_x, half_y = -reach * body.axis.y, reach * body.axis.x  # of the two slips' difference
    to_mean_x, to_mean_y = -robot.creep * extra_x - half_x, -robot.creep * extra_y - half_y
    x, y = own_x + to_mean_x, own_y + to_mean_y
    lead = (x * half_x + y * half_y) / (x * x + y * y + half_x * half_x + half_y * half_y + _TINY)
    side = clip(_TWIN_SHARPNESS * lead, -1.0, 1.0)
    body.strain_x += robot.grip * (to_mean_x + side * half_x)
    body.strain_y += robot.grip * (to_mean_y + side * half_y)


@inlined
def orient_skin(robot: Robot, body: Body, before: Vector) -> None:
    """Turn a node's friction cone with the two bodies that meet there. `before` is the other one's tangent.

    This changes nothing, even in the last bit, for a skin that is the same in every direction.
    """
    a, b = before, body.tangent
    per_size = 1 / (a.x * a.x + b.x * b.x + a.y * a.y + b.y * b.y + _TINY)
    xx, xy = (a.x * a.x + b.x * b.x) * per_size, (a.x * a.y + b.x * b.y) * per_size
    yy = (a.y * a.y + b.y * b.y) * per_size  # these three project onto the bodies' length

    # Skin that slides is judged by where it is going, and skin that sticks by the load that it bears.
    x, y, loose = body.strain_x, body.strain_y, (1 - body.held) * robot.grip
    slip_x, slip_y = slip(robot, body.spin, body.velocity)
    tailward = (a.x + b.x) * (x + loose * slip_x) + (a.y + b.y) * (y + loose * slip_y)
    along, across = (
        above(tailward, 0.0, robot.backward_friction, robot.forward_friction),
        robot.across_friction,
    )

    # Strain taken up on the slippery side would be a store of free energy on the grippy one.
    excess = max(0.0, along - body.along_friction) / along
    body.strain_x, body.strain_y = x - excess * (xx * x + xy * y), y - excess * (xy * x + yy * y)
    body.along_friction, extra = along, along - across
    body.cone_xx, body.cone_yy, body.cone_xy = across + extra * xx, across + extra * yy, extra * xy


@inlined
def touch_ground(robot: Robot, body: Body) -> None:
    """Linearise the contact at a body's node."""
    pressed = body.touching * max(0.0, body.shortfall)
    _set_support(robot, body, pressed)
    _set_friction(robot, body, robot.firmness * pressed)


@inlined
def with_ground(chain: Articulated, robot: Robot, body: Body) -> Articulated:
    """Add the contact at the chain's origin."""
    drag, firmness = Planar(body.drag_xx, body.drag_yy, body.drag_xy), robot.firmness * body.touching
    pull_x, pull_y = body.pull_x, body.pull_y
    a, b, c, n, p = chain
    r = robot.radius  # friction acts this far below the node
    xx, yy, xy = r * drag.xx, r * drag.yy, r * drag.xy
    return Articulated(
        Symmetric(a.xx + r * yy, a.yy + r * xx, a.zz, a.xy - r * xy, a.xz, a.yz),
        Matrix(Vector(b.x.x + xy, b.x.y + yy, b.x.z), Vector(b.y.x - xx, b.y.y - xy, b.y.z), b.z),
        Symmetric(c.xx + drag.xx, c.yy + drag.yy, c.zz + firmness, c.xy + drag.xy, c.xz, c.yz),
        Vector(n.x + r * pull_y, n.y - r * pull_x, n.z),
        Vector(p.x + pull_x, p.y + pull_y, p.z + firmness * body.rise),
    )


@inlined
def note_contact(robot: Robot, body: Body, spin: Vector, velocity: Vector) -> None:
    """Keep what the ground did, now that the step's velocities are known."""
    x, y = slip(robot, spin, velocity)
    body.strain_x = body.held * (body.strain_x + robot.grip * x)
    body.strain_y = body.held * (body.strain_y + robot.grip * y)
    body.shortfall = body.rise - velocity.z


@inlined
def _set_support(robot: Robot, body: Body, pressed: Lanes) -> None:
    """Set how fast a node must rise, and for what share of the step the ground will push it."""
    gap = body.height - robot.floor
    rise = _LOAD_CARRIED * pressed - body.drift.z - gap * above(gap, 0.0, robot.step_rate, robot.recovery)
    expected = max(0.0, rise - body.velocity.z)
    body.rise, body.touching = rise, expected / (expected - min(-_TINY, body.shortfall))


@inlined
def _set_friction(robot: Robot, body: Body, load: Lanes) -> None:
    """Set a drag matrix and a pull, such that the friction's impulse is pull − drag · slip.

    With G the cone's matrix and s the strain, that impulse is −G s, cut back to where √(sᵀ G s) ≤ load.
    """
    slip_x, slip_y = slip(robot, body.spin, body.velocity)
    x, y = body.strain_x + robot.grip * slip_x, body.strain_y + robot.grip * slip_y
    cone = Planar(body.cone_xx, body.cone_yy, body.cone_xy)
    push_x, push_y = cone.xx * x + cone.xy * y, cone.xy * x + cone.yy * y
    per_size = 1 / sqrt(_TINY + x * push_x + y * push_y)
    held = min(1.0, load * per_size)
    body.held = held

    # Sliding faster adds no friction, so take the stiffness out of that direction. But take no more than the
    # node's mass, or friction could throw the node back instead of stopping it.
    stiffness = held * robot.grip
    stopping = body.mass / (_TINY + stiffness * (push_x * push_x + push_y * push_y))
    slack = above(1.0, held, min(per_size * per_size, stopping), 0.0)
    slack_x = slack * push_x
    drag = Planar(
        stiffness * (cone.xx - slack_x * push_x),
        stiffness * (cone.yy - slack * push_y * push_y),
        stiffness * (cone.xy - slack_x * push_y),
    )
    body.drag_xx, body.drag_yy, body.drag_xy = drag
    body.pull_x = drag.xx * slip_x + drag.xy * slip_y - held * push_x
    body.pull_y = drag.xy * slip_x + drag.yy * slip_y - held * push_y
