"""Signals of time. Every corner ends a solver step, and results hold the value just after a jump."""

import math

import casadi

from acausal import Component, Equations, Expression, Input, Output, Parameter, require, time


class Constant(Component):
    """One value for several inputs. It can also be a `Series` or an expression of time."""

    value = Input(description="The value")
    output = Output(description="The signal")

    def equations(self) -> Equations:
        yield self.output == self.value


class _Wave(Component):
    offset = Parameter(0.0, description="Added throughout; the output before the start time")
    start_time = Parameter(0.0, unit="s", description="When the signal begins")
    output = Output(description="The signal")

    def follows(self, shape: Expression) -> Equations:
        yield self.output == self.offset + casadi.if_else(time >= self.start_time, shape, 0)


class Step(_Wave):
    """Jumps by `height` at the start time."""

    height = Parameter(1.0, description="Size of the step")

    def equations(self) -> Equations:
        yield from self.follows(self.height)


class Ramp(_Wave):
    """Rises by `height` over `duration`, then holds."""

    height = Parameter(1.0, description="The whole rise")
    duration = Parameter(1.0, unit="s", above=0, description="How long the rise takes")

    def equations(self) -> Equations:
        yield from self.follows(self.height * casadi.fmin((time - self.start_time) / self.duration, 1))


class Pulse(_Wave):
    """Is `height` for `width` seconds: once, or at the beginning of every `period`."""

    height = Parameter(1.0, description="Size of a pulse")
    width = Parameter(unit="s", min=0, description="How long a pulse lasts")
    period = Parameter(math.inf, unit="s", above=0, description="Time from one pulse to the next")

    def equations(self) -> Equations:
        elapsed = time - self.start_time
        count = casadi.floor(casadi.fmax(elapsed, 0) / self.period)
        began = self.start_time + count * casadi.fmin(self.period, 1e300)  # 0 x inf would be NaN
        yield from self.follows(self.height * (time < began + self.width))
        yield require(self.width <= self.period, "a pulse's width, in seconds, must be at most its period")


class Sine(_Wave):
    """amplitude x sin(2 pi frequency (time - start_time) + phase), from the start time on."""

    amplitude = Parameter(1.0, description="Half the swing")
    frequency = Parameter(unit="Hz", description="Cycles in a second")
    phase = Parameter(0.0, unit="rad", description="Phase at the start time")

    def equations(self) -> Equations:
        angle = 2 * math.pi * self.frequency * (time - self.start_time) + self.phase
        yield from self.follows(self.amplitude * casadi.sin(angle))
