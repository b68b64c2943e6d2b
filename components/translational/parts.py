"""The shared laws as translational parts."""

from acausal import Equations, Input, Output, Parameter, TranslationalPort, der
from components.mechanics import bodies, elastic, friction, loads, ratios, sensors, sources, stops


class Mass(bodies.Body[TranslationalPort]):
    """A rigid body: mass x acceleration = the sum of the forces on its port."""

    mass = Parameter(unit="kg", min=0, description="Mass")
    position = Output(unit="m", description="Position")

    def equations(self) -> Equations:
        yield from self.accelerates(self.mass)
        yield der(self.position) == self.speed


class ForceSource(sources.LoadSource[TranslationalPort]):
    """Applies a force. A positive one accelerates what it is joined to in the positive direction."""

    force = Input(unit="N", description="The force to apply")

    def equations(self) -> Equations:
        yield from self.applies(self.force)


class PositionSource(sources.MotionSource[TranslationalPort]):
    """Imposes a position. To move a mass it must have no corners: smooth it with `signals.SecondOrder`."""

    position = Input(unit="m", description="The position to impose")

    def equations(self) -> Equations:
        yield from self.moves(der(self.position))


class PositionSensor(sensors.MotionSensor[TranslationalPort]):
    """Measures position by integrating speed, from zero unless it has a start value."""

    position = Output(unit="m", description="Position against the housing")

    def equations(self) -> Equations:
        yield from self.reads_speed(der(self.position))


class ForceSensor(sensors.LoadSensor[TranslationalPort]):
    """A rigid link that measures the force and the power that pass from `a` to `b`."""

    force = Output(unit="N", description="Force that passes from a to b")

    def equations(self) -> Equations:
        yield from self.reads_load(self.force)


class Fixed(bodies.Fixed[TranslationalPort]):
    """The ground: its port stands still under any force."""


class Spring(elastic.Spring[TranslationalPort]):
    """A linear spring: force = stiffness x deflection."""


class Damper(elastic.Damper[TranslationalPort]):
    """A linear damper: force = damping x (speed of a - speed of b)."""


class SpringDamper(elastic.SpringDamper[TranslationalPort]):
    """A linear spring and a linear damper side by side."""


class HardStop(elastic.HardStop[TranslationalPort]):
    """A one-sided contact: a spring and damper that act once deflection exceeds `gap`, and never pull."""


class Backlash(elastic.Backlash[TranslationalPort]):
    """A spring and damper with free play. In contact on either side, they push and never pull."""


class SpeedSource(sources.SpeedSource[TranslationalPort]):
    """Imposes a speed, with whatever force that takes."""


class AccelerationSource(sources.AccelerationSource[TranslationalPort]):
    """Imposes an acceleration, with whatever force that takes."""


class LinearLoad(loads.LinearLoad[TranslationalPort]):
    """Resists with a force in proportion to speed."""


class QuadraticLoad(loads.QuadraticLoad[TranslationalPort]):
    """Resists with a force that grows with the square of speed, as air drag does."""


class ConstantLoad(loads.ConstantLoad[TranslationalPort]):
    """Resists with a constant force that fades below `low_speed`. To hold at rest, use `Friction`."""


class PowerLoad(loads.PowerLoad[TranslationalPort]):
    """Takes a constant power: force = power / speed, fading to zero below `low_speed`."""


class TableLoad(loads.TableLoad[TranslationalPort]):
    """Resists with `curve(speed)`. Where force and speed differ in sign, it drives."""


class EddyCurrentBrake(loads.EddyCurrentBrake[TranslationalPort]):
    """Resists with 2 peak excitation^2 x / (1 + x^2), for x = speed / peak_speed.

    The peak moves to a higher speed as the conductor's resistance rises with its temperature.
    """


class Friction(friction.Friction[TranslationalPort]):
    """Friction of a guide: sliding + stribeck exp(-|speed| / stribeck_speed) + viscous |speed|.

    At rest it holds any force up to `static`, or up to sliding + stribeck if that is more.
    """


class Brake(friction.Brake[TranslationalPort]):
    """A friction brake. It slips at `limit`, and at rest holds up to `static_ratio` times that."""


class Clutch(friction.Clutch[TranslationalPort]):
    """A friction clutch. It slips at `limit`, and once locked holds up to `static_ratio` times that."""


class OneWayClutch(friction.OneWayClutch[TranslationalPort]):
    """A freewheel: `a` drives `b` with any force, and `b` overruns `a` against `limit`."""


class SpeedSensor(sensors.SpeedSensor[TranslationalPort]):
    """Measures speed."""


class AccelerationSensor(sensors.AccelerationSensor[TranslationalPort]):
    """Measures acceleration."""


class Lever(ratios.FixedRatio[TranslationalPort]):
    """A lossless lever at small angles: speed of a = ratio x speed of b. The housing is its pivot."""


class EndStops(stops.EndStops[TranslationalPort]):
    """Two rigid stops on the ground. An impact resets the speed of the body that the port is joined to."""
