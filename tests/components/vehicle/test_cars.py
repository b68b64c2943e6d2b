import itertools
import math

import numpy as np
import pytest

from acausal import ModelError, Series, SimulationError, Table, assemble
from components import (
    Chassis,
    CombinedSlipTire,
    ConstantRolling,
    DiscBrake,
    DrumBrake,
    FialaTire,
    FialaWheel,
    FourWheelBody,
    FreeAxle,
    ISO28580Rolling,
    LongitudinalBody,
    MagicFormulaTire,
    MappedVertical,
    NoSlipTire,
    RigidVertical,
    Road,
    RoadLoadBody,
    SuspendedBody,
    Wheel,
)
from components.rotational import LockedDifferential
from components.signals import Constant
from tests.components.vehicle import rigs
from tests.components.vehicle.rigs import car, near, thrown_back

BODY = FourWheelBody(rolling_coefficient=0)


def steps(*pairs):
    return Series(*zip(*pairs, strict=True), hold=True)


@pytest.mark.parametrize("tire", rigs.TIRES, ids=rigs.kind)
def test_launch_skid_hold_and_reverse(tire):
    model = assemble(car(BODY, tire=tire, brake=DiscBrake(), rolling=ConstantRolling()))
    slips = not isinstance(tire, NoSlipTire)
    times = np.r_[np.linspace(0, 7, 701), 20, 620]

    def run(torque, pressure, grade=0.0):
        inputs = {"motor.torque": torque, "chassis.brake_pressure": pressure, "chassis.body.grade": grade}
        result = model.simulate(times, inputs=inputs, native=False)
        position = result["chassis.body.position"]
        assert np.isfinite(result.to_dataframe()).all().all()
        assert abs(position[-1] - position[-2]) < 1e-3
        return result, position

    for way in 1, -1:
        result, position = run(steps((0, way * 3000), (3, 0)), steps((0, 0), (3, 3e7)))
        speed, spin = way * result["chassis.body.speed"], result["chassis.front.speed"]
        assert speed.max() > 7
        assert thrown_back(way * position) < 0.05
        assert ((way * result["chassis.front.slip"]).max() > 1) == slips
        assert np.any((np.abs(spin) < 1e-6) & (speed > 3)) == slips
    assert np.abs(run(0, 1e7, math.atan(0.2))[1]).max() < 0.01


def pairwise(*choices):
    """Rows of indices in which every two choices of different kinds meet."""

    def pairs(row):
        return set(itertools.combinations(enumerate(row), 2))

    rows = {row: pairs(row) for row in itertools.product(*(range(len(choice)) for choice in choices))}
    left = set().union(*rows.values())
    while left:
        best = max(rows, key=lambda row: len(rows[row] & left))
        left -= rows[best]
        yield pytest.param(*(c[i] for c, i in zip(choices, best, strict=True)), id="".join(map(str, best)))


@pytest.mark.parametrize(
    ("body", "brake", "tire", "rolling", "vertical", "lumped"),
    list(
        pairwise(
            rigs.BODIES,
            rigs.BRAKES,
            rigs.TIRES,
            rigs.ROLLING,
            [RigidVertical(), MappedVertical()],
            [True, False],
        )
    ),
)
def test_every_choice_drives_with_every_other(body, brake, tire, rolling, vertical, lumped):
    rig = car(body, lumped, tire=tire, brake=brake, rolling=rolling, vertical=vertical)
    rig.motor.torque, rig.chassis.brake_pressure = 900, 2e5
    result = assemble(rig).simulate([0, 0.3], tolerance=1e-4, native=False)
    assert 0.5 < result["chassis.body.speed"][-1] / (0.3 * 900 / 0.3 / body.mass) < 1


@pytest.mark.parametrize("tire", [NoSlipTire(), FialaTire()], ids=rigs.kind)
def test_a_lumped_axle_equals_two_wheels_and_conserves_energy(tire):
    inputs = {"motor.torque": steps((0, 1200), (2, 0)), "chassis.brake_pressure": steps((0, 0), (2, 4e6))}
    parts = {"tire": tire, "brake": DrumBrake(), "rolling": ISO28580Rolling()}
    one, two = (assemble(car(BODY, lumped, **parts)).simulate(2.5, inputs=inputs) for lumped in (True, False))
    for path in "body.position", "front.fx", "rear.fz", "front.speed":
        assert one[f"chassis.{path}"][-1] == near(two[f"chassis.{path}"][-1])
    rigs.assert_energy_closes(one)


def test_traction_limit_with_load_transfer():
    tire = FialaTire(longitudinal_stiffness=1e7, peak_friction=0.8)
    rig = car(BODY.copy(drag_coefficient=0), tire=tire)
    rig.chassis.rear.wheel.inertia = 1e-3
    result = assemble(rig).simulate(0.5, inputs={"motor.torque": 4000})
    assert result["chassis.body.acceleration"][-1] == pytest.approx(
        0.8 * 9.81 * 1.4 / (2.7 + 0.8 * 0.4), rel=1e-3
    )


def test_split_friction_with_open_and_locked_differentials():
    def speed(**parts):
        rig = car(BODY, lumped=False, tire=MagicFormulaTire())
        for name, part in parts.items():
            setattr(rig.chassis.front, name, part)
        rig.chassis.front.left.friction_scale = 0.05
        return assemble(rig).simulate(1, inputs={"motor.torque": 900})["chassis.body.speed"][-1]

    assert speed(differential=LockedDifferential()) == pytest.approx(3000 / (1540 + 3.2 / 0.09), rel=0.02)
    assert speed() == pytest.approx((1500 + 0.05 * 0.62 * 3800) / (1540 + 2.4 / 0.09), rel=0.02)


def test_the_road_reaches_body_and_tires():
    road = Road(grade_percent=3, wind=-4, friction=Table([0, 10, 11], [1, 0.1, 1], method="hold"))
    rig = car(LongitudinalBody(), road=road, tire=MagicFormulaTire())
    result = assemble(rig).simulate(1, start={"chassis.body.speed": 20})
    position = result["chassis.body.position"]
    for end, offset in ("front", 1.4), ("rear", -1.8):
        icy = np.abs(position + offset - 10.5) < 0.5
        assert result[f"chassis.{end}.wheel.tire.friction_scale"] == pytest.approx(np.where(icy, 0.1, 1))
    assert (result["chassis.body.grade"][0], result["chassis.body.wind"][0]) == (math.atan(0.03), -4)


@pytest.mark.parametrize("body", [LongitudinalBody(wind=-5), SuspendedBody(wind=-5)], ids=rigs.kind)
def test_a_given_start_moves_nothing_else(body):
    model = assemble(car(body, tire=CombinedSlipTire(), vertical=MappedVertical()))
    dropped = model.simulate([0, 1e-6], start={"chassis.front.wheel.vertical.height": 0.05})
    paths = "body.speed rear.support.speed rear.slip"
    assert rigs.first(dropped, paths, "chassis.") == pytest.approx([0, 0, 0], abs=1e-8)
    skidding = model.simulate([0, 1e-6], start={"chassis.body.speed": 20, "chassis.front.wheel.speed": 30})
    assert rigs.first(skidding, paths, "chassis.") == pytest.approx([20, 0, 0], abs=1e-8)


def test_a_controller_takes_over_one_brake():
    rig = car(BODY, lumped=False, brake=DiscBrake())
    rig.command, rig.chassis.brake_pressure = Constant(value=5e6), 1e6
    rig.connect(rig.command.output, rig.chassis.rear.left.brake_pressure)
    result = rigs.instant(rig, **{"chassis.body.speed": 10})
    assert rigs.first(result, "left.brake_torque right.brake_torque", "chassis.rear.") == rigs.shown(
        "695.077 139.015"
    )


def test_mistakes_are_named():
    with pytest.raises(ModelError, match="its own grade"):
        assemble(Chassis(body=FourWheelBody(grade=0.1), road=Road()))
    with pytest.raises(ModelError, match="wind, which a RoadLoadBody cannot feel"):
        assemble(Chassis(body=RoadLoadBody(), road=Road(wind=3)))
    rig = RoadLoadBody().driven_by(force=0)
    rig.axle = FreeAxle(wheel=FialaWheel())
    rig.connect(rig.body.port, rig.axle.hub)
    with pytest.raises(SimulationError, match="carry no load"):
        assemble(rig).simulate(1)


def test_an_inner_value_wins_even_where_it_is_the_default():
    wheel = Wheel(brake=DiscBrake())
    rear = FreeAxle(wheel=wheel.copy(), brake_pressure=0, lumped=True)
    chassis = Chassis(front=FreeAxle(wheel=wheel, lumped=True), rear=rear, brake_pressure=1e6)
    result = assemble(chassis).simulate([0, 0.1], start={"body.speed": 20})
    assert result["front.wheel.brake_torque"][-1] == pytest.approx(139.0155)
    assert result["rear.wheel.brake_torque"][-1] == 0
