"""Values for the shared test of the powertrain parts."""

from casadi import sin

from acausal import Series, System, Table, time
from components import powertrain as p
from components import rotational
from tests.components.library import Shaker


def motor_on(source):
    rig = System()
    rig.motor = p.Motor(
        demand=80 * sin(2 * time), efficiency=Table(([0, 200], [0, 100]), [[0.6, 0.5], [0.9, 0.95]])
    )
    rig.source, rig.shaker = source, Shaker()
    rig.connect(rig.source.link, rig.motor.link)
    rig.connect(rig.motor.shaft, rig.shaker.shaft)
    return rig


def load_on(source):
    rig = System()
    rig.load, rig.source = p.ElectricLoad(power=2e4 * sin(time) ** 2), source
    rig.connect(rig.load.link, rig.source.link)
    return rig


def supply_first():
    """A stand is named for its first part."""
    rig = System()
    rig.source, rig.load = p.PowerSupply(), p.ElectricLoad(power=300)
    rig.connect(rig.load.link, rig.source.link)
    return rig


def loaded(engine):
    rig = System()
    rig.engine, rig.fan = engine, rotational.Inertia(inertia=0.3)
    rig.connect(rig.engine.shaft, rig.fan.port)
    return rig


EXAMPLES = [
    motor_on(p.Battery(voltage=Table([0, 1], [300, 400]), capacity=1e6)),
    load_on(p.Battery(capacity=1e6)),
    supply_first(),
    loaded(p.Engine(demand=150 * sin(3 * time))),
    p.FinalDrive(ratio=3, efficiency=0.9, load=40 * sin(time)),
    p.Transmission(gear=Series([0, 1], [1, 2], hold=True), open_speed=10, launch_speed=30, load=60),
    p.ShiftSchedule(speed=300 * sin(time) ** 2),
]
