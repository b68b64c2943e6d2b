"""A body on two axles, on a road."""

from acausal import Input, ModelError, Parameter, Part, System
from components.vehicle.axles import DrivenAxle, FreeAxle
from components.vehicle.body import Body
from components.vehicle.laws import feed, is_zero
from components.vehicle.road import Road
from components.vehicle.two_axle import FourWheelBody, TwoAxleBody


class Chassis(System):
    """Joins any body to two axles and, if there is one, to a road. Drive it at `front.shaft` or `rear.shaft`.

    A body with a single port has no load transfer, and rests half of its weight on each axle.
    """

    body = Part(Body, FourWheelBody, description="The body")
    front = Part(FreeAxle, DrivenAxle, description="The front axle")
    rear = Part(FreeAxle, FreeAxle, description="The rear axle")
    road = Part(Road, description="The road, if it is not the body's own grade and wind")
    brake_pressure = Input(0.0, unit="Pa", description="Pressure in the front brake line")
    rear_pressure_ratio = Parameter(1.0, min=0, description="Rear brake pressure over the front one")

    def build(self) -> None:
        body, front, rear = self.body, self.front, self.rear
        if not (body and front and rear):
            raise ModelError("A chassis needs a body and two axles.")
        feed(front, brake_pressure=self.brake_pressure)
        feed(rear, brake_pressure=self.rear_pressure_ratio * self.brake_pressure)
        if isinstance(body, TwoAxleBody):
            self.connect(body.front, front.hub)
            self.connect(body.rear, rear.hub)
            self.connect(body.front_support, front.support)
            self.connect(body.rear_support, rear.support)
        elif "port" in body.declarations:
            self.connect(body.port, front.hub, rear.hub)
            for axle in front, rear:
                feed(axle, load=body.normal_weight / 2)
        else:
            raise ModelError(f"A {type(body).__name__} has no port for the axles to push.")
        if self.road:
            self._build_road()

    def _build_road(self) -> None:
        body, road = self.body, self.road
        for name, signal in ("grade", road.angle), ("wind", road.wind_speed):
            if name in body.declarations:
                if not is_zero(body, name):
                    raise ModelError(f"The body has its own {name}, beside the road's. Give it to the road.")
                setattr(body, name, signal)
            elif not (is_zero(road, "wind") and is_zero(road, "wind_profile")):
                raise ModelError(f"The road has wind, which a {type(body).__name__} cannot feel.")
        road.position = body.position
        if isinstance(body, TwoAxleBody):
            feed(road, front_distance=body.front_distance, rear_distance=body.rear_distance)
        feed(self.front, friction_scale=road.front_friction)
        feed(self.rear, friction_scale=road.rear_friction)
