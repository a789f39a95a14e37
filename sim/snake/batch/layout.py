"""What the engine keeps for a pack of snakes. Every field holds one value for each lane, in SI units.

Body i reaches from node i, its end nearer the head, to node i + 1. Its record also holds what lies at node
i: the ground contact and, except on the head, joint i − 1. One more record holds the node at the tail's tip.

Vectors are in the ground's axes, where z is its normal, so a slope only tilts gravity. Nothing depends on
where along the ground a snake is, which is why float32 is enough. Forces are kept as impulses over one step.
"""

from undula.sim.snake.batch.lanes import Lanes
from undula.sim.snake.batch.vectors import Vector


class Robot:
    """What belongs to a snake as a whole."""

    step: Lanes
    step_rate: Lanes
    """Steps a second."""
    up: Vector
    """The world's z."""
    fall: Vector
    """The velocity that gravity adds in a step."""
    per_mass: Lanes
    """One over the whole mass."""
    radius: Lanes
    longest_body: Lanes

    firmness: Lanes
    """The ground's impulse for each m/s by which a node rises too slowly."""
    recovery: Lanes
    """The speed at which a node should rise, for each metre that it has sunk."""
    creep: Lanes
    """How many steps' worth of velocity-product acceleration passes for slip."""
    grip: Lanes
    """The strain that the skin gains in a step, for each m/s of slip."""
    forward_friction: Lanes
    """Squared, as are the next two."""
    across_friction: Lanes
    backward_friction: Lanes
    even_skin: Lanes
    """1 if those three are equal, and else 0."""

    gain: Lanes
    derivative_gain: Lanes
    back_emf: Lanes
    rotor_inertia: Lanes
    dead_band: Lanes
    dry_friction: Lanes
    """As an impulse."""
    idle_power: Lanes
    power_scale: Lanes
    """Of all servos together."""
    joint_limit: Lanes
    stop_firmness: Lanes
    """A joint stop's impulse for each rad/s by which the joint would overrun it."""

    head_scalar: Lanes
    """With the next, the head's orientation as a quaternion."""
    head_vector: Vector
    altitude: Lanes
    """Of the centre of mass, above that of a snake that lies flat."""
    floor: Lanes
    """The `height` at which a node touches the ground."""


class Body:
    """A rigid body, with the joint and the ground contact at its node."""

    length: Lanes
    mass: Lanes
    """At the node. Half of each body's mass is put at either end, which keeps its centre where it is."""
    axial_inertia: Lanes
    transverse_inertia: Lanes
    """What the body has beyond those two masses. It is negative for a slender one."""

    tangent: Vector
    """The body's own x axis, which points tailward."""
    axis: Vector
    """The joint's axis: the body's own y if the joint pitches, else its own z."""
    height: Lanes
    """Of the node, above the head's."""

    spin: Vector
    velocity: Vector
    """Of the node, as the joint rates give it at the step's start."""
    drift: Vector
    """What the node's mean velocity over the step has besides, as the chain turns beneath it."""
    coasting: Vector
    """The `velocity` with which the node would carry on if nothing held it."""
    angular_momentum: Vector
    """Of the body's own inertia, without the masses at its nodes."""

    rise: Lanes
    """The upward velocity below which the ground pushes."""
    shortfall: Lanes
    """By how much the node fell short of that in the last step. It is negative in the air."""
    touching: Lanes
    """The share of the step that the node spends on the ground."""
    along_friction: Lanes
    """The robot's forward or backward one, whichever applies."""
    cone_xx: Lanes
    """With the next two, the squared friction coefficients as a matrix in the ground's plane."""
    cone_yy: Lanes
    cone_xy: Lanes
    strain_x: Lanes
    """With the next, the skin's friction before it is cut back to Coulomb's cone."""
    strain_y: Lanes
    held: Lanes
    """The share of that strain which lies within the cone."""
    pull_x: Lanes
    """With the next four, the friction's impulse as pull − drag · slip."""
    pull_y: Lanes
    drag_xx: Lanes
    drag_yy: Lanes
    drag_xy: Lanes

    angle: Lanes
    rate: Lanes
    lag: Lanes
    """From a frame's start until the joint's command arrives, in steps."""
    max_torque: Lanes
    """Zero while the servo has no power."""
    drive: Lanes
    drive_variance: Lanes
    """Within the step, if a target arrives during it. The motor's heat goes with the square of the drive."""
    gear_strain: Lanes
    """With the next, the same for dry friction as the skin's strain and held share."""
    gear_held: Lanes
    joint_impulse: Lanes
    """With the next, what the joint gives over the step, as impulse − inertia · rate."""
    joint_inertia: Lanes

    free_rate: Lanes
    """With the next two, u / D and U / D of the articulated-body algorithm."""
    spin_coupling: Vector
    velocity_coupling: Vector


class Place:
    """Scratch space for the overlap check."""

    centre: Vector
    """Of a body, from the head's node."""


class Command:
    """A joint's target for one frame."""

    angle: Lanes


class Reading:
    """What happened in one sample period, in the world's axes."""

    travel: Vector
    """Of the centre of mass."""
    facing: Lanes
    """At the period's end, as is the next."""
    roll: Lanes
    mechanical_power: Lanes
    electrical_power: Lanes
    negative_power: Lanes
    overlap: Lanes
    """Zero in the periods in which it is not looked for."""


class Tally:
    """A run's readings, summed over the window that is scored."""

    start: Lanes
    """With the next, the window, in sample periods."""
    end: Lanes
    travel: Vector
    facing: Lanes
    """The mean, as are the powers."""
    turn: Lanes
    roll: Lanes
    mechanical_power: Lanes
    electrical_power: Lanes
    negative_power: Lanes
    peak_mechanical: Lanes
    peak_electrical: Lanes
    overlap: Lanes
    """The deepest, from the run's start to the window's end."""
