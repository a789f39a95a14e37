"""Where the backbone is (equation 7), and how a piece passes motion on (equation 8)."""

from undula.arrays import Floats
from undula.sim.arm._exponential import chain, plus_chain, rotated, stumpff, tangent_weights, travelled
from undula.sim.arm._screws import Screw, Vector, ad, dot, inlined, kernel, plus, screw, shifted, store

_Frame = tuple[Vector, Vector, Vector, Vector]
"""The x, y and z axes and the origin, in the base frame."""


@kernel
def place(lengths: Floats, shapes: Floats, abscissae: Floats, poses: Floats) -> None:
    """Fill poses of (shape, abscissa, 3, 4), each [R p], for strains of (shape, piece, 6). Abscissae rise."""
    for shape in range(len(shapes)):
        frame = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (0.0, 0.0, 0.0))
        piece, start = 0, 0.0
        for index in range(len(abscissae)):
            while piece < len(lengths) - 1 and abscissae[index] > start + lengths[piece]:
                frame = _moved(frame, screw(shapes[shape, piece]), lengths[piece])
                piece, start = piece + 1, start + lengths[piece]
            here = _moved(frame, screw(shapes[shape, piece]), abscissae[index] - start)
            for column in range(4):
                pose = poses[shape, index]
                pose[0, column], pose[1, column], pose[2, column] = here[column]


@inlined
def _moved(frame: _Frame, strain: Screw, x: float) -> _Frame:
    """Return frame · exp(x ξ̂)."""
    curvature, nowhere = strain[:3], (0.0, 0.0, 0.0)
    c = stumpff(x * x * dot(curvature, curvature))
    return (
        _in_base(frame, nowhere, rotated((1.0, 0.0, 0.0), curvature, x, c)),
        _in_base(frame, nowhere, rotated((0.0, 1.0, 0.0), curvature, x, c)),
        _in_base(frame, nowhere, rotated((0.0, 0.0, 1.0), curvature, x, c)),
        _in_base(frame, frame[3], travelled(strain, x, c)),
    )


@inlined
def _in_base(frame: _Frame, origin: Vector, local: Vector) -> Vector:
    return shifted(shifted(shifted(origin, local[0], frame[0]), local[1], frame[1]), local[2], frame[2])


@kernel
def fill_transfers(strain_row: Floats, points: Floats, weights: Floats, transfers: Floats) -> None:
    """Fill (point, 6, 12) with [Ad⁻¹ T], from a piece's starting twist and strain rate to a point's twist.

    `weights`, of (point, 5), is scratch space.
    """
    strain = screw(strain_row)
    for point in range(len(points)):
        z = points[point] * points[point] * dot(strain[:3], strain[:3])
        t = weights[point]
        t[0], t[1], t[2], t[3], t[4] = tangent_weights(points[point], z, stumpff(z))
    for column in range(12):
        start, rate = _unit(column), _unit(column - 6)
        slopes = chain(strain, plus(rate, -1.0, ad(strain, start)))
        for point in range(len(points)):
            t = weights[point]
            twist = plus_chain(start, (t[0], t[1], t[2], t[3], t[4]), slopes)
            store(transfers[point, :, column], twist)


@inlined
def _unit(axis: int) -> Screw:
    """Return a unit screw, or zero for an axis outside 0 to 5."""
    return (
        1.0 if axis == 0 else 0.0,
        1.0 if axis == 1 else 0.0,
        1.0 if axis == 2 else 0.0,
        1.0 if axis == 3 else 0.0,
        1.0 if axis == 4 else 0.0,
        1.0 if axis == 5 else 0.0,
    )
