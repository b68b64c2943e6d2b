"""Differentials: one drive shaft and two outputs."""

import casadi

from acausal import Equations, Expression, Input, Parameter, RotationalPort, friction, lost
from components.mechanics.law import Housed


class Differential(Housed[RotationalPort]):
    """An open differential: drive speed = ratio x the outputs' mean speed, and they get equal torques."""

    drive = RotationalPort("The drive shaft")
    left = RotationalPort("The left output")
    right = RotationalPort("The right output")
    ratio = Parameter(1.0, description="Final drive ratio")

    def equations(self) -> Equations:
        mean = (self.relative(self.left) + self.relative(self.right)) / 2
        yield self.relative(self.drive) == self.ratio * mean
        yield self.left.torque + self.right.torque == -self.ratio * self.drive.torque
        yield from self.reacts(self.drive, self.left, self.right)
        yield from self.splits((self.left.torque - self.right.torque) / 2, self.left.speed - self.right.speed)

    def splits(self, transfer: Expression, slip: Expression) -> Equations:
        """The law between the torque that passes from left to right and their difference in speed."""
        yield transfer == 0


class LockedDifferential(Differential):
    """A spool: both outputs turn together, and each takes whatever torque that needs."""

    def splits(self, transfer: Expression, slip: Expression) -> Equations:
        yield self.left.speed == self.right.speed


class LimitedSlipDifferential(Differential):
    """A differential with a clutch between its outputs, which turn together until it slips.

    It slips once the output torques differ by preload + locking x |their sum|. A locking value L gives a
    torque bias ratio of (1 + L) / (1 - L). Each output needs an inertia.
    """

    preload = Input(0.0, unit="N*m", min=0, description="Difference in torque that it holds without load")
    locking = Parameter(0.0, min=0, below=1, description="Further difference, as a share of the axle torque")
    viscous = Parameter(0.0, unit="N*m*s/rad", min=0, description="Further difference for each unit of slip")

    def splits(self, transfer: Expression, slip: Expression) -> Equations:
        difference = self.preload + self.locking * casadi.fabs(self.ratio * self.drive.torque)
        yield transfer == friction(slip, difference / 2) + self.viscous * slip / 2
        yield lost(transfer * slip)
