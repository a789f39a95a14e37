"""One step of a pack of snakes: the articulated-body algorithm on a floating base, in three passes.

`layout` describes the records. The velocities of a step are its mean velocities, and forces act between
steps, as in the leapfrog method. A step does this:

1. `gather`, from tail to head: sum the articulated inertia and momentum, with the ground and the servos.
2. `scatter`, from head to tail: solve for each joint's rate, and move it.
3. `pose`, from head to tail: place the bodies, and find how each would coast.

These are the second, third and first passes in Featherstone's book.

Each body keeps its momentum from one step to the next and the joints' impulses do the rest, so the
Coriolis and gyroscopic forces need no terms of their own.
"""

from collections.abc import Sequence

from undula.sim.snake.batch.articulated import (
    Articulated,
    free_motion,
    moved,
    nothing,
    through_joint,
    with_body,
)
from undula.sim.snake.batch.ground import note_contact, orient_skin, strain_skin, touch_ground, with_ground
from undula.sim.snake.batch.joints import turn_joint
from undula.sim.snake.batch.lanes import Lanes, inlined, least, sin_cos, spread
from undula.sim.snake.batch.layout import Body, Robot
from undula.sim.snake.batch.vectors import Quaternion, Vector, cross, dot, plus_cross, rotated, turned


@inlined
def gather(robot: Robot, bodies: Sequence[Body]) -> Articulated:
    """Return the whole snake as felt at the head's node."""
    tip = len(bodies) - 1
    if least(robot.even_skin) == 0:
        for index, body in enumerate(bodies):
            orient_skin(robot, body, bodies[max(index - 1, 0)].tangent)
    for body in bodies:
        touch_ground(robot, body)
    chain = nothing()
    for index in range(tip, -1, -1):
        body = bodies[index]
        chain = with_body(moved(chain, body.tangent * body.length), body)
        chain = with_ground(chain, robot, body)
        if 0 < index < tip:
            chain = through_joint(chain, body)
    return chain


@inlined
def scatter(robot: Robot, bodies: Sequence[Body], chain: Articulated) -> tuple[Vector, Lanes, Lanes, Lanes]:
    """Finish the step. Return the centre of mass's travel, and the mechanical, electrical and net power."""
    spin, velocity = free_motion(chain)
    head = turned(Quaternion(robot.head_scalar, robot.head_vector), spin * robot.step)
    robot.head_scalar, robot.head_vector = head

    mechanical = electrical = net = zero = spread(0.0)
    momentum = Vector(zero, zero, zero)
    for index, body in enumerate(bodies):
        if 0 < index < len(bodies) - 1:
            rate = body.free_rate - dot(body.spin_coupling, spin) - dot(body.velocity_coupling, velocity)
            spin = spin + body.axis * rate
            shaft, supply = turn_joint(robot, body, rate)
            mechanical += abs(shaft)
            net += shaft
            electrical += supply
        body.spin, body.velocity = spin, velocity
        axial = (body.axial_inertia - body.transverse_inertia) * dot(spin, body.tangent)
        body.angular_momentum = spin * body.transverse_inertia + body.tangent * axial
        note_contact(robot, body, spin, velocity)
        momentum = momentum + (velocity + body.drift) * body.mass
        velocity = plus_cross(velocity, spin, body.tangent * body.length)

    travel = momentum * (robot.step * robot.per_mass)
    robot.altitude += travel.z
    return travel, mechanical, robot.idle_power + robot.power_scale * electrical / robot.back_emf, net


@inlined
def pose(robot: Robot, bodies: Sequence[Body]) -> None:
    """Place the bodies for the next step."""
    zero, one = spread(0.0), spread(1.0)
    head = Quaternion(robot.head_scalar, robot.head_vector)
    tangent, axis = rotated(head, Vector(one, zero, zero)), rotated(head, Vector(zero, zero, one))
    across = cross(axis, tangent)
    spin, velocity = bodies[0].spin, bodies[0].velocity
    height = moment = zero
    for index, body in enumerate(bodies):
        if 0 < index < len(bodies) - 1:
            # The axes take turns, y then z, and each is the last one's `across` or its opposite.
            axis, across = (across, axis * -1.0) if index % 2 else (across * -1.0, axis)
            sin, cos = sin_cos(body.angle)
            tangent, across = tangent * cos + across * sin, across * cos - tangent * sin
            spin = spin + axis * body.rate
        body.tangent, body.axis, body.height = tangent, axis, height

        # The old rates give other velocities in the new pose: by a step's worth of velocity products.
        products = velocity - body.velocity
        drift = products * 0.5
        body.coasting = body.velocity + body.drift - drift + robot.fall
        body.drift = drift
        strain_skin(robot, body, spin - body.spin, products)

        moment += body.mass * height
        offset = tangent * body.length
        height += offset.z
        velocity = plus_cross(velocity, spin, offset)
    robot.floor = moment * robot.per_mass - robot.altitude
