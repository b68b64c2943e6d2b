"""What goes into a tire's force law, and what comes out."""

from typing import NamedTuple

from acausal import Expression


class Contact(NamedTuple):
    """The conditions at the road, in SI units. `lateral_slip` is the tangent of the slip angle."""

    slip: Expression
    lateral_slip: Expression
    load: Expression
    camber: Expression
    speed: Expression
    sliding_speed: Expression
    pressure: Expression
    friction_scale: Expression
    radius: Expression
    yaw_rate: Expression = 0


class TireForces(NamedTuple):
    """Forces (N) and moments (N m) in ISO axes: x forward, y left, z up."""

    fx: Expression
    fy: Expression = 0
    mz: Expression = 0
    mx: Expression = 0
