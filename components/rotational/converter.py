"""The hydrodynamic torque converter."""

import casadi

from acausal import Equations, ModelError, Output, Parameter, RotationalPort, Table
from components.mechanics.friction import Dissipating
from components.mechanics.law import Housed

_REST = 1e-3  # rad/s; below it the speed ratio fades to zero


class TorqueConverter(Housed[RotationalPort], Dissipating[RotationalPort]):
    """Pump torque = capacity x capacity_curve x pump speed^2, and turbine torque = torque_ratio x that.

    Both curves are tables of the speed ratio, the slower side's speed over the faster side's. The default
    ones are generic shapes. A turbine that overruns drives the pump as a plain fluid coupling, and the
    torque ratio fades to 1 as the two sides come to turn against each other. It is also capped so that the
    efficiency stays at most 1. The housing holds the stator. For a lock-up, add a `Clutch` beside it.
    """

    a = RotationalPort("The pump")
    b = RotationalPort("The turbine")
    capacity = Parameter(
        unit="N*m*s^2/rad^2", min=0, description="1 / K^2, for the capacity factor K at stall"
    )
    capacity_curve = Parameter(
        Table([0, 0.4, 0.7, 0.85, 0.95, 1], [1, 0.97, 0.82, 0.62, 0.27, 0], method="pchip"),
        min=0,
        description="Share of the capacity by speed ratio; zero at 1",
    )
    torque_ratio = Parameter(
        Table([0, 0.85], [2, 1]), above=0, description="Turbine torque over pump torque, by speed ratio"
    )
    speed_ratio = Output(description="The slower side's speed over the faster side's")
    overrun = Output(description="1 while the turbine is the faster side, else 0")
    opposed = Output(description="1 while the two sides turn against each other, else 0")

    def equations(self) -> Equations:
        curves = self.given("capacity_curve"), self.given("torque_ratio")
        if not all(isinstance(curve, Table) for curve in curves) or abs(curves[0](1.0)) > 1e-12:
            raise ModelError(
                "capacity_curve and torque_ratio must be tables of the speed ratio, and capacity_curve must "
                "be 0 at 1, where no fluid circulates."
            )
        pump, turbine, ratio = self.relative(self.a), self.relative(self.b), self.speed_ratio
        yield self.overrun == (turbine**2 > pump**2)
        yield self.opposed == (ratio < 0)
        faster = casadi.if_else(self.overrun, turbine, pump)
        yield ratio == pump * turbine / casadi.fmax(faster**2, _REST**2)
        capacity = self.capacity * self.capacity_curve(ratio)
        gain = 1 + (self.torque_ratio(ratio) - 1) * (1 + self.opposed * ratio)
        gain /= casadi.fmax(gain * ratio, 1)
        driving, coasting = (capacity * speed * casadi.fabs(speed) for speed in (pump, turbine))
        yield self.a.torque == casadi.if_else(self.overrun, -coasting, driving)
        yield self.b.torque == casadi.if_else(self.overrun, coasting, -gain * driving)
        yield from self.reacts(self.a, self.b)
        yield from self.heats(self.a.torque * pump + self.b.torque * turbine)
