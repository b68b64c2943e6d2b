"""The driver and the anti-lock control."""

from casadi import fabs, fmax

from acausal import Component, Equations, Input, Output, Parameter, der, prefer, require
from components.shapes import ramp

_PARKED = 0.05  # m/s: the driver holds the car while the target is below this and not about to rise.


class Driver(Component):
    """Follows a forward speed: force = mass x (acceleration + error / response_time) + resistance.

    The powertrain is asked for the whole force, and the friction brakes make up what it does not retard.
    At a target of zero the brakes hold the car. There is no integral action, so nothing winds up; a
    resistance that the driver is not told of leaves an error of that force x response_time / mass.
    """

    target = Input(unit="m/s", description="Speed to follow")
    acceleration = Input(unit="m/s^2", description="The target's slope, as the driver foresees it")
    speed = Input(unit="m/s", description="The car's speed")
    mass = Input(unit="kg", above=0, description="The car's mass, with what its rotating parts add")
    resistance = Input(0.0, unit="N", description="Force that would hold the present speed")
    retarding = Input(0.0, unit="N", description="Braking force that the powertrain gives")
    response_time = Parameter(1.2, unit="s", above=0, description="Time constant of an error in speed")
    hold = Parameter(1.0, unit="m/s^2", min=0, description="Braking at rest, beyond what the grade needs")
    force = Output(unit="N", description="Force at the road that the powertrain is asked for")
    braking = Output(unit="N", description="Force at the road that the friction brakes are asked for")
    error = Output(unit="m/s", description="Speed less target")

    def equations(self) -> Equations:
        slope = self.acceleration
        going = ramp(self.target + fmax(slope, 0) * self.response_time, 0, _PARKED)
        ahead, holding = self.mass * slope + self.resistance, self.mass * self.hold + fabs(self.resistance)
        yield self.error == self.speed - self.target
        yield (
            self.force == going * ahead - (1 - going) * holding - self.mass * self.error / self.response_time
        )
        yield self.braking == fmax(-self.force - self.retarding, 0)
        yield prefer(self.error == 0)


class AntiLock(Component):
    """Lowers a brake's pressure as its wheel slips: none of it at `onset`, and all of it at `release`.

    It knows the true road speed, and its valve has a first-order lag. Below `low_speed` the slip is taken
    against that speed, so the control fades out and the wheel can stop.
    """

    demand = Input(unit="Pa", description="Pressure that the driver asks for")
    speed = Input(unit="m/s", description="Speed over the road")
    rolling_speed = Input(unit="m/s", description="Wheel speed x rolling radius")
    onset = Parameter(0.08, min=0, below=1, description="Braking slip at which the pressure starts to fall")
    release = Parameter(0.3, above=0, max=1, description="Braking slip at which no pressure is left")
    lag = Parameter(0.005, unit="s", above=0, description="Time constant of the valve")
    low_speed = Parameter(2.0, unit="m/s", above=0, description="Speed below which the control fades")
    slip = Output(description="Braking slip: 0 while rolling, 1 when locked")
    opening = Output(guess=1, description="Share of the pressure that passes")
    pressure = Output(unit="Pa", description="Pressure at the brake")

    def equations(self) -> Equations:
        road = fabs(self.speed)
        yield self.slip == (road - fabs(self.rolling_speed)) / fmax(road, self.low_speed)
        yield self.lag * der(self.opening) == ramp(self.slip, self.release, self.onset) - self.opening
        yield self.pressure == self.opening * self.demand
        yield require(self.onset < self.release, "onset must be below release")
