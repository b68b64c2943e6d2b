"""Road-load coefficients, their units, and their correction to reference conditions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from acausal import DataError
from components.units import KMH, MPH, POUND_FORCE
from systems.logs.log import positive

CELSIUS = 273.15
_REFERENCE_TEMPERATURE, _REFERENCE_PRESSURE, _AIR_CONSTANT = CELSIUS + 20, 100e3, 287.05


class Coefficients(NamedTuple):
    """Of the force a + b v + c v^2, in N with v in m/s."""

    a: float
    b: float
    c: float

    def force(self, speed: Any) -> Any:
        return self.a + self.b * speed + self.c * speed**2

    @property
    def wltp(self) -> tuple[float, float, float]:
        """f0, f1 and f2, in N with v in km/h."""
        return self.a, self.b * KMH, self.c * KMH**2

    @property
    def epa(self) -> tuple[float, float, float]:
        """A, B and C, in lbf with v in mph."""
        return self.a / POUND_FORCE, self.b * MPH / POUND_FORCE, self.c * MPH**2 / POUND_FORCE

    def at_reference(
        self, temperature: Any = None, pressure: Any = None, wind: float = 0.0, mass_ratio: float = 1.0
    ) -> Coefficients:
        """Corrected from air at `temperature` (K) and `pressure` (Pa) to 20 °C, 100 kPa and no wind.

        `wind` (m/s) is a steady one along the track that opposite runs have left in `a`. `mass_ratio` is
        the target mass over the weighed one.
        """
        kelvin, pascal = checked_air(temperature, pressure)
        warmth = 1 + 0.0086 * (kelvin - _REFERENCE_TEMPERATURE)
        a = (self.a * mass_ratio - self.c * wind**2) * warmth
        return Coefficients(a, self.b * warmth, self.c * kelvin / 293 * _REFERENCE_PRESSURE / pascal)


def checked_air(temperature: Any, pressure: Any) -> tuple[float, float]:
    kelvin = positive(_REFERENCE_TEMPERATURE if temperature is None else temperature, "K", "The temperature")
    pascal = positive(_REFERENCE_PRESSURE if pressure is None else pressure, "Pa", "The pressure")
    if not 213 <= kelvin <= 338:
        raise DataError(
            f"The air temperature cannot be {kelvin:g} K ({kelvin - CELSIUS:g} °C). "
            "A plain number is in °C on the command line, but in K in Python: write '20 degC' there."
        )
    if not 50e3 <= pascal <= 115e3:
        raise DataError(
            f"The air pressure cannot be {pascal:g} Pa. "
            "A plain number is in Pa in Python, and in kPa on the command line."
        )
    return kelvin, pascal


@dataclass(frozen=True)
class Conditions:
    """The vehicle and the weather of a test, in SI. None is unknown; wind and grade are the first run's."""

    mass: float
    rotating_mass: float = 0.0
    test_mass: float | None = None
    temperature: float | None = None
    pressure: float | None = None
    wind: float | None = None
    grade: float | None = None

    @property
    def inertia(self) -> float:
        return self.mass + self.rotating_mass

    @property
    def air_density(self) -> float:
        kelvin, pascal = checked_air(self.temperature, self.pressure)
        return pascal / (_AIR_CONSTANT * kelvin)
