"""The Fiala tire, in the form that Project Chrono uses."""

from casadi import cos, fabs, fmax, fmin, sqrt

from acausal import Equations, Expression, Parameter, require
from components.shapes import clip
from components.vehicle.tires.contact import Contact, TireForces
from components.vehicle.tires.slip import CorneringTire

_TINY = 1e-9
_TOUCH = 0.1  # The load in N by which the yaw damping has come in.


class FialaTire(CorneringTire):
    """A brush-like tire from two stiffnesses and two coefficients of friction.

    The two directions are coupled only through the friction, so it suits mild combined slip and camber
    up to about 10 degrees. `mx` is the moment of the side force about the hub.
    """

    radius = 0.309384
    longitudinal_stiffness = Parameter(8e4, unit="N", above=0, description="Force for each unit of slip")
    cornering_stiffness = Parameter(4.5e4, unit="N/rad", above=0, description="Side force per slip angle")
    camber_stiffness = Parameter(1e3, unit="N/rad", min=0, description="Side force per camber angle")
    peak_friction = Parameter(1.0, min=0, description="Coefficient of friction at zero slip")
    sliding_friction = Parameter(0.8, min=0, description="Coefficient of friction at full slip")
    width = Parameter(0.209, unit="m", min=0, description="Width of the tread")
    yaw_damping = Parameter(0.0, unit="N*m*s/rad", min=0, description="Aligning moment against the yaw rate")
    relaxation_length = Parameter(0.05, unit="m", min=0, description="Distance over which the slip builds up")
    lateral_relaxation_length = Parameter(0.15, unit="m", min=0, description="The same for the slip angle")

    def effective_radius(self, load: Expression, deflection: Expression, pressure: Expression) -> Expression:
        return self.radius - deflection

    def relaxation(self, contact: Contact) -> tuple[Expression, Expression]:
        return self.relaxation_length, self.lateral_relaxation_length

    def friction_coefficient(self, contact: Contact) -> Expression:
        combined = fmin(sqrt(contact.slip**2 + contact.lateral_slip**2 + _TINY**2), 1)
        fall = (self.peak_friction - self.sliding_friction) * combined
        return contact.friction_scale * (self.peak_friction - fall)

    def law(self, contact: Contact) -> TireForces:
        # Written without branches or signs, so that the slopes are right at zero slip.
        grip = self.friction_coefficient(contact) * contact.load
        elastic = self.longitudinal_stiffness * contact.slip
        size = fmax(fabs(elastic), grip / 2 + _TINY)
        fx = elastic / size * (grip - grip**2 / (4 * size))
        side = clip(self.cornering_stiffness * contact.lateral_slip / 3, grip)
        adhering = 1 - fabs(side) / fmax(grip, _TINY)
        thrust = clip(self.camber_stiffness * contact.camber, grip)
        fy = -side * (1 + adhering + adhering**2) - adhering**3 * thrust
        touching = fmin(contact.load / _TOUCH, 1)
        mz = self.width * side * adhering**3 - touching * self.yaw_damping * contact.yaw_rate
        return TireForces(fx, fy, mz, fy * contact.radius * cos(contact.camber))

    def equations(self) -> Equations:
        message = "peak_friction must be at least sliding_friction."
        yield require(self.peak_friction >= self.sliding_friction, message)
        yield from super().equations()
