"""Declaring, composing and changing components, and the errors on the way."""

import ast
import functools
import math
import pickle
import subprocess
import sys
from pathlib import Path

import casadi
import numpy as np
import pint
import pytest
from pytest import approx
from scipy.interpolate import PchipInterpolator, RegularGridInterpolator

import acausal
from acausal import (
    Component,
    DataError,
    Input,
    ModelError,
    ModelWarning,
    Option,
    Output,
    Parameter,
    Part,
    RotationalPort,
    Series,
    System,
    Table,
    Variable,
    assemble,
    der,
    report,
    time,
)
from acausal.language.table import called_tables
from tests.acausal.parts import Coaster, Force, Mass, Pad, Rotor, Spring, Torque, component, rig


def final(system, path, **options):
    return assemble(system).simulate(1, **options)[path][-1]


def test_instances_hold_plain_data():
    pad, rotor = Pad(limit="3 kN*cm"), Rotor(inertia=pint.Quantity(2000, "g*m^2"))
    assert (rotor.inertia, pad.limit, Coaster(mass=900).body.mass) == (2.0, approx(30), 900)
    assert pickle.loads(pickle.dumps(pad)).limit == approx(30)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Rotor(inertai=1), "Did you mean 'inertia'"),
        (lambda: setattr(Rotor(), "inertai", 1), "Did you mean 'inertia'"),
        (lambda: Rotor(inertia="2 m"), "cannot be converted"),
        (lambda: Rotor(inertia="1,5"), "decimal point"),
        (lambda: Rotor(inertia="2 m**9**9**9"), "not a known unit"),
        (lambda: Rotor(inertia=math.inf), "finite"),
        (lambda: Rotor(angle=1), "start="),
        (lambda: assemble(Rotor(start={"shaft.speed": "50 Hz"})).simulate(1), "ambiguous"),
        (lambda: assemble(Rotor(inertia=time)), "cannot follow time"),
        (lambda: assemble(Rotor), "Call the class"),
        (lambda: setattr(System(), "discs", [Rotor()] * 2), "copy"),
        (lambda: System().connect(Rotor().shaft, Rotor().shaft), "Add the part"),
        (lambda: assemble(Torque()), "Nothing determines|compete"),
    ],
)
def test_bad_use(make, message):
    with pytest.raises(ModelError, match=message):
        make()


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda x: np.sin(x), "NumPy function"),
        (lambda x: math.sin(x), "math module"),
        (lambda x: casadi.fmax(x, np.nan), "has a NaN"),
        (lambda x: max(x, 0), "casadi.fmax"),
        (lambda x: 1 if x > 0 else 0, "casadi.if_else"),
        (lambda x: x, "always true"),
        (lambda x: casadi.SX.sym("stranger"), "stranger"),
    ],
)
def test_faults_in_equations_name_the_line(value, message):
    def equations(self):
        yield self.x == value(self.x)

    with pytest.raises(ModelError, match=rf"test_language.py:\d+.*{message}"):
        assemble(component(equations, x=Variable()))


def test_subclass_extends_its_parent():
    class Heavy(Rotor):
        inertia = 4.0
        energy = Output(unit="J")

        def equations(self):
            yield from super().equations()
            yield self.energy == self.inertia * self.shaft.speed**2 / 2
            yield report("Info.half", self.energy / 2, "J")

    assert final(Heavy(start={"shaft.speed": 3}), "Info.half") == approx(9)
    assert Rotor().inertia == 1


def test_running_a_cell_again():
    system = System()
    system.source = Torque(torque=6)
    for inertia in (1, 2, 3):
        system.rotor = Rotor(inertia=inertia)
        system.connect(system.source.shaft, system.rotor.shaft)
        assert final(system, "rotor.shaft.speed") == approx(6 / inertia)
    system.rotor = Rotor(inertia=6)
    assert final(system, "rotor.shaft.speed") == approx(1)


def test_built_parts_can_be_changed_from_outside():
    outer = System()
    outer.car = Coaster(rolling=0, push=3000)
    outer.car.drag.area = 0
    assert final(outer, "car.body.speed") == approx(2)
    outer.car.mass = 1000
    assert final(pickle.loads(pickle.dumps(outer)), "car.body.speed") == approx(3)
    outer.car.engine = Force(force=500)
    outer.tow = Force(force=outer.car.mass * time)
    outer.connect(outer.tow.port, outer.car.body.port)
    assert final(outer, "car.body.speed") == approx(1)
    del outer.car.engine
    assert final(outer.copy(), "car.body.speed") == approx(0.5)


class Stack(System):
    shaft = RotationalPort()
    count = Option(2)
    disc = Part(Rotor, Rotor)
    curve = Parameter(Table([0, 1], [0, 8]))

    def build(self):
        self.discs = [self.disc.copy() for _ in range(self.count)]
        self.motor = Mapped(curve=self.curve)
        self.connect(self.shaft, self.disc.shaft, self.motor.shaft, *(disc.shaft for disc in self.discs))


class Mapped(Component):
    shaft = RotationalPort()
    curve = Parameter()

    def equations(self):
        yield self.shaft.torque == -self.curve(time)


def test_lists_slots_and_tables_passed_down():
    stack = Stack(count=3, disc=Rotor(inertia=0.5))
    stack.discs[1].inertia = 2.5
    model = assemble(pickle.loads(pickle.dumps(stack)))
    result = model.simulate(1, sensitivities=["curve[1]"])
    assert [result["discs[2].shaft.speed"][-1], result.derivative("shaft.speed", "curve[1]")[-1]] == approx(
        [1, 1 / 8]
    )
    assert model.simulate(1, parameters={"curve": [8, 8]})["shaft.speed"][-1] == approx(2)
    with pytest.raises(ModelError, match="takes a Rotor"):
        Stack(disc=Mass())


class Gain(Component):
    u = Input(1.0)
    y = Output()

    def equations(self):
        yield self.y == 2 * self.u


def test_signals():
    system = rig("a.y b.u c.u", a=Gain(), b=Gain(), c=Gain())
    assert final(system, "c.y", inputs={"a.u": 3 * time}) == approx(12)
    with pytest.raises(ModelError, match="connected input"):
        final(system, "c.y", inputs={"b.u": 1})
    system.c.u = 5
    with pytest.raises(ModelError, match="c.u was given a value"):
        assemble(system)
    system.disconnect(system.c.u)
    assert final(system, "c.y") == approx(10)
    system.connect(system.c.y, system.b.u)
    with pytest.raises(ModelError, match="fed by both a.y"):
        assemble(system)


@pytest.mark.parametrize("built", [None, 1.0, Series([0, 1], [5, 5]), casadi.cos(time)])
def test_any_input_replaces_any_other(built):
    model = assemble(rig("rotor.shaft source.shaft", rotor=Rotor(), source=Torque(torque=built)))
    for given in (2.0, "2 N*m", Series([0, 1], [0, 4]), 6 * time**2):
        assert model.simulate(1, inputs={"source.torque": given})["rotor.shaft.speed"][-1] == approx(2)
    if built is None:
        with pytest.raises(ModelError, match="Nothing feeds source.torque"):
            model.simulate(1)


def test_a_loose_part_gets_a_warning():
    with pytest.warns(ModelWarning, match=r"Joined to nothing: spare \(.*test_language"):
        model = assemble(
            rig("rotor.shaft source.shaft", rotor=Rotor(), source=Torque(torque=1), spare=Rotor())
        )
    assert "Open ports (1): spare.shaft" in model.summary()


@pytest.mark.parametrize("count", [7, 500])
def test_tables_match_scipy(count):
    random = np.random.default_rng(1)
    grid, values = np.cumsum(random.uniform(0.1, 1, count)), random.normal(size=count)
    points = np.r_[random.uniform(grid[0], grid[-1], 200), grid]
    assert Table(grid, values)(points) == approx(np.interp(points, grid, values))
    assert Table(grid, values, method="pchip")(points) == approx(PchipInterpolator(grid, values)(points))
    assert Table(grid, values, method="hold")(points) == approx(
        values[np.searchsorted(grid, points, "right") - 1]
    )
    columns, matrix = np.array([0, 1, 3.0]), random.normal(size=(count, 3))
    across = random.uniform(-1, 4, len(points))
    expected = RegularGridInterpolator((grid, columns), matrix, bounds_error=False, fill_value=None)(
        np.c_[points, across]
    )
    assert Table((grid, columns), matrix, outside="extend")(points, across) == approx(expected)


def test_two_dimensional_table_entries_are_parameters():
    def equations(self):
        yield der(self.x) == self.map(time, 2.5)

    model = assemble(
        component(equations, x=Variable(), map=Table(([0, 1], [0, 2, 4]), [[0, 0, 0], [1, 2, 6]]))
    )
    result = model.simulate(1, sensitivities=["map[1,2]"])
    assert [result["x"][-1], result.derivative("x", "map[1,2]")[-1]] == approx([1.5, 0.125])


def test_series_errors():
    with pytest.raises(DataError, match="row 3"):
        Series([0, 2, 1], [0, 0, 0])
    with pytest.raises(DataError, match="2 times but 3 values"):
        Series([0, 1], [0, 0, 0])


def test_slow_modules_load_only_on_use():
    script = (
        "import sys, acausal, components; assert 'acausal.analysis' not in sys.modules;"
        "import systems; from tests.acausal.parts import Coaster;"
        "acausal.assemble(Coaster()).simulate(9, start={'body.speed': 1})['body.position'];"
        "print([m for m in ('matplotlib', 'pandas', 'pint', 'scipy') if m in sys.modules])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=Path(__file__).parents[2]
    )
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_every_public_name_is_there():
    assert set(acausal.__all__) <= set(dir(acausal))
    assert all(getattr(acausal, name) is not None for name in acausal.__all__)
    assert not hasattr(acausal, "simulate")


LAYERS = [
    "errors",
    "files",
    "language",
    "assembly",
    "simulation",
    "export",
    "views",
    "result",
    "saved",
    "model",
    "analysis",
]


def imports(package, top_level_only=False):
    """Each (file, module, name) that a package imports."""
    root = Path(__file__).parents[2]
    for file in (root / package).rglob("*.py"):
        tree = ast.parse(file.read_text(encoding="utf-8"))
        for node in tree.body if top_level_only else ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                yield from ((file.relative_to(root), node.module, alias.name) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((file.relative_to(root), alias.name, None) for alias in node.names)


def test_imports_point_one_way():
    assert not [i for i in imports("acausal") if i[1].split(".")[0] in ("components", "systems")]
    for file, module, name in imports("components"):
        assert not module.startswith(("systems", "acausal.")), file
        assert module != "acausal" or name is None or name in acausal.__all__, file
    for file, module, _ in imports("acausal", top_level_only=True):  # display hooks import on use
        if module.startswith("acausal.") and file.parts[1] != "__init__.py":
            assert LAYERS.index(module.split(".")[1]) <= LAYERS.index(file.parts[1].removesuffix(".py")), file


def test_casadi_interpolants_work_in_equations():
    curve = casadi.interpolant("curve", "bspline", [np.arange(6.0)], np.arange(6.0) ** 2)

    def equations(self):
        yield self.a == curve(time)
        yield self.b == self.gain * curve(self.a)
        yield der(self.x) == self.b

    model = assemble(component(equations, a=Variable(), b=Variable(), x=Variable(), gain=Parameter(1.0)))
    assert model.simulate(1, sensitivities=["gain"]).derivative("x", "gain")[-1] == approx(1 / 5)


def test_a_table_called_outside_equations_travels_with_its_model(request):
    request.addfinalizer(functools.partial(called_tables.update, dict(called_tables)))
    pulse = Table([0, 0.501, 0.502], [0, 1000, 0], method="hold")(time)
    system = rig(
        "a.shaft source.shaft spring.a",
        "spring.b b.shaft",
        a=Rotor(),
        source=Torque(torque=pulse),
        spring=Spring(stiffness=1),
        b=Rotor(),
    )
    for content in [pickle.dumps(thing) for thing in (assemble(system), system)]:
        called_tables.clear()
        loaded = pickle.loads(content)
        model = assemble(loaded) if isinstance(loaded, System) else loaded
        assert model.simulate(1, parameters={"b.inertia": 0})["a.shaft.speed"][-1] == approx(1)


def test_nested_choices_stay_small():
    def equations(self):
        y = self.x
        for k in range(12):
            y = casadi.if_else(y > k, (y - k) / (1 + y), 0) + y
        yield der(self.x) == y

    assert casadi.n_nodes(assemble(component(equations, x=Variable())).dae["ode"]) < 300
