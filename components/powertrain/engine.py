"""The combustion engine."""

from casadi import fmax, fmin

from acausal import (
    Component,
    Equations,
    Input,
    Output,
    Parameter,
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

_GOVERNOR = 4.0  # 1/s: how fast the speed returns to idle.


class Engine(Component):
    """A warm engine that gives the torque asked for at once, between its drag and its full-load curve.

    The curve rises from 60 % of `max_torque` at idle to all of it at half of `max_speed`, within `max_power`.
    A table as `full_load` replaces that shape. A governor holds idle, and the fuel is cut on overrun.
    Fuel power is (torque + drag) x speed / `indicated_efficiency` (a Willans line), unless `fuel_map` is a
    table. Warm-up, turbo lag and stop-start are left out.
    """

    shaft = RotationalPort("The crankshaft")
    max_torque = Parameter(250.0, unit="N*m", above=0, description="Most torque")
    max_power = Parameter(130e3, unit="W", above=0, description="Most power")
    idle_speed = Parameter(700 * RPM, unit="rad/s", above=0, description="Speed that the governor holds")
    max_speed = Parameter(6500 * RPM, unit="rad/s", above=0, description="Speed at which the fuel is cut")
    inertia = Parameter(0.15, unit="kg*m^2", above=0, description="Inertia, with the flywheel")
    full_load = Parameter(0.0, unit="N*m", min=0, description="A table of the most torque over speed, or 0")
    friction = Parameter(
        0.09, above=0, description="Drag at low speed over max_torque; twice this at max_speed"
    )
    accessories = Parameter(500.0, unit="W", min=0, description="Power for the alternator and pumps")
    indicated_efficiency = Parameter(
        0.43, above=0, max=1, description="Extra work for each unit of extra fuel"
    )
    fuel_map = Parameter(
        0.0, unit="kg/s", min=0, description="A table of fuel flow over speed and torque, or 0"
    )
    heating_value = Parameter(43e6, unit="J/kg", above=0, description="Lower heating value of the fuel")
    fuel_density = Parameter(745.0, unit="kg/m^3", above=0, description="Density of the fuel")
    demand = Input(unit="N*m", description="Torque asked for")
    torque = Output(unit="N*m", description="Torque on the crankshaft")
    fuel_flow = Output(unit="kg/s", description="Fuel burnt")
    used = Output(unit="J", nominal=1e6, description="Energy of the fuel burnt")
    fuel = Output(unit="m^3", description="Volume of the fuel burnt")

    def equations(self) -> Equations:
        speed = self.shaft.speed
        turning = fmax(speed, self.idle_speed / 2)
        taken = self.accessories / turning
        drag = self.friction * self.max_torque * (1 + (speed / self.max_speed) ** 2) + taken
        if isinstance(self.full_load, Table):
            most = no_event(look_up(self.full_load, speed))
        else:
            shape = 0.6 + 0.4 * ramp(speed, self.idle_speed, self.max_speed / 2)
            most = fmin(self.max_torque * shape, self.max_power / turning)
            yield require(self.full_load == 0, "full_load must be a table over speed")
        most = (most + drag) * ramp(speed, self.max_speed, 0.98 * self.max_speed) - drag
        idling = _GOVERNOR * self.inertia * (self.idle_speed - speed)
        yield self.torque == fmin(fmax(fmax(self.demand, idling), -drag), most)
        if isinstance(self.fuel_map, Table):
            mapped = no_event(look_up(self.fuel_map, speed, fmax(self.torque + taken, 0)))
            yield self.fuel_flow == mapped * ramp(self.torque, -drag, -taken)
        else:
            burning = (self.torque + drag) * speed / self.indicated_efficiency
            yield self.fuel_flow == burning / self.heating_value
            yield require(self.fuel_map == 0, "fuel_map must be a table over speed and torque")
        heat = self.fuel_flow * self.heating_value
        yield der(self.used) == heat
        yield self.fuel == self.used / (self.heating_value * self.fuel_density)
        yield self.inertia * der(speed) == self.torque + self.shaft.torque
        yield prefer(speed == self.idle_speed)
        yield require(2 * self.idle_speed < self.max_speed, "max_speed must be over twice idle_speed")
        yield require(speed > self.idle_speed / 2, "the engine stalled")
        yield supplied(heat)
        yield stored(self.inertia * speed**2 / 2)
        yield lost(heat - self.torque * speed)
