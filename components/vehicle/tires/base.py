"""The base of all tires, and the one that does not slip."""

from acausal import Equations, Expression, Input, Output, Parameter, RotationalPort, TranslationalPort
from components.vehicle.dry_friction import PerWheel


class Tire(PerWheel):
    """Base of the tires, in ISO axes (x forward, y left, z up). A new one determines `fx` and `slip`."""

    shaft = RotationalPort("The wheel's spin; positive rolls forward")
    hub = TranslationalPort("The wheel's centre")
    radius = Parameter(0.3, unit="m", above=0, description="Unloaded radius")
    load = Input(0.0, unit="N", description="Normal force")
    deflection = Input(0.0, unit="m", description="Vertical compression")
    pressure = Input(220000.0, unit="Pa", above=0, description="Inflation pressure")
    friction_scale = Input(1.0, min=0, description="The road's friction relative to that of the tire's data")
    camber = Input(0.0, unit="rad", description="Camber angle; positive leans the top to the right")
    rolling_radius = Output(unit="m", description="Effective rolling radius")
    fx = Output(unit="N", description="Forward force on the axle")
    slip = Output(description="Longitudinal slip; positive when driving forward")

    def effective_radius(self, load: Expression, deflection: Expression, pressure: Expression) -> Expression:
        return self.radius

    @property
    def sliding_speed(self) -> Expression:
        """How much faster the tread moves than the hub."""
        return self.shaft.speed * self.rolling_radius - self.hub.speed

    def equations(self) -> Equations:
        yield self.rolling_radius == self.effective_radius(self.load, self.deflection, self.pressure)
        yield self.hub.force == -self.count * self.fx
        yield self.shaft.torque == self.count * self.rolling_radius * self.fx


class NoSlipTire(Tire):
    """Rolls without slip, whatever the force and the load. The fastest choice for drive cycles."""

    def equations(self) -> Equations:
        yield from super().equations()
        yield self.hub.speed == self.radius * self.shaft.speed
        yield self.slip == 0
