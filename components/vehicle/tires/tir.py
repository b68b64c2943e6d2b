"""Tires from property files (.tir)."""

import math
import os
import re
import warnings
from typing import Any

from acausal import Component, ModelError, ModelWarning
from components.vehicle.rolling import ConstantRolling, MagicFormulaRolling, RollingResistance
from components.vehicle.tires.combined import CombinedSlipTire
from components.vehicle.tires.contact import Contact
from components.vehicle.tires.fiala import FialaTire
from components.vehicle.tires.tir_file import TirFile

_FITS = {5: "5", 6: "5", 21: "5", 52: "5", 61: "6", 62: "6"}
_FORMATS = {"PAC2002": "PAC2002", "MF_05": "5", "FIALA": "FIALA"}
_ESSENTIAL = "PCX1 PDX1 PKX1 PCY1 PDY1 PKY1 PKY2"
_USUAL = (
    "PDX2 PEX1 PEX2 PEX3 PEX4 PKX2 PKX3 PHX1 PHX2 PVX1 PVX2 PDY2 PDY3 PEY1 PEY2 PEY3 PEY4 PKY3 PHY1 PHY2 "
    "PVY1 PVY2 PVY3 PVY4 QBZ1 QBZ2 QBZ3 QBZ4 QBZ5 QBZ9 QCZ1 QDZ1 QDZ2 QDZ3 QDZ4 QDZ6 QDZ7 QDZ8 QDZ9 "
    "QEZ1 QEZ2 QEZ3 QEZ4 QEZ5 QHZ1 QHZ2 QHZ3 QHZ4"
)
_PAC2002_NAMES = {"PPZ1": "QPZ1", "PPZ2": "QPZ2", "PPMX1": "QPX1", "LKYC": "LKG LKYG"}


def read_tir(path: str | os.PathLike) -> CombinedSlipTire | FialaTire:
    """The tire of a PAC2002, MF 5.2, 6.1, 6.2 or FIALA property file, with its units and scale factors.

    `Wheel.from_tir` also takes the file's rolling resistance and inertia.
    """
    return _Reader(path).tire()


def read_wheel(path: str | os.PathLike) -> dict[str, Any]:
    """The arguments of a `Wheel` that a property file gives."""
    reader = _Reader(path)
    tire, inertia = reader.tire(), reader.file.number("IYY", 0.0, mass=1, length=2)
    return {"tire": tire, "rolling": reader.rolling(tire), **({"inertia": inertia} if inertia > 0 else {})}


class _Reader:
    def __init__(self, path: str | os.PathLike) -> None:
        self.file = TirFile(path)
        self.kind = self._kind()

    def _kind(self) -> str:
        file = self.file
        named = _FORMATS.get(file.word("PROPERTY_FILE_FORMAT"))
        key = "FITTYP" if "FITTYP" in file and named != "FIALA" else "PROPERTY_FILE_FORMAT"
        entry = file.entry(key)
        if entry is None:
            raise file.error("it has neither FITTYP nor PROPERTY_FILE_FORMAT, so its tire model is unknown.")
        kind = _FITS.get(file.number(key)) if key == "FITTYP" else named  # type: ignore[call-overload]
        if kind is None:
            raise file.error(
                f"{key} = {entry.text[:60]} is not supported. Supported are FITTYP "
                f"{', '.join(map(str, _FITS))} and the formats {', '.join(_FORMATS)}.",
                entry.line,
            )
        return "PAC2002" if kind == "5" and named == "PAC2002" else kind

    def _set(self, part: Component, name: str, key: str, default: float | None = None, **powers: int) -> None:
        """Give a parameter the value of a key, and blame the key's line if it is out of range."""
        try:
            setattr(part, name, self.file.number(key, default, **powers))
        except ModelError as error:
            entry = self.file.entry(key)
            raise self.file.error(f"{key} is out of range. {error}", entry and entry.line) from None

    def _coefficients[T: Component](self, part: T) -> T:
        """Set every parameter that bears the name of a key. A missing scale is 1, and anything else 0."""
        for name in part.declarations:
            key = name.upper()
            if re.fullmatch(r"[PQRS][A-Z]{2,3}\d+|[BDF]REFF|L[A-Z]{1,4}", key) and key != "LOAD":
                key = next((k for k in (key, *_PAC2002_NAMES.get(key, "").split()) if k in self.file), key)
                scale = key.startswith("L") and key != "LMUV"
                self._set(part, name, key, 2.0 if key == "PKY4" else float(scale))
        return part

    def tire(self) -> CombinedSlipTire | FialaTire:
        tire = self._fiala() if self.kind == "FIALA" else self._magic_formula()
        self._set(tire, "radius", "UNLOADED_RADIUS", length=1)
        return tire

    def _fiala(self) -> FialaTire:
        tire = FialaTire()
        self._set(tire, "width", "WIDTH", length=1)
        self._set(tire, "longitudinal_stiffness", "CSLIP", force=1)
        self._set(tire, "cornering_stiffness", "CALPHA", force=1, angle=-1)
        self._set(tire, "camber_stiffness", "CGAMMA", 0.0, force=1, angle=-1)
        self._set(tire, "peak_friction", "UMAX")
        self._set(tire, "sliding_friction", "UMIN")
        self._set(tire, "relaxation_length", "RELAX_LENGTH_X", tire.relaxation_length, length=1)
        self._set(
            tire, "lateral_relaxation_length", "RELAX_LENGTH_Y", tire.lateral_relaxation_length, length=1
        )
        if tire.sliding_friction > tire.peak_friction:
            raise self.file.error("UMIN must not be above UMAX.")
        return tire

    def _magic_formula(self) -> CombinedSlipTire:
        file = self.file
        for key in "FNOMIN", *_ESSENTIAL.split():
            file.number(key)
        for key in "PCX1", "PDX1", "PKX1":
            if file.number(key) == 0:
                raise file.error(f"{key} is 0, so the tire has no longitudinal force.")
        tire = self._coefficients(CombinedSlipTire(version=6 if self.kind == "6" else 5))
        if file.word("FE_METHOD") == "YES":
            tire.combination = "ellipse"
        self._set(tire, "nominal_load", "FNOMIN", force=1)
        self._set(tire, "nominal_speed", "LONGVL", tire.nominal_speed, length=1, time=-1)
        self._set(tire, "low_speed", "VXLOW", tire.low_speed, length=1, time=-1)
        actual, nominal = ("IP", "IP_NOM") if "IP_NOM" in file else ("INFLPRES", "NOMPRES")
        self._set(
            tire, "nominal_pressure", nominal, file.number(actual, 0.0, pressure=1) or 220000.0, pressure=1
        )
        self._set(tire, "pressure", actual, tire.nominal_pressure, pressure=1)
        self._set(
            tire, "vertical_stiffness", "VERTICAL_STIFFNESS", 50 * tire.nominal_load, force=1, length=-1
        )
        for name, key in ("nominal_pressure", "LIP"), ("vertical_stiffness", "LCZ"):
            if file.number(key, 1.0) <= 0:
                raise file.error(f"{key} must be above 0.")
            setattr(tire, name, getattr(tire, name) * file.number(key, 1.0))
        self._carcass(tire)
        if missing := [key for key in _USUAL.split() if key not in file]:
            message = f"{file.name} lacks {', '.join(missing)}, taken as 0. Is the file complete?"
            warnings.warn(message, ModelWarning, stacklevel=4)
        return tire

    def _carcass(self, tire: CombinedSlipTire) -> None:
        """The carcass's spring rates: as given, or from the relaxation lengths at the nominal load."""
        number, load = self.file.number, tire.nominal_load * tire.lfzo
        radius = number("UNLOADED_RADIUS", length=1)
        lengths = (
            number("PTX1", 0.0) * radius * number("LSGKP", 1.0),
            number("PTY1", 0.0)
            * math.sin(2 * math.atan2(1, number("PTY2", 0.0)))
            * radius
            * number("LSGAL", 1.0),
        )
        stiffnesses = tire.slip_stiffnesses(Contact(0, 0, load, 0, 0, 0, tire.nominal_pressure, 1, radius))
        for name, key, length, stiffness, usual in zip(
            ("carcass_stiffness", "lateral_carcass_stiffness"),
            ("LONGITUDINAL_STIFFNESS", "LATERAL_STIFFNESS"),
            lengths,
            map(float, stiffnesses),
            (100 * load, 25 * load),
            strict=True,
        ):
            if number(key, 0.0):
                self._set(tire, name, key, force=1, length=-1)
            else:
                setattr(tire, name, stiffness / length if length > 1e-6 and stiffness > 0 else usual)

    def rolling(self, tire: CombinedSlipTire | FialaTire) -> RollingResistance:
        if isinstance(tire, FialaTire):
            constant = ConstantRolling()
            self._set(constant, "coefficient", "ROLLING_RESISTANCE", 0.0, length=1)
            constant.coefficient /= tire.radius  # the file gives the arm of the load
            return constant
        same = {name: tire.given(name) for name in ("nominal_load", "nominal_pressure", "nominal_speed")}
        rolling = self._coefficients(MagicFormulaRolling(**same))
        if self.kind != "6" or "QSY7" not in self.file:
            rolling.qsy7 += 1  # these versions multiply by the load, not by the nominal load
        return rolling
