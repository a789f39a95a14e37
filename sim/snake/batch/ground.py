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
_NEWTON_SHARE = 0.9  # at 1, nothing would stop sliding skin from overshooting when it reverses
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
def with_ground(chain: Articulated, robot: Robot, body: Body, before: Vector) -> Articulated:
    """Add the contact at a body's node. `before` is the tangent of the other body that meets there."""
    pressed = body.touching * max(0.0, body.shortfall)
    drag, pull_x, pull_y = _friction(robot, body, before, robot.firmness * pressed)
    firmness = robot.firmness * _support(robot, body, body.height - robot.floor, pressed)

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
def _support(robot: Robot, body: Body, gap: Lanes, pressed: Lanes) -> Lanes:
    """Set how fast a node must rise, and return the share of the step for which the ground will push it."""
    rise = _LOAD_CARRIED * pressed - body.drift.z - gap * above(gap, 0.0, robot.step_rate, robot.recovery)
    expected = max(0.0, rise - body.velocity.z)
    touching = expected / (expected - min(-_TINY, body.shortfall))
    body.rise, body.touching = rise, touching
    return touching


@inlined
def _friction(robot: Robot, body: Body, before: Vector, load: Lanes) -> tuple[Planar, Lanes, Lanes]:
    """Return a drag matrix and a pull, such that the friction's impulse is pull − drag · slip.

    With G the cone's matrix and s the strain, that impulse is −G s, cut back to where √(sᵀ G s) ≤ load.
    """
    slip_x, slip_y = slip(robot, body.spin, body.velocity)
    x, y = body.strain_x + robot.grip * slip_x, body.strain_y + robot.grip * slip_y
    cone = _cone(robot, body.tangent, before, x, y)
    push_x, push_y = cone.xx * x + cone.xy * y, cone.xy * x + cone.yy * y
    per_size = 1 / sqrt(_TINY + x * push_x + y * push_y)
    held = min(1.0, load * per_size)
    body.held = held

    # Sliding faster adds no friction, so take most of the stiffness out of that direction.
    slack = above(1.0, held, _NEWTON_SHARE * per_size * per_size, 0.0)
    slack_x, stiffness = slack * push_x, held * robot.grip
    drag = Planar(
        stiffness * (cone.xx - slack_x * push_x),
        stiffness * (cone.yy - slack * push_y * push_y),
        stiffness * (cone.xy - slack_x * push_y),
    )
    pull_x = drag.xx * slip_x + drag.xy * slip_y - held * push_x
    pull_y = drag.xy * slip_x + drag.yy * slip_y - held * push_y
    return drag, pull_x, pull_y


@inlined
def _cone(robot: Robot, a: Vector, b: Vector, x: Lanes, y: Lanes) -> Planar:
    """Return the squared friction coefficients between bodies with tangents a and b, sliding along (x, y)."""
    tailward = (a.x + b.x) * x + (a.y + b.y) * y
    along, across = (
        above(tailward, 0.0, robot.backward_friction, robot.forward_friction),
        robot.across_friction,
    )
    xx, yy = a.x * a.x + b.x * b.x, a.y * a.y + b.y * b.y
    extra = (along - across) / (xx + yy + _TINY)
    return Planar(across + extra * xx, across + extra * yy, extra * (a.x * a.y + b.x * b.y))
