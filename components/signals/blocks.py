"""Blocks that turn signals into other signals."""

import math

import casadi

from acausal import Component, Equations, Expression, Input, Output, Parameter, Variable, der, prefer, require


class _Block(Component):
    input = Input(description="The signal in")
    output = Output(description="The signal out")


class Gain(_Block):
    """output = gain x input."""

    gain = Parameter(description="The factor")

    def equations(self) -> Equations:
        yield self.output == self.gain * self.input


class Integrator(_Block):
    """The integral of gain x input, from zero unless the output has a start value."""

    gain = Parameter(1.0, unit="1/s", description="Rate of the output for each unit of input")

    def equations(self) -> Equations:
        yield der(self.output) == self.gain * self.input


class Lag(_Block):
    """A first-order lag. It starts settled at its input, unless the output has a start value."""

    time_constant = Parameter(unit="s", min=0, description="Time to cover 63 % of a step")

    def equations(self) -> Equations:
        yield self.time_constant * der(self.output) == self.input - self.output
        yield prefer(self.output == self.input)


class SecondOrder(_Block):
    """A second-order low-pass filter, whose output has no corners. It starts settled at its input."""

    frequency = Parameter(unit="Hz", above=0, description="Natural frequency")
    damping_ratio = Parameter(1.0, min=0, description="At 1 or more, a step gives no overshoot")
    rate = Output(unit="1/s", description="Rate of the output")

    def equations(self) -> Equations:
        w = 2 * math.pi * self.frequency
        yield der(self.output) == self.rate
        yield der(self.rate) == w * (w * (self.input - self.output) - 2 * self.damping_ratio * self.rate)
        yield prefer(self.output == self.input)


class _Limited(Component):
    lower = Parameter(-math.inf, description="The least output")
    upper = Parameter(math.inf, description="The greatest output")
    saturation = Output(description="-1 at the lower limit, 1 at the upper one, else 0")
    output = Output(description="The signal out")

    def limits(self, value: Expression) -> Equations:
        # A jump is located and a corner is not; locating it keeps derivatives exact.
        yield self.saturation == (value > self.upper) - (value < self.lower)
        limit = casadi.if_else(self.saturation == 1, self.upper, self.lower)
        yield self.output == casadi.if_else(self.saturation, limit, value)
        yield require(self.lower <= self.upper, "lower must be at most upper")


class Limiter(_Limited):
    """Keeps a signal between two limits."""

    input = Input(description="The signal in")

    def equations(self) -> Equations:
        yield from self.limits(self.input)


class PID(_Limited):
    """gain x (error + its integral / integral_time + derivative_time x its rate) + feedforward, limited.

    The rate is filtered, and is that of the measurement alone unless `derivative_weight` is set. Against
    wind-up, what the limits cut off is fed back into the integral.
    """

    target = Input(description="The value wanted")
    measured = Input(description="The value found")
    feedforward = Input(0.0, description="Added to the output, before the limits")
    gain = Parameter(description="Output for each unit of error")
    integral_time = Parameter(math.inf, unit="s", above=0, description="Infinite for no integral action")
    derivative_time = Parameter(0.0, unit="s", min=0, description="Zero for no derivative action")
    filter_ratio = Parameter(10.0, above=0, description="derivative_time over the filter's time constant")
    tracking_ratio = Parameter(0.9, above=0, description="Time to unwind the integral, over integral_time")
    proportional_weight = Parameter(1.0, description="Share of the target in the proportional term")
    derivative_weight = Parameter(0.0, description="Share of the target in the derivative term")
    integral = Variable(description="The integral term, in the output's unit")
    filtered = Variable(description="What the derivative term watches, after its filter")

    def equations(self) -> Equations:
        watched = self.derivative_weight * self.target - self.measured
        proportional = self.proportional_weight * self.target - self.measured
        derivative = self.filter_ratio * (watched - self.filtered)
        wanted = self.gain * (proportional + derivative) + self.integral + self.feedforward
        unwinding = (self.output - wanted) / self.tracking_ratio
        yield from self.limits(wanted)
        yield (
            der(self.integral) == (self.gain * (self.target - self.measured) + unwinding) / self.integral_time
        )
        yield self.derivative_time * der(self.filtered) == derivative
        yield prefer(self.filtered == watched)
