"""The Magic Formula for combined slip, without turn slip (Pacejka, Tire and Vehicle Dynamics, 4.3.2)."""

import math

from casadi import atan, cos, fabs, fmax, fmin, sign, sin, sqrt

from acausal import Expression, Option
from components.vehicle.tires.coefficients import CombinedCoefficients
from components.vehicle.tires.contact import Contact, TireForces
from components.vehicle.tires.longitudinal import PureCurve, magic_angle, ratio
from components.vehicle.tires.slip import CorneringTire


def _cos_atan(x: Expression) -> Expression:
    return 1 / sqrt(1 + x**2)


def _weight(b: Expression, c: Expression, e: Expression, x: Expression, shift: Expression) -> Expression:
    """The share of a pure force that is left at the slip `x` in the other direction."""
    e = fmin(e, 1)
    return ratio(cos(magic_angle(b, c, e, x + shift)), cos(magic_angle(b, c, e, shift)))


def _ellipse(own: PureCurve, other: PureCurve, other_slip: Expression) -> Expression:
    """The same share from PAC2002's friction ellipse, for a tire that was measured in pure slip only."""
    secant = ratio(own.force - own.offset, own.slip) + own.stiffness * (1 - ratio(own.slip, own.slip))
    return _cos_atan(ratio(secant * other_slip, other.peak))


class CombinedSlipTire(CombinedCoefficients, CorneringTire):
    """Magic Formula 6.1 and 6.2, or 5.2 and PAC2002. `read_tir` makes one from a file.

    The relaxation lengths are the slip stiffnesses over the carcass's. `mx` is about the contact point.
    """

    version = Option(6, choices=(5, 6), description="5 takes the camber terms of MF 5.2 and PAC2002")
    combination = Option(
        "weights", choices=("weights", "ellipse"), description="How each slip lowers the other's force"
    )

    def effective_radius(self, load: Expression, deflection: Expression, pressure: Expression) -> Expression:
        stiffness = self.vertical_stiffness * (1 + self.pfz1 * (pressure / self.nominal_pressure - 1))
        f = fmax(load, 0) / self.nominal_load
        return self.radius - self.nominal_load / stiffness * (
            self.dreff * atan(self.breff * f) + self.freff * f
        )

    def slip_stiffnesses(self, contact: Contact) -> tuple[Expression, Expression]:
        """The sizes of the longitudinal and the cornering stiffness."""
        return fabs(self._longitudinal(contact).stiffness), fabs(self._lateral(contact).stiffness)

    def relaxation(self, contact: Contact) -> tuple[Expression, Expression]:
        along, across = self.slip_stiffnesses(contact)
        return along / self.carcass_stiffness, across / self.lateral_carcass_stiffness

    def law(self, contact: Contact) -> TireForces:
        k, t, g, df = contact.slip, contact.lateral_slip, sin(contact.camber), self._excess(contact)[0]
        x, y = self._longitudinal(contact), self._lateral(contact)
        if self.combination == "ellipse":  # It divides the force in the direction (slip, sine of slip angle).
            x_share, y_share = _ellipse(x, y, t * _cos_atan(t)), _ellipse(y, x, k / _cos_atan(t))
        else:
            bx = (self.rbx1 + self.rbx3 * g**2) * _cos_atan(self.rbx2 * k) * self.lxal
            by = (self.rby1 + self.rby4 * g**2) * _cos_atan(self.rby2 * (t - self.rby3)) * self.lyka
            x_share = _weight(bx, self.rcx1, self.rex1 + self.rex2 * df, t, self.rhx1)
            y_share = _weight(by, self.rcy1, self.rey1 + self.rey2 * df, k, self.rhy1 + self.rhy2 * df)
        induced = y.peak * (self.rvy1 + self.rvy2 * df + self.rvy3 * g) * _cos_atan(self.rvy4 * t)
        fx = x_share * x.force
        fy = y_share * y.force + induced * sin(self.rvy5 * atan(self.rvy6 * k)) * self.lvyka
        trailing = y if self.version == 5 else self._lateral(contact._replace(camber=0))
        arm = self.ssz1 + self.ssz2 * fy / (self.lfzo * self.nominal_load)
        arm += (self.ssz3 + self.ssz4 * df) * contact.camber
        mz = self._aligning(contact, x, y, y_share * trailing.force) + self.radius * self.ls * arm * fx
        return TireForces(fx, fy, mz, self._overturning(contact, fy))

    def _lateral(self, contact: Contact) -> PureCurve:
        (df, dp), load, direction = self._excess(contact), contact.load, self._direction(contact)
        g, grip = sin(self.lgay * contact.camber), self.lmuy * self._grip(contact)
        knee = (self.pky2 + self.pky5 * g**2) * (1 + self.ppy2 * dp)
        stiffness = self.pky1 * self.lfzo * self.nominal_load * (1 + self.ppy1 * dp) * self.lky
        stiffness *= (1 - self.pky3 * fabs(g)) * sin(self.pky4 * atan(ratio(1 + df, knee)))
        thrust = load * (self.pvy3 + self.pvy4 * df) * g * self.lkyc * grip
        offset = load * (self.pvy1 + self.pvy2 * df) * self.lvy * grip * direction + thrust
        if self.version == 5:
            leaning = self.phy3 * g * self.lkyc
        else:
            camber_force = load * (self.pky6 + self.pky7 * df) * (1 + self.ppy5 * dp) * self.lkyc * g
            leaning = ratio(camber_force - thrust, stiffness)
        slip = contact.lateral_slip + (self.phy1 + self.phy2 * df) * self.lhy * direction + leaning
        peak = load * grip * (self.pdy1 + self.pdy2 * df) * (1 + self.ppy3 * dp + self.ppy4 * dp**2)
        peak *= 1 - self.pdy3 * g**2
        curvature = (self.pey1 + self.pey2 * df) * self.ley
        curvature *= 1 + self.pey5 * g**2 - (self.pey3 + self.pey4 * g) * sign(slip)
        shape = self.pcy1 * self.lcy
        angle = magic_angle(ratio(stiffness, shape * peak), shape, fmin(curvature, 1), slip)
        return PureCurve(peak * sin(angle) + offset, slip, stiffness, peak, offset)

    def _aligning(self, contact: Contact, x: PureCurve, y: PureCurve, side_force: Expression) -> Expression:
        """The moment of the side force on its trail, and the residual moment."""

        def equivalent(slip: Expression) -> Expression:
            """Without its sign, as only even functions use it."""
            return sqrt(slip**2 + (contact.slip * ratio(x.stiffness, y.stiffness)) ** 2 + 1e-18)

        (df, dp), camber = self._excess(contact), self.lgaz * contact.camber
        g, sharpness = sin(camber), ratio(self.lky, self.lmuy * self._grip(contact))
        slip = contact.lateral_slip + self.qhz1 + self.qhz2 * df + (self.qhz3 + self.qhz4 * df) * g
        b = (self.qbz1 + self.qbz2 * df + self.qbz3 * df**2) * sharpness
        b *= 1 + self.qbz4 * camber + self.qbz5 * fabs(camber)
        e = self.qez1 + self.qez2 * df + self.qez3 * df**2
        e *= 1 + (self.qez4 + self.qez5 * g) * 2 / math.pi * atan(b * self.qcz1 * slip)
        trail = (1 + df) * (self.qdz1 + self.qdz2 * df) * (1 - self.ppz1 * dp) * self.ltr
        trail *= 1 + self.qdz3 * camber + self.qdz4 * camber**2
        trail *= cos(magic_angle(b, self.qcz1, fmin(e, 1), equivalent(slip)))
        leaning = (self.qdz8 + self.qdz9 * df) * (1 + self.ppz2 * dp)
        leaning += (self.qdz10 + self.qdz11 * df) * fabs(g)
        residual = (
            contact.load * self.lmuy * ((self.qdz6 + self.qdz7 * df) * self.lres + leaning * g * self.lkzc)
        )
        slope = self.qbz9 * sharpness + self.qbz10 * ratio(y.stiffness, y.peak)
        residual *= _cos_atan(slope * equivalent(y.slip + ratio(y.offset, y.stiffness)))
        heading = self._direction(contact) * _cos_atan(contact.lateral_slip)
        return self.radius * heading * (residual - trail * side_force)

    def _overturning(self, contact: Contact, fy: Expression) -> Expression:
        camber, dp = contact.camber, self._excess(contact)[1]
        f, side = contact.load / self.nominal_load, fy / self.nominal_load
        mixed = self.qsx4 * cos(self.qsx5 * atan((self.qsx6 * f) ** 2))
        mixed *= sin(self.qsx7 * camber + self.qsx8 * atan(self.qsx9 * side))
        leaning = (
            self.qsx10 * atan(self.qsx11 * f) - self.qsx2 * (1 + self.ppmx1 * dp) - self.qsx12 * fabs(camber)
        )
        arm = self.qsx1 * self.lvmx + leaning * camber + self.qsx3 * side + mixed
        return self.radius * self.lmx * (contact.load * arm + fy * (self.qsx13 + self.qsx14 * fabs(camber)))
