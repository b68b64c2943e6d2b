"""The shared laws as rotational parts."""

from acausal import Equations, Input, Output, Parameter, RotationalPort, der
from components.mechanics import bodies, elastic, friction, loads, sensors, sources, stops


class Inertia(bodies.Body[RotationalPort]):
    """A rigid rotor: inertia x acceleration = the sum of the torques on its port."""

    inertia = Parameter(unit="kg*m^2", min=0, description="Moment of inertia")

    def equations(self) -> Equations:
        yield from self.accelerates(self.inertia)


class TorqueSource(sources.LoadSource[RotationalPort]):
    """Applies a torque. A positive one accelerates what it is joined to in the positive direction."""

    torque = Input(unit="N*m", description="The torque to apply")

    def equations(self) -> Equations:
        yield from self.applies(self.torque)


class AngleSource(sources.MotionSource[RotationalPort]):
    """Imposes an angle. To move an inertia it must have no corners: smooth it with `signals.SecondOrder`."""

    angle = Input(unit="rad", description="The angle to impose")

    def equations(self) -> Equations:
        yield from self.moves(der(self.angle))


class AngleSensor(sensors.MotionSensor[RotationalPort]):
    """Measures angle by integrating speed, from zero unless it has a start value."""

    angle = Output(unit="rad", description="Angle against the housing")

    def equations(self) -> Equations:
        yield from self.reads_speed(der(self.angle))


class TorqueSensor(sensors.LoadSensor[RotationalPort]):
    """A rigid link that measures the torque and the power that pass from `a` to `b`."""

    torque = Output(unit="N*m", description="Torque that passes from a to b")

    def equations(self) -> Equations:
        yield from self.reads_load(self.torque)


class Fixed(bodies.Fixed[RotationalPort]):
    """The ground: its port stands still under any torque."""


class Spring(elastic.Spring[RotationalPort]):
    """A linear spring: torque = stiffness x deflection."""


class Damper(elastic.Damper[RotationalPort]):
    """A linear damper: torque = damping x (speed of a - speed of b)."""


class SpringDamper(elastic.SpringDamper[RotationalPort]):
    """A linear spring and a linear damper side by side."""


class HardStop(elastic.HardStop[RotationalPort]):
    """A one-sided contact: a spring and damper that act once deflection exceeds `gap`, and never pull."""


class Backlash(elastic.Backlash[RotationalPort]):
    """A spring and damper with free play. In contact on either side, they push and never pull."""


class SpeedSource(sources.SpeedSource[RotationalPort]):
    """Imposes a speed, with whatever torque that takes."""


class AccelerationSource(sources.AccelerationSource[RotationalPort]):
    """Imposes an acceleration, with whatever torque that takes."""


class LinearLoad(loads.LinearLoad[RotationalPort]):
    """Resists with a torque in proportion to speed."""


class QuadraticLoad(loads.QuadraticLoad[RotationalPort]):
    """Resists with a torque that grows with the square of speed, as a fan does."""


class ConstantLoad(loads.ConstantLoad[RotationalPort]):
    """Resists with a constant torque that fades below `low_speed`. To hold at rest, use `Friction`."""


class PowerLoad(loads.PowerLoad[RotationalPort]):
    """Takes a constant power: torque = power / speed, fading to zero below `low_speed`."""


class TableLoad(loads.TableLoad[RotationalPort]):
    """Resists with `curve(speed)`. Where torque and speed differ in sign, it drives."""


class EddyCurrentBrake(loads.EddyCurrentBrake[RotationalPort]):
    """Resists with 2 peak excitation^2 x / (1 + x^2), for x = speed / peak_speed.

    The peak moves to a higher speed as the conductor's resistance rises with its temperature.
    """


class Friction(friction.Friction[RotationalPort]):
    """Friction of a bearing: sliding + stribeck exp(-|speed| / stribeck_speed) + viscous |speed|.

    At rest it holds any torque up to `static`, or up to sliding + stribeck if that is more.
    """


class Brake(friction.Brake[RotationalPort]):
    """A friction brake. It slips at `limit`, and at rest holds up to `static_ratio` times that."""


class Clutch(friction.Clutch[RotationalPort]):
    """A friction clutch. It slips at `limit`, and once locked holds up to `static_ratio` times that."""


class OneWayClutch(friction.OneWayClutch[RotationalPort]):
    """A freewheel: `a` drives `b` with any torque, and `b` overruns `a` against `limit`."""


class SpeedSensor(sensors.SpeedSensor[RotationalPort]):
    """Measures speed."""


class AccelerationSensor(sensors.AccelerationSensor[RotationalPort]):
    """Measures acceleration."""


class EndStops(stops.EndStops[RotationalPort]):
    """Two rigid stops on the ground. An impact resets the speed of the body that the port is joined to."""
