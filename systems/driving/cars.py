"""The ready electric and combustion cars."""

from typing import Any

from casadi import fmin

from acausal import Equations, Expression, Parameter, Part, report
from components import rotational
from components.powertrain import Battery, ElectricLoad, Engine, Motor, ShiftSchedule, Transmission
from systems.driving.car import Car


class ElectricCar(Car):
    """A battery car with one motor and a fixed gear."""

    name = "Electric car"
    final_drive = 9.0
    driveline_efficiency = 0.98
    accessories = Parameter(250.0, unit="W", min=0, description="Power for lights, pumps and electronics")
    charging_efficiency = Parameter(0.9, above=0, max=1, description="From the wall into the cells")
    motor = Part(default=Motor, description="The traction motor with its inverter")
    # The loads here keep to the battery's limits, and watching for one that does not takes time.
    battery = Part(default=lambda: Battery(checked=False), description="The traction battery")

    def build_powertrain(self, torque: Expression) -> Any:
        motor, battery = self.motor, self.battery
        self.accessory_load = ElectricLoad(power=fmin(self.accessories, battery.can_give))
        motor.demand = torque
        motor.can_draw, motor.can_return = battery.can_give - self.accessories, battery.can_take
        self.gear.load = motor.torque
        self.connect(battery.link, motor.link, self.accessory_load.link)
        return motor.shaft, motor.inertia

    def equations(self) -> Equations:
        yield from super().equations()
        battery = self.battery
        yield self.energy == battery.used
        usable = battery.capacity * (battery.max_soc - battery.min_soc)
        yield report("usable_energy", usable, "J", "Energy from full to empty")


class CombustionCar(Car):
    """A petrol car with an automated stepped gearbox."""

    name = "Combustion car"
    final_drive = 3.4
    driveline_efficiency = 0.92
    front_weight = 0.6
    tank = Parameter(0.05, unit="m^3", above=0, description="Volume of the fuel tank")
    gearbox_inertia = Parameter(0.03, unit="kg*m^2", above=0, description="Inertia at the gearbox's output")
    engine = Part(default=Engine, description="The engine")
    transmission = Part(default=Transmission, description="The clutch and the gearbox")

    def build_powertrain(self, torque: Expression) -> Any:
        engine, box = self.engine, self.transmission
        self.output = rotational.Inertia(inertia=self.gearbox_inertia)
        # The schedule reads the road speed, so that a spinning or ringing driveline causes no shift.
        turning = self.speed * self.final_drive / self.wheel_radius
        self.schedule = ShiftSchedule(
            ratios=box.ratios,
            low_speed=1.6 * engine.idle_speed,
            high_speed=0.75 * engine.max_speed,
            max_speed=0.96 * engine.max_speed,
            speed=turning,
            load=torque * turning / engine.max_power,
        )
        box.gear, box.load, box.max_torque = self.schedule.gear, engine.torque, engine.max_torque
        box.open_speed = 1.07 * engine.idle_speed
        engine.demand = torque / box.ratio
        self.gear.load = engine.torque * box.ratio
        self.connect(engine.shaft, box.a)
        self.connect(box.b, self.output.port)
        return box.b, self.gearbox_inertia + engine.inertia * box.ratio**2

    def equations(self) -> Equations:
        yield from super().equations()
        engine = self.engine
        yield self.energy == engine.used
        usable = self.tank * engine.fuel_density * engine.heating_value
        yield report("usable_energy", usable, "J", "Energy from full to empty")
