"""The battery, the motor and the DC link between them."""

import math

from casadi import fabs, fmax, fmin, sqrt

from acausal import (
    Component,
    Equations,
    Expression,
    Flow,
    Input,
    Option,
    Output,
    Parameter,
    Port,
    Potential,
    RotationalPort,
    Table,
    der,
    lost,
    no_event,
    prefer,
    require,
    stored,
    supplied,
)
from components.shapes import look_up, ramp
from components.units import RPM

_LAST_SHARE = 0.01  # Of the capacity: a power limit fades over this much before the charge limit.


class PowerPort(Port):
    """A DC link. It carries power in place of current, so a load of given power needs no iteration."""

    voltage = Potential(unit="V", description="Voltage of the link")
    intake = Flow(unit="W", description="Power into the component")

    def power(self) -> Expression:
        return self.intake


class Battery(Component):
    """An open-circuit voltage behind a resistance: power = (voltage - resistance x current) x current.

    The state of charge is the share of the energy capacity that is left. The battery announces its limits,
    and loads keep to them: connect `can_give` and `can_take` to the motor. No heat or ageing is modelled.
    """

    link = PowerPort("The terminals")
    capacity = Parameter(216e6, unit="J", above=0, description="Energy from full to empty")
    voltage = Parameter(360.0, unit="V", above=0, description="Open-circuit voltage, or a table over soc")
    resistance = Parameter(0.08, unit="ohm", min=0, description="Internal resistance, or a table over soc")
    max_discharge = Parameter(math.inf, unit="W", min=0, description="Most power that it gives")
    max_charge = Parameter(math.inf, unit="W", min=0, description="Most power that it takes")
    min_soc = Parameter(0.0, min=0, max=1, description="State of charge at which it gives no more")
    max_soc = Parameter(1.0, min=0, max=1, description="State of charge at which it takes no more")
    initial_soc = Parameter(0.9, min=0, max=1, description="State of charge at the start")
    checked = Option(True, choices=(True, False), description="Stop the run if a load overdraws it")
    soc = Output(description="State of charge, from 0 to 1")
    used = Output(unit="J", nominal=1e6, description="Energy drawn from the cells, less what went back")
    current = Output(unit="A", description="Discharge current")
    can_give = Output(unit="W", description="Most power that it gives now")
    can_take = Output(unit="W", description="Most power that it takes now")

    def equations(self) -> Equations:
        source, resistance = (no_event(look_up(v, self.soc)) for v in (self.voltage, self.resistance))
        power = -self.link.intake
        headroom = source**2 - 4 * resistance * power
        yield self.current == 2 * power / (source + sqrt(fmax(headroom, 1e-6)))
        yield self.link.voltage == source - resistance * self.current
        yield der(self.used) == source * self.current
        yield der(self.soc) == -source * self.current / self.capacity
        # The most that any load can draw is voltage^2 / (4 resistance); this stays a tenth short of it.
        peak = 0.225 * source**2 / fmax(resistance, 1e-6)
        left, room = self.soc - self.min_soc, self.max_soc - self.soc
        yield self.can_give == fmin(self.max_discharge, peak) * ramp(left, 0, _LAST_SHARE)
        yield self.can_take == fmin(self.max_charge, peak) * ramp(room, 0, _LAST_SHARE)
        yield prefer(self.soc == self.initial_soc)
        yield require(self.min_soc < self.max_soc, "min_soc must be below max_soc")
        if self.checked:
            yield require(headroom > 0, "the load asks for more power than the battery can give")
            yield require(fabs(self.soc - 0.5) < 0.501, "the load went on past an empty or a full battery")
        yield stored(self.capacity * self.soc)
        yield lost(resistance * self.current**2)


class PowerSupply(Component):
    """A fixed voltage that gives and takes any power."""

    link = PowerPort("The terminals")
    voltage = Input(360.0, unit="V", description="Voltage of the link")

    def equations(self) -> Equations:
        yield self.link.voltage == self.voltage
        yield supplied(-self.link.intake)


class ElectricLoad(Component):
    """Draws a given power, as lights, pumps and heating do."""

    link = PowerPort("The terminals")
    power = Input(unit="W", min=0, description="Power drawn")

    def equations(self) -> Equations:
        yield self.link.intake == self.power
        yield lost(self.power)


class Motor(Component):
    """A traction motor with its inverter. It gives the torque asked for at once, as far as its limits allow.

    A positive demand drives forward. A negative one regenerates, and fades to zero at rest, so it never
    reverses. Electric power is shaft power / efficiency while driving, and x efficiency while regenerating.
    While the supply limits the torque, the efficiency is that of the torque before this limit.
    An efficiency map with no negative torques serves for regenerating too.
    """

    shaft = RotationalPort("The rotor")
    link = PowerPort("The DC side of the inverter")
    max_torque = Parameter(310.0, unit="N*m", above=0, description="Most torque")
    max_power = Parameter(150e3, unit="W", above=0, description="Most shaft power")
    max_speed = Parameter(16000 * RPM, unit="rad/s", above=0, description="Speed at which it stops driving")
    inertia = Parameter(0.04, unit="kg*m^2", min=0, description="Inertia of the rotor")
    efficiency = Parameter(
        0.91, above=0, max=1, description="Of motor and inverter, or a table over speed and torque"
    )
    regeneration = Parameter(0.6, min=0, max=1, description="Share of the limits that braking may use")
    fade_speed = Parameter(
        500 * RPM, unit="rad/s", above=0, description="Speed below which regeneration fades"
    )
    demand = Input(unit="N*m", description="Torque asked for")
    can_draw = Input(math.inf, unit="W", description="Most power that the supply gives")
    can_return = Input(math.inf, unit="W", description="Most power that the supply takes")
    torque = Output(unit="N*m", description="Torque on the rotor")
    power = Output(unit="W", description="Mechanical power")

    def equations(self) -> Equations:
        speed = self.shaft.speed
        turning = fmax(fabs(speed), 1e-3)
        most = fmin(self.max_torque, self.max_power / turning)
        driving = most * ramp(speed, self.max_speed, 0.98 * self.max_speed)
        braking = most * self.regeneration * ramp(speed, 0, self.fade_speed)
        wanted = fmin(fmax(self.demand, -braking), driving)
        signed = isinstance(self.efficiency, Table) and self.efficiency.axes[-1][0] < 0
        efficiency = no_event(look_up(self.efficiency, fabs(speed), wanted if signed else fabs(wanted)))
        drawn, returned = (fmin(fmax(power, 0), 1e15) / turning for power in (self.can_draw, self.can_return))
        yield self.torque == fmin(fmax(wanted, -returned / efficiency), drawn * efficiency)
        yield self.power == self.torque * speed
        yield self.link.intake == fmax(self.power / efficiency, self.power * efficiency)
        yield self.inertia * der(speed) == self.torque + self.shaft.torque
        yield stored(self.inertia * speed**2 / 2)
        yield lost(self.link.intake - self.power)
