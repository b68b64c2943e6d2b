"""Tires with a longitudinal force only. The Magic Formula is from Pacejka, Tire and Vehicle Dynamics."""

from typing import Any, NamedTuple

from casadi import atan, exp, fabs, fmax, fmin, sign, sin

from acausal import Expression, ModelError, Parameter
from components.shapes import clip
from components.vehicle.laws import table_of
from components.vehicle.tires.contact import Contact
from components.vehicle.tires.slip import LongitudinalTire, SlipTire

SURFACES = {
    "dry": (10, 1.9, 1, 0.97),
    "wet": (12, 2.3, 0.82, 1),
    "snow": (5, 2, 0.3, 1),
    "ice": (4, 2, 0.1, 1),
}


def magic_angle(b: Expression, c: Expression, e: Expression, x: Expression) -> Expression:
    """The angle whose sine or cosine is the Magic Formula."""
    bx = b * x
    return c * atan(bx - e * (bx - atan(bx)))


def ratio(a: Expression, b: Expression) -> Expression:
    """a / b, which goes smoothly to zero where b does."""
    return a * b / (b**2 + 1e-12)


class MagicFormulaTire(LongitudinalTire):
    """The Magic Formula with four constants. `surface` is "dry", "wet", "snow" or "ice"."""

    stiffness_factor = Parameter(10.0, above=0, description="B")
    shape_factor = Parameter(1.65, above=0, description="C")
    peak_friction = Parameter(1.0, min=0, description="D, the largest force for each unit of load")
    curvature_factor = Parameter(0.01, max=1, description="E")

    def __init__(self, surface: str | None = None, **values: Any) -> None:
        if surface is not None:
            if surface not in SURFACES:
                raise ModelError(f"MagicFormulaTire's surface is one of {tuple(SURFACES)}, not {surface!r}.")
            names = "stiffness_factor", "shape_factor", "peak_friction", "curvature_factor"
            values = dict(zip(names, SURFACES[surface], strict=True)) | values
        super().__init__(**values)

    def force(self, contact: Contact) -> Expression:
        angle = magic_angle(self.stiffness_factor, self.shape_factor, self.curvature_factor, contact.slip)
        return contact.friction_scale * contact.load * self.peak_friction * sin(angle)


class MappedTire(LongitudinalTire):
    """The force from a table. One with no negative slips serves both directions.

    Below the table's lowest load the force falls in proportion to the load.
    """

    force_map = Parameter(unit="N", description="Table over (slip, load in N)")

    def force(self, contact: Contact) -> Expression:
        table = table_of(self, "force_map", "slip", "load")
        slips, loads = table.axes
        if slips[0] < 0:
            force = table(contact.slip, contact.load)
        else:
            size = fmax(fabs(contact.slip), slips[slips > 0].min(initial=1.0))
            force = table(size, contact.load) * contact.slip / size
        return contact.friction_scale * force * fmin(contact.load / max(loads[0], 1.0), 1)


class PureCurve(NamedTuple):
    """One direction's force in pure slip, with the quantities behind it."""

    force: Expression
    slip: Expression  # with its shift
    stiffness: Expression
    peak: Expression
    offset: Expression


class PureSlip(SlipTire):
    """The coefficients and the equations of pure longitudinal slip (Pacejka, 4.E9 to 4.E18)."""

    nominal_load = Parameter(2000.0, unit="N", above=0, description="FNOMIN")
    nominal_pressure = Parameter(220000.0, unit="Pa", above=0, description="NOMPRES")
    nominal_speed = Parameter(16.0, unit="m/s", above=0, description="LONGVL")
    pcx1 = Parameter(1.6, description="Shape factor")
    pdx1 = Parameter(1.0, description="Friction at the nominal load")
    pdx2 = Parameter(-0.08, description="Change of friction with load")
    pdx3 = Parameter(0.0, description="Change of friction with squared camber")
    pex1 = Parameter(0.112, description="Curvature at the nominal load")
    pex2 = Parameter(0.313, description="Change of curvature with load")
    pex3 = Parameter(0.0, description="Change of curvature with squared load")
    pex4 = Parameter(0.0016, description="Change of curvature between driving and braking")
    pkx1 = Parameter(21.7, description="Slip stiffness over load, at the nominal load")
    pkx2 = Parameter(13.77, description="Its change with load")
    pkx3 = Parameter(-0.412, description="Its exponent in load")
    phx1 = Parameter(2.1585e-4, description="Shift of the slip")
    phx2 = Parameter(0.00115, description="Its change with load")
    pvx1 = Parameter(1.5973e-5, description="Shift of the force over load")
    pvx2 = Parameter(1.043e-4, description="Its change with load")
    ppx1 = Parameter(-0.3489, description="Change of slip stiffness with pressure")
    ppx2 = Parameter(0.382, description="Change of slip stiffness with squared pressure")
    ppx3 = Parameter(-0.09634, description="Change of friction with pressure")
    ppx4 = Parameter(0.06447, description="Change of friction with squared pressure")
    lfzo = Parameter(1.0, above=0, description="Scale of the nominal load")
    lcx = Parameter(1.0, description="Scale of the shape factor")
    lmux = Parameter(1.0, min=0, description="Scale of the longitudinal friction")
    lex = Parameter(1.0, description="Scale of the curvature")
    lkx = Parameter(1.0, description="Scale of the slip stiffness")
    lhx = Parameter(1.0, description="Scale of the slip's shift")
    lvx = Parameter(1.0, description="Scale of the force's shift")
    lgax = Parameter(1.0, description="Scale of camber in the longitudinal force")
    lmuv = Parameter(0.0, min=0, description="Fall of friction with sliding speed")

    def _excess(self, contact: Contact) -> tuple[Expression, Expression]:
        """Load and pressure relative to their nominal values, less 1."""
        load = contact.load / (self.lfzo * self.nominal_load)
        return load - 1, contact.pressure / self.nominal_pressure - 1

    def _grip(self, contact: Contact) -> Expression:
        return contact.friction_scale / (1 + self.lmuv * fabs(contact.sliding_speed) / self.nominal_speed)

    def _direction(self, contact: Contact) -> Expression:
        """The factor on the shifts: they turn with the direction of travel and vanish when parked."""
        return clip(contact.speed / self.low_speed, 1)

    def _longitudinal(self, contact: Contact) -> PureCurve:
        (df, dp), load, direction = self._excess(contact), contact.load, self._direction(contact)
        grip = self.lmux * self._grip(contact)
        slip = contact.slip + (self.phx1 + self.phx2 * df) * self.lhx * direction
        shape = self.pcx1 * self.lcx
        peak = load * grip * (self.pdx1 + self.pdx2 * df) * (1 + self.ppx3 * dp + self.ppx4 * dp**2)
        peak *= 1 - self.pdx3 * (self.lgax * contact.camber) ** 2
        curvature = (self.pex1 + self.pex2 * df + self.pex3 * df**2) * (1 - self.pex4 * sign(slip)) * self.lex
        stiffness = load * (self.pkx1 + self.pkx2 * df) * exp(self.pkx3 * df) * self.lkx
        stiffness *= 1 + self.ppx1 * dp + self.ppx2 * dp**2
        offset = load * grip * (self.pvx1 + self.pvx2 * df) * self.lvx * direction
        angle = magic_angle(ratio(stiffness, shape * peak), shape, fmin(curvature, 1), slip)
        return PureCurve(peak * sin(angle) + offset, slip, stiffness, peak, offset)


class PureSlipTire(PureSlip, LongitudinalTire):
    """The Magic Formula for pure longitudinal slip, which follows load, pressure and camber."""

    def force(self, contact: Contact) -> Expression:
        return self._longitudinal(contact).force
