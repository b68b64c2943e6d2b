"""Sixteen examples of the Modelica Standard Library's mechanics, rebuilt from library parts.

Each gives a model and, for each variable of the reference, its path here. Modelica's
relative quantities are b minus a, so its loads are those on port `b` here.
"""

import math

import casadi
import numpy as np

from acausal import Series, System, Table, assemble
from components import rotational as rot
from components import signals
from components import translational as lin
from tests.components.mechanics.rigs import model_of

EXAMPLES = {}


def example(name):
    return lambda function: EXAMPLES.setdefault(name, function)


def gaps(reference, name, **options):
    """For each variable of the reference, the largest gap as a share of its peak."""
    expected = np.genfromtxt(
        reference / "peers/cases" / f"{name}.csv", delimiter=",", names=True, deletechars='"'
    )
    model, paths = EXAMPLES[name]()
    model.check()
    time, *variables = expected.dtype.names
    result = model.simulate(expected[time], **options)
    return {
        v: np.abs(result[paths[v]] - expected[v]).max() / (np.abs(expected[v]).max() or 1) for v in variables
    }


def motion(*masses):
    return {
        f"{name}.{short}": f"{name}.{long}"
        for name in masses
        for short, long in (("s", "position"), ("v", "speed"))
    }


@example("Rotational_Backlash")
def backlash():
    law = {"stiffness": 20000, "damping": 50, "start": {"deflection": -math.pi / 2}}
    parts = {
        "link1": rot.SpringDamper(**law),
        "link2": rot.Backlash(play=math.pi / 4, **law),
        "link3": rot.Backlash(play=math.pi / 4, impact="sudden", **law),
    }
    for k in "123":
        parts[f"inertia{k}"] = rot.Inertia(inertia=5)
        parts[f"sensor{k}"] = rot.AngleSensor(start={"angle": math.pi / 2})
    joints = (f"link{k}.b inertia{k} sensor{k}" for k in "123")
    return model_of("ground link1.a link2.a link3.a", *joints, ground=rot.Fixed(), **parts), {
        **{f"inertia{k}.phi": f"sensor{k}.angle" for k in "123"},
        **{f"inertia{k}.w": f"inertia{k}.speed" for k in "23"},
        "elastoBacklash.tau": "link2.b.torque",
    }


@example("Rotational_CompareBrakingTorque")
def braking_torques():
    parts = {
        "load1": rot.ConstantLoad(load=100, low_speed=1),
        "load2": rot.LinearLoad(nominal_load=100, nominal_speed=100),
        "load3": rot.QuadraticLoad(nominal_load=100, nominal_speed=100),
        "load4": rot.PowerLoad(power=100 * 100, low_speed=1, low_share=1 / 100),
    }
    for k in "1234":
        parts[f"inertia{k}"] = rot.Inertia(inertia=1, start={"speed": 100})
        parts[f"sensor{k}"] = rot.AngleSensor()
    return model_of(*(f"load{k} inertia{k} sensor{k}" for k in "1234"), **parts), {
        **{f"inertia{k}.w": f"inertia{k}.speed" for k in "1234"},
        **{f"inertia{k}.phi": f"sensor{k}.angle" for k in "14"},
    }


@example("Rotational_CoupledClutches")
def coupled_clutches():
    model = model_of(
        "motor J1 clutch1.a",
        "clutch1.b J2 clutch2.a",
        "clutch2.b J3 clutch3.a",
        "clutch3.b J4",
        "drive.output motor.torque",
        *(f"press{k}.output clutch{k}.limit" for k in "123"),
        motor=rot.TorqueSource(),
        drive=signals.Sine(amplitude=10, frequency=5),
        press1=signals.Sine(amplitude=10, frequency=0.2, phase=math.pi / 2),
        press2=signals.Step(height=10, start_time=0.4),
        press3=signals.Step(height=10, start_time=0.9),
        J1=rot.Inertia(inertia=1, start={"speed": 10}),
        **{f"J{k}": rot.Inertia(inertia=1, start={"speed": 0}) for k in "234"},
        **{f"clutch{k}": rot.Clutch(static_ratio=1.1) for k in "123"},
    )
    return model, {
        **{f"J{k}.w": f"J{k}.speed" for k in "1234"},
        **{f"clutch{k}.tau": f"clutch{k}.b.torque" for k in "12"},
    }


@example("Rotational_EddyCurrentBrake")
def eddy_current_brake():
    model = model_of(
        "brake inertia sensor",
        "ramp.output brake.excitation",
        "brake.heating disc.input",
        "disc.output brake.temperature",
        brake=rot.EddyCurrentBrake(peak=100, peak_speed=10),
        inertia=rot.Inertia(inertia=1, start={"speed": 20}),
        sensor=rot.AngleSensor(),
        ramp=signals.Ramp(duration=0.1, start_time=0.1),
        disc=signals.Integrator(start={"output": 293.15}),
    )
    return model, {
        "inertia.phi": "sensor.angle",
        "inertia.w": "inertia.speed",
        "eddyCurrentTorque.tau": "brake.port.torque",
        "heatCapacitor.T": "disc.output",
    }


@example("Rotational_First")
def first():
    model = model_of(
        "motor inertia1 gear.a",
        "gear.b inertia2 spring.a damper.a",
        "spring.b inertia3 sensor",
        "ground damper.b gear.housing motor.housing",
        "sine.output motor.torque",
        ground=rot.Fixed(),
        sine=signals.Sine(amplitude=10, frequency=5),
        motor=rot.TorqueSource(),
        inertia1=rot.Inertia(inertia=0.1),
        gear=rot.IdealGear(ratio=10),
        inertia2=rot.Inertia(inertia=2),
        spring=rot.Spring(stiffness=1e4),
        inertia3=rot.Inertia(inertia=2),
        damper=rot.Damper(damping=10),
        sensor=rot.AngleSensor(),
    )
    speeds = {f"inertia{k}.w": f"inertia{k}.speed" for k in "123"}
    return model, {**speeds, "inertia3.phi": "sensor.angle", "spring.tau": "spring.b.torque"}


@example("Rotational_LossyGearDemo1")
def lossy_gear():
    model = model_of(
        "drive inertia1 gear.a",
        "gear.b inertia2 load sensor",
        "sine.output drive.torque",
        "ramp.output load.torque",
        sine=signals.Sine(amplitude=10, frequency=1),
        ramp=signals.Ramp(height=5, duration=2, offset=-10),
        drive=rot.TorqueSource(),
        load=rot.TorqueSource(),
        inertia1=rot.Inertia(inertia=1),
        gear=rot.LossyGear(ratio=2, efficiency=0.5),
        inertia2=rot.Inertia(inertia=1.5),
        sensor=rot.AngleSensor(),
    )
    torques = {f"gear.flange_{side}.tau": f"gear.{side}.torque" for side in "ab"}
    return model, {"Inertia2.phi": "sensor.angle", "Inertia2.w": "inertia2.speed", **torques}


@example("Rotational_OneWayClutch")
def one_way_clutch():
    model = model_of(
        "motor driving clutch.a sensor.housing",
        "clutch.b driven sensor",
        "sine.output motor.torque",
        "press.output clutch.limit",
        sine=signals.Sine(amplitude=10, frequency=3),
        press=signals.Pulse(height=1.5, width=0.65, period=1.3, start_time=0.3),
        motor=rot.TorqueSource(),
        driving=rot.Inertia(inertia=1, start={"speed": -0.5}),
        clutch=rot.OneWayClutch(static_ratio=25),
        driven=rot.Inertia(inertia=1, start={"speed": 0}),
        sensor=rot.AngleSensor(),
    )
    return model, {
        "inertiaIn.w": "driving.speed",
        "inertiaOut.w": "driven.speed",
        "oneWayClutch.phi_rel": "sensor.angle",
        "oneWayClutch.tau": "clutch.b.torque",
    }


@example("Rotational_RollingWheel")
def rolling_wheel():
    model = model_of(
        "motor inertia wheel.a",
        "wheel.b mass drag",
        "step.output motor.torque",
        step=signals.Step(height=10, start_time=0.1),
        motor=rot.TorqueSource(),
        inertia=rot.Inertia(inertia=1),
        wheel=rot.RollingWheel(radius=1),
        mass=lin.Mass(mass=1),
        drag=lin.QuadraticLoad(nominal_load=10, nominal_speed=5),
    )
    return model, {"inertia.w": "inertia.speed", **motion("mass"), "mass.a": "der(mass.speed)"}


@example("Translational_Accelerate")
def accelerate():
    source, mass = lin.AccelerationSource(acceleration=1), lin.Mass(mass=1, start={"position": 0.5})
    model = model_of("source mass", source=source, mass=mass)
    return model, {**motion("mass"), "mass.flange_a.f": "mass.port.force"}


@example("Translational_Damper")
def damper():
    model = model_of(
        "mass1 damper1.a",
        "mass2 damper2.a spring2.a",
        "mass3 both.a",
        "ground damper1.b damper2.b spring2.b both.b",
        ground=lin.Fixed(),
        damper1=lin.Damper(damping=25),
        damper2=lin.Damper(damping=25),
        spring2=lin.Spring(stiffness=1),
        both=lin.SpringDamper(stiffness=1, damping=25),
        **{f"mass{k}": lin.Mass(mass=1, start={"position": 3, "speed": 10}) for k in "123"},
    )
    return model, {**motion("mass1", "mass2", "mass3"), "damper1.f": "damper1.b.force"}


@example("Translational_ElastoGap")
def elasto_gap():
    law = {"stiffness": 10, "damping": 1.5}
    model = model_of(
        "ground spring1.a spring2.b gap1.a gap2.b",
        "mass1 spring1.b spring2.a",
        "mass2 gap1.b gap2.a",
        ground=lin.Fixed(),
        spring1=lin.SpringDamper(**law, start={"deflection": -3}),
        spring2=lin.SpringDamper(**law, start={"deflection": 1}),
        gap1=lin.HardStop(**law, gap=0.5, start={"deflection": -2}),
        gap2=lin.HardStop(**law, gap=0.5, start={"deflection": 2}),
        **{f"mass{k}": lin.Mass(mass=1, start={"position": 2}) for k in "12"},
    )
    return model, {**motion("mass1", "mass2"), **{f"elastoGap{k}.f": f"gap{k}.b.force" for k in "12"}}


@example("Translational_Friction")
def friction():
    speeds = [12 * k / 49 for k in range(50)]
    curve = Table(speeds, [v + 5 + 10 * math.exp(-2 * v) for v in speeds], outside="extend")
    law = {"viscous": 1, "stribeck_speed": 1 / 2}
    model = model_of(
        "push1 stop1 guide1 ends1",
        "spring.b stop2 guide2 ends2",
        "push2 mass guide",
        "ground spring.a",
        "sine.output push1.force push2.force",
        sine=signals.Sine(amplitude=25, frequency=0.25),
        push1=lin.ForceSource(),
        stop1=lin.Mass(mass=1),
        guide1=lin.Friction(sliding=5, stribeck=10, static=1.001 * 15, **law),
        ends1=lin.EndStops(lower=-24.5, upper=24.5),
        ground=lin.Fixed(),
        spring=lin.Spring(stiffness=500, start={"deflection": -0.25}),
        stop2=lin.Mass(mass=1, start={"speed": -5}),
        guide2=lin.Friction(sliding=3, stribeck=5, static=1.001 * 8, **law),
        ends2=lin.EndStops(lower=-0.4, upper=0.4),
        push2=lin.ForceSource(),
        mass=lin.Mass(mass=1),
        guide=lin.Friction(sliding=curve),
    )
    return model, motion("stop1", "stop2", "mass")


@example("Translational_InitialConditions")
def initial_conditions():
    model = model_of(
        "ground s1.a s2.a",
        "s1.b m1 sd1.a",
        "sd1.b m2",
        "s2.b m3 sd2.a",
        "sd2.b m4",
        ground=lin.Fixed(),
        s1=lin.Spring(stiffness=1000, start={"deflection": 0.5}),
        s2=lin.Spring(stiffness=1000),
        **{f"sd{k}": lin.SpringDamper(stiffness=111, damping=1) for k in "12"},
        **{f"m{k + 1}": lin.Mass(mass=1, start={"position": s}) for k, s in enumerate([0, 2.5, 4.5, 12.5])},
    )
    return model, {**motion("m1", "m2", "m3", "m4"), "s1.f": "s1.b.force", "sd2.f": "sd2.b.force"}


@example("Translational_Sensors")
def sensors():
    model = model_of(
        "push force.a",
        "force.b multi.a",
        "multi.b mass left right speed acceleration",
        "sine.output push.force",
        sine=signals.Sine(amplitude=10, frequency=4),
        push=lin.ForceSource(),
        force=lin.ForceSensor(),
        multi=lin.ForceSensor(),
        mass=lin.Mass(mass=1),
        left=lin.PositionSensor(start={"position": -0.5}),
        right=lin.PositionSensor(start={"position": 0.5}),
        speed=lin.SpeedSensor(),
        acceleration=lin.AccelerationSensor(),
    )
    return model, {
        "positionSensor1.s": "left.position",
        "positionSensor2.s": "right.position",
        "speedSensor1.v": "speed.speed",
        "accSensor1.a": "acceleration.acceleration",
        "forceSensor.f": "force.force",
        "multiSensor.power": "multi.power",
    }


@example("Translational_SignConvention")
def sign_convention():
    parts = {f"mass{k}": lin.Mass(mass=1) for k in "123"}
    parts |= {f"push{k}": lin.ForceSource(force=1) for k in "123"}
    return model_of(*(f"mass{k} push{k}" for k in "123"), **parts), motion("mass1", "mass2", "mass3")


def vehicle(grade):
    car, weight, angle = System(), 100 * 9.80665, casadi.atan(grade)
    car.wheel = rot.RollingWheel(radius=0.25)
    car.body = lin.Mass(mass=100)
    car.air = lin.QuadraticLoad(nominal_load=1.2 * 0.5 * 1 / 2, nominal_speed=1)
    car.tires = lin.ConstantLoad(load=0.01 * weight * casadi.cos(angle), low_speed=0.001)
    car.slope = lin.ForceSource(force=-weight * casadi.sin(angle))
    car.connect(car.wheel.b, car.body.port, car.air.port, car.tires.port, car.slope.port)
    return car


@example("Translational_Vehicle")
def vehicles():
    rig, times = System(), [0, 5, 10.8, 20, 25, 50, 55]
    rig.pedal = signals.Constant(value=Series(times, [0, 5.6, 1, 2.8, 1, -5, 0], hold=True))
    rig.grade = signals.Constant(value=Series(times, [0, 0, 0, 0.05, 0, 0, 0], hold=True))
    rig.alone, rig.tractor, rig.trailer = (vehicle(rig.grade.output) for _ in range(3))
    rig.motor = rot.TorqueSource(torque=6.214417602040816 * rig.pedal.output)
    rig.twin_motor = rot.TorqueSource(torque=2 * 6.214417602040816 * rig.pedal.output)
    rig.hitch = lin.ForceSensor()
    rig.connect(rig.motor.port, rig.alone.wheel.a)
    rig.connect(rig.twin_motor.port, rig.tractor.wheel.a)
    rig.connect(rig.tractor.body.port, rig.hitch.a)
    rig.connect(rig.hitch.b, rig.trailer.body.port)
    return assemble(rig), {
        "vehicle.s": "alone.body.position",
        "vehicle.v": "alone.body.speed",
        "vehicle.a": "der(alone.body.speed)",
        "vehicle1.v": "tractor.body.speed",
        "multiSensor.f": "hitch.force",
    }
