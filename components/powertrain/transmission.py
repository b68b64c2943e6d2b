"""From the motor or engine to the axles: gears, their choice, and the split between the axles."""

from casadi import fabs, fmax, fmin, if_else, logic_or

from acausal import (
    Component,
    Equations,
    Expression,
    Input,
    Mode,
    Output,
    Parameter,
    RotationalPort,
    Variable,
    der,
    friction,
    lost,
    require,
    when,
)
from components.shapes import clip, ramp, ratio_of
from components.units import RPM

_RATIOS = (3.8, 2.2, 1.45, 1.05, 0.8, 0.64)


class FinalDrive(Component):
    """A fixed gear that stands for all losses of a driveline: speed of a = ratio x speed of b.

    The loss follows `load`, the torque of the motor or engine as felt at `a`, and fades at rest. That needs
    no iteration or event. For a gear that loses a share of its own torque and can stick, use `LossyGear`.
    """

    a = RotationalPort("The motor's side")
    b = RotationalPort("The wheels' side")
    ratio = Parameter(above=0, description="Speed of a over speed of b")
    efficiency = Parameter(above=0, max=1, description="Share of the driving power that arrives")
    load = Input(unit="N*m", description="Driving torque at a")
    low_speed = Parameter(0.5, unit="rad/s", above=0, description="Speed of b below which the loss fades")

    def equations(self) -> Equations:
        loss = (1 - self.efficiency) * fabs(self.load) * clip(self.b.speed / self.low_speed, 1)
        yield self.a.speed == self.ratio * self.b.speed
        yield self.b.torque == -self.ratio * (self.a.torque - loss)
        yield lost(loss * self.a.speed)


class TorqueSplit(Component):
    """An open centre differential that gives each axle a fixed share of the torque."""

    drive = RotationalPort("The driven shaft")
    front = RotationalPort("To the front axle")
    rear = RotationalPort("To the rear axle")
    front_share = Parameter(0.4, above=0, below=1, description="Share of the torque for the front axle")

    def equations(self) -> Equations:
        share = self.front_share
        yield self.drive.speed == share * self.front.speed + (1 - share) * self.rear.speed
        yield self.front.torque == -share * self.drive.torque
        yield self.rear.torque == -(1 - share) * self.drive.torque


class Transmission(Component):
    """A stepped gearbox behind a clutch that works itself.

    The clutch is open at `open_speed` and closed at 4/3 of that, so the engine cannot stall. In first gear
    it closes later the higher the load, up to `launch_speed`. Closed, it carries a quarter more than `load`,
    plus `reserve`. It slips after each shift, so a shift turns energy into heat and never creates any.
    """

    a = RotationalPort("The engine's side")
    b = RotationalPort("The wheels' side")
    ratios = Parameter(_RATIOS, above=0, description="The ratio of each gear")
    open_speed = Parameter(
        750 * RPM, unit="rad/s", above=0, description="Engine speed below which it is open"
    )
    launch_speed = Parameter(
        2700 * RPM, unit="rad/s", above=0, description="Where it closes at full load in first"
    )
    max_torque = Parameter(250.0, unit="N*m", above=0, description="The engine's most torque")
    reserve = Parameter(40.0, unit="N*m", above=0, description="Torque that it carries without load")
    gear = Input(1.0, min=1, description="The gear, a whole number from 1")
    load = Input(unit="N*m", description="The engine's torque")
    ratio = Output(description="The ratio engaged")
    slip = Output(unit="rad/s", description="Speed at which the clutch slips")

    def equations(self) -> Equations:
        closed = self.open_speed * 4 / 3
        later = (self.gear == 1) * ramp(self.load, 0, self.max_torque) * fmax(self.launch_speed - closed, 0)
        closing = ramp(self.a.speed, self.open_speed, closed + later)
        yield self.ratio == ratio_of(self.ratios, self.gear)
        yield self.slip == self.a.speed - self.ratio * self.b.speed
        yield self.a.torque == friction(self.slip, closing * (1.25 * fabs(self.load) + self.reserve))
        yield self.b.torque == -self.ratio * self.a.torque
        yield require(self.ratio != 0, f"the gear must be a whole number from 1 to {self.ratios.numel()}")
        yield lost(self.a.torque * self.slip)


class ShiftSchedule(Component):
    """Chooses the highest gear that keeps the engine above a least speed, which rises with the load.

    It shifts down below that speed, and up once the next gear would exceed it by `hysteresis`. It keeps the
    engine under `max_speed`, may skip gears, and waits `hold_time` between shifts.
    """

    ratios = Parameter(_RATIOS, above=0, description="The ratio of each gear")
    low_speed = Parameter(1100 * RPM, unit="rad/s", above=0, description="Least engine speed without load")
    high_speed = Parameter(4900 * RPM, unit="rad/s", above=0, description="Least engine speed at full load")
    max_speed = Parameter(
        6200 * RPM, unit="rad/s", above=0, description="Engine speed that forces a shift up"
    )
    hysteresis = Parameter(0.15, above=0, description="Share by which a shift up must exceed the least speed")
    hold_time = Parameter(1.0, unit="s", above=0, description="Least time between shifts")
    speed = Input(unit="rad/s", description="Speed of the gearbox's output")
    load = Input(description="Power asked for, as a share of the engine's most")
    gear = Mode(1, description="The gear, from 1")
    waiting = Variable(unit="s", description="Time until it may shift again, if positive")
    up_margin = Variable(description="Positive when a shift up is due")
    down_margin = Variable(description="Positive when a shift down is due")

    def highest(self, least: Expression, most: Expression) -> Expression:
        """The highest gear that turns at `least`, or whose lower neighbour would turn over `most`."""
        speeds = [self.ratios[k] * self.speed for k in range(self.ratios.numel())]
        return 1 + sum(
            logic_or(own > least, lower > most) for lower, own in zip(speeds, speeds[1:], strict=False)
        )

    def equations(self) -> Equations:
        count, gear = self.ratios.numel(), self.gear
        least = self.low_speed + (self.high_speed - self.low_speed) * ramp(self.load, 0, 1)
        up, down = (least * (1 + self.hysteresis), self.max_speed), (least, 0.9 * self.max_speed)
        lower, own, higher = (ratio_of(self.ratios, gear + step) * self.speed for step in (-1, 0, 1))
        # Each shift has one margin, so that its parts cause no events of their own.
        ready = -self.waiting / self.hold_time
        too_low = if_else(gear == count, -1, fmax(higher - up[0], own - up[1]) / self.low_speed)
        too_high = if_else(gear == 1, -1, fmin(down[0] - own, down[1] - lower) / self.low_speed)
        yield der(self.waiting) == -1
        for name, margin, urge, chosen in (
            ("upshift", self.up_margin, too_low, fmax(self.highest(*up), gear + 1)),
            ("downshift", self.down_margin, too_high, fmin(self.highest(*down), gear - 1)),
        ):
            yield margin == fmin(urge, ready)
            yield when(margin >= 0, {gear: chosen, self.waiting: self.hold_time}, name=name)
        for k in range(count - 1):
            yield require(self.ratios[k] > self.ratios[k + 1], "the ratios must fall from gear to gear")
