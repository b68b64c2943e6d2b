"""Exported C: it compiles cleanly, and agrees with closed forms and with `simulate`."""

import ctypes
import math
import re
import shutil
import subprocess

import casadi
import numpy as np
import pytest
from pytest import approx

from acausal import (
    DataError,
    Input,
    ModelError,
    Parameter,
    Series,
    Table,
    Variable,
    assemble,
    der,
    prefer,
    time,
)
from components.vehicle import KinematicBody
from tests.acausal.export.models import AWKWARD, Ball, awkward, coast, driven_rotor
from tests.acausal.export.tools import BAD_VALUE, FAILED, OK, STOPPED, Compiled, cc, example_output, library
from tests.acausal.parts import Coaster, G, Pad, Rotor, Torque, component, rig
from tests.benchmarks.models import HardStop
from tests.checks import needs_compiler

pytestmark = needs_compiler
MATHS = "atan ceil fabs floor fmax fmin fmod hypot pow sin sqrt"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    def make(system, *options, **settings):
        return Compiled(
            assemble(system).export_c(tmp_path_factory.mktemp("c"), name="m", **settings), *options
        )

    return make


@pytest.fixture(scope="module")
def hard_stop(compiled):
    return compiled(HardStop())


@pytest.fixture(scope="module")
def coaster(compiled):
    return compiled(Coaster(start={"body.speed": 20}), "-O2")


@pytest.fixture(scope="module")
def ball(compiled):
    return compiled(Ball(start={"bounces": 0}), "-O1")


@pytest.mark.parametrize("step", [0.001, 0.04, 20])
def test_locked_wheel_stop_on_a_grade(hard_stop, step):
    count, car = round(20 / step), hard_stop()
    expected = assemble(HardStop()).simulate(np.linspace(0, 20, count + 1), native=False)
    assert car.trace("car.body.position", step, count) == approx(expected["car.body.position"], rel=1e-5)
    assert car["time"] == 20
    assert car["car.body.position"] == approx(64.265, rel=1e-4)
    assert [car["car.front_brake.friction.mode"], car["car.body.speed"]] == approx([0, 0], abs=1e-8)


def test_the_start_follows_parameters_and_start_values(hard_stop):
    changes = {"mass": 1900, "car.front_tire.radius": 0.35}
    car = hard_stop({**changes, "start(car.body.speed)": 14, "start(car.body.position)": -5})
    assert [car["car.front_wheel.port.speed"], car["car.rotor.port.speed"]] == approx([40, 360])
    start = {"car.body.speed": 14, "car.body.position": -5}
    expected = assemble(HardStop()).simulate(5, parameters=changes, start=start, native=False)
    assert car.trace("car.body.position", 0.01, 500) == approx(expected["car.body.position"], abs=1e-4)


def test_a_start_expression_follows_its_parameter(compiled):
    class Launched(Coaster):
        energy = Parameter(3e5, unit="J")

        def build(self):
            super().build()
            self.body.start = {"speed": casadi.sqrt(2 * self.energy / self.mass)}

    assert compiled(Launched())({"mass": 6000})["body.speed"] == approx(10)


@pytest.mark.parametrize(
    ("law", "exported", "starts"),
    [
        (Table([1, 2, 3], [0, 10, 40]), 0, {5: 1.5, 25: 2.5, 50: None}),  # the guess lies past a table's end
        (Table([-1, 1, 2, 3], [-1, 1, 30, 31]), 0, {20: 1 + 19 / 29}),  # the first piece points past it
        (lambda x: casadi.if_else(x < -4, 19 - x, 0), 25, {0: 0, 100: -81}),  # and in a gap
        (casadi.sin, 0.999, {0: 0, -0.5: -math.pi / 6}),  # the root is the one near the guess
        (lambda x: x**2, 0, {4: 2, -1: None}),  # the guess has no gradient
    ],
)
def test_the_start_does_not_hang_on_the_exported_one(compiled, law, exported, starts):
    def equations(self):
        yield der(self.x) == 0
        yield self.y == law(self.x)

    code = compiled(component(equations, x=Variable(), y=Variable()), start={"y": exported})
    for y, x in starts.items():
        run = code({"start(y)": y})
        assert run.status == (BAD_VALUE if x is None else OK)
        assert x is None or run["x"] == approx(x)


def test_rival_preferences_and_a_loop_start_as_in_simulate(compiled):
    def equations(self):
        yield from (der(state) == 0 for state in (self.a, self.b, self.c, self.d))
        yield self.y == casadi.fmax(self.a - 1, 0) + self.z
        yield self.z**3 - 3 * self.z == 0.01 * self.c
        yield from map(prefer, [self.c == 2 * self.a, self.c + self.a == 3, self.c - self.b + self.d == 5])

    system = component(equations, **{name: Variable() for name in "abcyz"}, d=Variable(guess=2))
    model, code = assemble(system), compiled(system, start={"y": 0})
    for y in (0, 3, -1):
        run, expected = code({"start(y)": y}), model.simulate([0], start={"y": y}, native=False)
        assert [run[path] for path in "abcdz"] == approx([expected[path][0] for path in "abcdz"], abs=1e-8)


def test_the_example_prints_the_run(hard_stop):
    header, *rows = example_output(hard_stop.header).splitlines()
    last = dict(zip(header.split(","), map(float, rows[-1].split(",")), strict=True))
    assert [last["time"], last["car_body_position"]] == approx([10, 64.265], rel=1e-4)


@pytest.mark.skipif(not shutil.which("nm"), reason="no nm")
def test_no_heap_and_no_global_state(coaster, tmp_path):
    for source in ("m.c", "m_equations.c"):
        cc("-c", "-fno-pic", "-fno-stack-protector", coaster.header.with_name(source), "-o", tmp_path / "m.o")
        listed = subprocess.run(["nm", tmp_path / "m.o"], capture_output=True, text=True, check=True).stdout
        kinds = {name: kind for kind, name in (line.split()[-2:] for line in listed.splitlines())}
        assert set(kinds.values()) <= set("TtRrU")
        assert [name for name, kind in kinds.items() if kind in "TR" and not name.startswith("m_")] == []
        needed = {
            name for name, kind in kinds.items() if kind == "U" and not name.startswith(("m_", "mem", "str"))
        }
        assert needed <= set(MATHS.split())


def test_coasting_to_rest_and_breaking_away(coaster):
    car = coaster({"mass": 1200})
    assert car.trace("body.position", 0.1, 2000)[-1] == approx(coast(20, 1200), rel=1e-6)
    car["push"] = 0.99 * 0.012 * 1200 * G
    assert np.abs(car.trace("body.speed", 0.1, 100)).max() < 1e-8
    car["rolling"] = 0.006
    assert car.trace("body.speed", 0.01, 10)[-1] == approx(0.1 * (0.99 * 0.012 - 0.006) * G, rel=1e-5)


def test_a_copy_is_a_snapshot(coaster):
    first, second = coaster(), coaster({"mass": 900})
    first.step(3)
    ctypes.memmove(second.memory, first.memory, coaster.size())
    assert list(first.trace("body.speed", 1, 5)) == list(second.trace("body.speed", 1, 5))


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("mass", -1, "mass must be a finite number above 0."),
        ("rolling", math.nan, "rolling must be a finite number at least 0."),
        ("push", math.inf, "push must be a finite number."),
    ],
)
def test_bad_values_are_refused_and_do_no_harm(coaster, path, value, message):
    assert coaster({path: value}).message == message
    assert coaster({path: value}).step(1) == BAD_VALUE
    car, untouched = coaster(), coaster()
    good, car[path] = car[path], value
    assert (car.step(1), car.step(1), car.message, car["time"]) == (BAD_VALUE, BAD_VALUE, message, 0)
    car[path] = good
    assert [car.step(step) for step in (-1, math.nan, math.inf)] == [BAD_VALUE] * 3
    assert car.trace("body.speed", 1, 2) == approx(untouched.trace("body.speed", 1, 2), rel=1e-12)
    assert car.message == ""


@pytest.mark.parametrize("origin", [0, 1.7e9])
def test_short_pulses_fall_inside_one_step(compiled, origin):
    system = rig("rotor.shaft pad.shaft a.shaft", rotor=Rotor(), pad=Pad(limit=10.0), a=Torque())
    code = compiled(
        system, inputs={"a.torque": Series(origin + np.array([0, 1, 1.25]), [0, 30, 0], hold=True)}
    )
    assert code({"time": origin}).trace("rotor.angle", 3, 1)[-1] == approx(1.875)
    assert code({"time": origin}).trace("pad.shaft.torque", 0.1, 10)[-2:] == approx([0, 10])


def test_a_long_step_misses_no_breakaway(compiled):
    source = Torque(torque=10.1 * casadi.sin(2 * math.pi * time))
    system = rig("rotor.shaft pad.shaft a.shaft", rotor=Rotor(), pad=Pad(limit=10.0), a=source)
    one_period = assemble(system).simulate(1, tolerance=1e-9)["pad.heat"][-1]
    assert compiled(system)().trace("pad.heat", 50, 1)[-1] == approx(50 * one_period, rel=1e-3)


def test_expressions_of_time_are_built_in(compiled):
    def equations(self):
        yield der(self.x) == self.pulse + self.late

    pulse, late = Input(casadi.exp(-(((time - 7.3) / 1e-3) ** 2))), Input(casadi.if_else(time < 9, 0, 1))
    model = compiled(component(equations, x=Variable(), pulse=pulse, late=late))()
    model.step(9)
    assert [model["x"], model["late"]] == approx([1e-3 * math.sqrt(math.pi), 1], rel=1e-4)


def test_a_differentiated_input_is_ramped(compiled):
    code = compiled(driven_rotor())
    rotor = code()
    rotor["drive.speed"] = 3
    rotor.step(0.5)
    assert [rotor[path] for path in ("rotor.shaft.speed", "rotor.shaft.torque", "rotor.angle")] == approx(
        [3, 12, 0.75]
    )
    assert "ramped" in code.header.read_text()


def test_a_series_may_not_make_a_speed_jump(compiled):
    rotor = compiled(driven_rotor(), inputs={"drive.speed": Series([0, 1], [0, 5], hold=True)})()
    assert (rotor.step(2), rotor["time"]) == (FAILED, 1)
    assert "shaft.speed would have to jump" in rotor.message


def test_resets_and_a_stop_condition(ball):
    run = ball()
    assert [run.step(2.2), run.step(2.2), run.step(1)] == [OK, STOPPED, STOPPED]
    assert [run["time"], run["height"], run["bounces"]] == approx([2.625, 5 / 64, 3])
    assert run.message == "Stopped by top."


def test_a_mode_starts_at_a_whole_number(ball):
    run = ball({"start(bounces)": 2})
    assert (run.step(5), run["time"]) == (STOPPED, approx(1.5))
    assert ball({"start(bounces)": 0.5}).message == "The start value of bounces must be a whole number."


def test_requirements(ball):
    assert ball({"ceiling": 0.5}).message == "The model: The room is too low"
    run = ball({"restitution": 2, "ceiling": 15})
    assert (run.step(5), run["time"]) == (FAILED, approx(2))
    assert run.message.startswith("The ball hit the ceiling")


def test_endless_bouncing_fails_in_bounded_work(ball):
    run = ball({"stops_at": 1e9})
    assert (run.step(4), run["time"]) == (FAILED, approx(3, abs=0.01))
    assert run["height"] > -1e-6


def test_values_that_change_the_structure_are_refused(compiled):
    code = compiled(rig("rotor.shaft a.shaft", rotor=Rotor(), a=Torque()))
    assert code({"rotor.inertia": 0}).message.startswith("rotor.inertia has a special value")


def test_start_values_that_conflict_are_refused(compiled):
    code = compiled(driven_rotor(), start={"rotor.shaft.speed": 0})
    assert (code().status, code({"drive.speed": 1}).status) == (OK, BAD_VALUE)


def test_a_model_without_states_is_a_function(tmp_path):
    body = KinematicBody(mass=1500, a=150, b=2, c=0.4)
    header = assemble(body).export_c(tmp_path / "load", outputs=["force"])
    library(header)
    assert "_step" not in header.read_text()
    assert example_output(header) == "force = 0\n"
    header.with_name("main.c").write_text("""
        #include <stdio.h>
        #include "load.h"
        int main(void) {
          load_parameters p; load_inputs u; load_outputs y;
          load_default_values(&p, &u);
          p.mass = 1000, u.speed = 20, u.acceleration = 0.5;
          printf("%d ", load_evaluate(&p, &u, &y));
          p.mass = -1;
          printf("%d %.9g", load_evaluate(&p, &u, &y), y.force);
          return 0;
        }\n""")
    assert example_output(header) == f"{OK} {BAD_VALUE} {500 + 150 + 40 + 160}"


def test_a_function_of_time_with_a_loop(tmp_path):
    def equations(self):
        yield self.x + casadi.exp(self.x) == time

    code = library(assemble(component(equations, x=Variable())).export_c(tmp_path, name="f"))
    unused, x = ctypes.c_double(), ctypes.c_double()
    arguments = map(ctypes.byref, (unused, unused, x))
    assert code.f_evaluate(ctypes.c_double(3 + math.exp(3)), *arguments) == OK
    assert x.value == approx(3, rel=1e-12)


def test_awkward_names_stay_text(tmp_path):
    code = Compiled(assemble(awkward()).export_c(tmp_path, name="1 é */ 車"))
    run = code({f"{name}.rate": k for k, name in enumerate(AWKWARD)} | {"9.shape[1]": 5})
    run.step(1)
    assert [run[f"{name}.größe"] for name in AWKWARD] == approx([0, 2, 4, 6, 8, 10, 12, 21])
    assert run.step(1000) == FAILED
    assert run.message.startswith(" ".join(AWKWARD) + "яяя")
    assert len(example_output(code.header).splitlines()) == 11
    assert "колесо 車輪.rate" in code.header.read_text(encoding="utf-8")


def test_no_name_of_a_model_meets_one_of_the_templates(ball):
    """A model called "level" has a `level_step`, so no private name may end like a public one."""
    public = set(re.findall(r"\bm(_\w+)", ball.header.read_text()))
    private = re.findall(r"^static [^(\[=]*?(\w+)[(\[]", ball.header.with_suffix(".c").read_text(), re.M)
    assert {"_step", "_inputs"} <= public and {"settle", "signals"} <= set(private)
    assert [name for name in private if name.endswith(tuple(public))] == []


def test_an_export_spares_users_files(tmp_path):
    model = assemble(Ball())
    header = model.export_c(tmp_path, name="ball")
    (tmp_path / "main.c").write_text("mine")
    model.export_c(tmp_path, name="ball", parameters={"restitution": 0.25})
    assert (tmp_path / "main.c").read_text() == "mine"
    assert "restitution = 0.25" in header.read_text()
    header.write_text(header.read_text() + "/* mine */")
    with pytest.raises(DataError, match=r"ball\.h was edited"):
        model.export_c(tmp_path, name="ball")
    assert header.read_text().endswith("/* mine */")


def test_unknown_paths_are_refused_before_anything_is_written(tmp_path):
    with pytest.raises(ModelError, match="Did you mean 'height'"):
        assemble(Ball()).export_c(tmp_path / "ball", outputs=["hieght"])
    assert list(tmp_path.iterdir()) == []
