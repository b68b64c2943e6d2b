"""Axles: two wheels on a beam, or one lumped wheel that stands for both."""

from acausal import (
    Component,
    Equations,
    Input,
    ModelError,
    Option,
    Output,
    Parameter,
    Part,
    RotationalPort,
    System,
    TranslationalPort,
    require,
)
from components.rotational import Differential, LimitedSlipDifferential, LockedDifferential
from components.vehicle.laws import feed, is_zero
from components.vehicle.tires.base import NoSlipTire
from components.vehicle.wheel import Wheel


class Beam(Component):
    """Shares the load on its middle equally between its ends."""

    middle = TranslationalPort("The middle")
    left = TranslationalPort("The left end")
    right = TranslationalPort("The right end")

    def equations(self) -> Equations:
        yield 2 * self.middle.speed == self.left.speed + self.right.speed
        yield 2 * self.left.force == -self.middle.force
        yield 2 * self.right.force == -self.middle.force


class FreeAxle(System):
    """An axle that is not driven. It has copies of `wheel` as `left` and `right`.

    `lumped=True` keeps the one `wheel` for both, which is faster and the same while both sides are alike.
    """

    hub = TranslationalPort("Where the axle pushes the body")
    support = TranslationalPort("The axle's vertical motion, up; the body's load comes through it")
    wheel = Part(Wheel, Wheel, description="The wheel of each side")
    lumped = Option(False, choices=(False, True), description="Whether one wheel stands for both")
    brake_pressure = Input(0.0, unit="Pa", description="Pressure in the brake line")
    friction_scale = Input(1.0, min=0, description="The road's friction relative to that of the tires' data")
    ground_height = Input(0.0, unit="m", description="Height of the ground")
    load = Input(
        0.0, unit="N", description="Downward force on the whole axle beside that through the support"
    )
    speed = Output(unit="rad/s", description="Mean spin of the wheels")
    slip = Output(description="Mean longitudinal slip")
    fx = Output(unit="N", description="Forward force of both tires")
    fz = Output(unit="N", description="Normal force of both tires")

    @property
    def sides(self) -> tuple[Wheel, Wheel]:
        """The left and the right wheel, which are the same one on a lumped axle."""
        return (self.wheel, self.wheel) if self.lumped else (self.left, self.right)

    def build(self) -> None:
        wheel = self.wheel
        if wheel is None:
            raise ModelError("An axle needs a wheel.")
        each = wheel.given("count")  # above 1 for twin tires
        if not isinstance(each, float):
            raise ModelError("The count of an axle's wheel must be a plain number.")
        gripping = wheel.rolling or not isinstance(wheel.tire, NoSlipTire)
        self._needs_load = gripping and is_zero(wheel, "load")
        if self.lumped:
            wheel.count = 2 * each
            self.connect(self.support, wheel.support)
        else:
            self.left, self.right, self.beam = wheel.copy(), wheel.copy(), Beam()
            self.wheel = None
            self.connect(self.support, self.beam.middle)
            self.connect(self.beam.left, self.left.support)
            self.connect(self.beam.right, self.right.support)
        for side in dict.fromkeys(self.sides):
            self.connect(self.hub, side.hub)
            feed(side, brake_pressure=self.brake_pressure, friction_scale=self.friction_scale)
            feed(side, ground_height=self.ground_height, load=self.load / (2 * each))

    def equations(self) -> Equations:
        left, right = self.sides
        tires = [side.count / (2 if self.lumped else 1) for side in self.sides]
        yield self.speed == (left.speed + right.speed) / 2
        yield self.slip == (left.slip + right.slip) / 2
        yield self.fx == tires[0] * left.fx + tires[1] * right.fx
        yield self.fz == tires[0] * left.fz + tires[1] * right.fz
        if self._needs_load and not self.support.connected:
            yield require(
                self.load > 0, "The tires carry no load. Connect the axle's support, or give it a load."
            )


class DrivenAxle(FreeAxle):
    """An axle whose `shaft` drives the wheels through a differential."""

    shaft = RotationalPort("The drive shaft")
    differential = Part(Differential, Differential, description="The differential")
    ratio = Parameter(1.0, description="Final drive ratio, unless the differential has its own")

    def build(self) -> None:
        super().build()
        if self.differential is None:
            raise ModelError("A driven axle needs a differential.")
        if self.lumped and isinstance(self.differential, LockedDifferential | LimitedSlipDifferential):
            own = {"ratio": self.differential.given("ratio")} if self.differential.is_set("ratio") else {}
            self.differential = Differential(**own)  # nothing to lock
        left, right = self.sides
        feed(self.differential, ratio=self.ratio)
        self.connect(self.shaft, self.differential.drive)
        self.connect(self.differential.left, left.shaft)
        self.connect(self.differential.right, right.shaft)
