"""Values for the shared test of the rotational, translational and signal parts."""

from casadi import sin

from acausal import Series, System, Table, time
from components import rotational, signals, translational
from tests.components.library import Shaker


def in_both(domain, load):
    """`load` is the size of a load that the stand overcomes."""
    return [
        domain.Spring(stiffness=load),
        domain.Damper(damping=load / 10),
        domain.SpringDamper(stiffness=load, damping=load / 10),
        domain.HardStop(stiffness=load * 10, damping=load / 5, gap=0.5),
        domain.Backlash(stiffness=load * 10, damping=load / 5, play=1, impact="sudden"),
        domain.SpeedSource(speed=sin(3 * time)),
        domain.LinearLoad(nominal_load=load, nominal_speed=20),
        domain.QuadraticLoad(nominal_load=load, nominal_speed=20),
        domain.ConstantLoad(load=load, low_speed=1),
        domain.PowerLoad(power=load * 5, low_speed=5),
        domain.TableLoad(curve=Table([-10, 5, 30], [-load, -load / 2, load])),
        domain.EddyCurrentBrake(peak=load, peak_speed=5, temperature=350),
        domain.Friction(
            sliding=load, static=2 * load, stribeck=load / 2, stribeck_speed=2, viscous=load / 20
        ),
        domain.Brake(limit=load, static_ratio=1.2, speed_factor=Table([0, 20], [1, 0.7])),
        domain.Clutch(limit=load, static_ratio=1.2),
        domain.OneWayClutch(limit=load / 10),
    ]


def with_end_stops(domain, side):
    rig = System()
    rig.stops = domain.EndStops(lower=-3, upper=2, restitution=0.3, rest_speed=1)
    rig.shaker = Shaker()
    rig.connect(rig.stops.port, getattr(rig.shaker, side))
    return rig


EXAMPLES = [
    *in_both(rotational, 30.0),
    *in_both(translational, 1000.0),
    with_end_stops(rotational, "shaft"),
    with_end_stops(translational, "slide"),
    rotational.Inertia(inertia=2),
    rotational.IdealGear(ratio=-3),
    rotational.LossyGear(ratio=3, efficiency=Table([0, 50], [0.7, 0.9]), reverse_efficiency=0.6, drag=2),
    rotational.Gearbox(
        ratios=[3, 1.5, -3], synchroniser=200, gear=Series([0, 0.5, 1, 1.5, 2], [1, 2, 0, 3, 1], hold=True)
    ),
    rotational.Planetary(ratio=2.5),
    rotational.LimitedSlipDifferential(ratio=3, preload=10, locking=0.25, viscous=0.1),
    rotational.TorqueConverter(capacity=0.05),
    rotational.RollingWheel(radius=0.3),
    rotational.RackAndPinion(radius=0.1),
    translational.Mass(mass=20),
    translational.Lever(ratio=2),
    signals.Pulse(width=0.2),
    signals.Pulse(width=0.2, period=0.5),
    signals.Sine(frequency=1),
    signals.Gain(gain=2),
    signals.Lag(time_constant=0.1),
    signals.SecondOrder(frequency=2),
    signals.PID(gain=2),
    signals.PID(gain=2, integral_time=0.5, derivative_time=0.1, lower=-1, upper=1),
]
