"""What holds for every library part. `library.py` says how to give a new part its example values."""

import casadi
import numpy as np
import pytest

from acausal import ModelError, assemble
from acausal.assembly.numeric import evaluate
from acausal.assembly.passes import build_dae
from acausal.language.expressions import column
from acausal.language.units import parse
from acausal.simulation import outputs
from tests.components.library import ELASTIC_LOSS, PARTS, label, stands

STANDS = stands()


@pytest.fixture(scope="module", params=STANDS)
def model(request):
    try:
        return assemble(STANDS[request.param]())
    except (ModelError, TypeError) as error:
        pytest.fail(f"{error}\nIf the part needs values, list it in an examples.py: see library.py.")


@pytest.fixture(scope="module")
def shaken(model):
    return model.simulate(np.linspace(0, 2.5, 126), tolerance=1e-8, native=False)


def library_paths(model):
    names = {kind.__name__ for kind in PARTS}
    paths = [path for path, part in model._simulator.dae.flat.parts.items() if part.kind in names]
    assert paths
    return paths


def test_the_search_finds_each_package():
    assert {"rotational.Clutch", "translational.Mass", "signals.PID"} <= set(map(label, PARTS))


def test_the_stand_drives_a_part_through_all_four_quadrants():
    result = assemble(STANDS["rotational.Spring"]()).simulate(2.5)
    a, b = (np.sign(result[f"part.{port}.speed"][1:]) for port in "ab")
    assert len(set(zip(a, b, strict=True))) == 4


@pytest.mark.parametrize("kind", PARTS, ids=label)
def test_is_described(kind):
    assert kind.__doc__
    assert not [name for name, declared in kind.declarations.items() if not declared.description]
    for declared in kind.declarations.values():
        parse(getattr(declared, "unit", ""))


def test_units_agree(model):
    assert model.check() is None


def test_power_balance_closes(model, shaken):
    table = shaken.energy()
    rows = table.loc[table.index.intersection(library_paths(model))]
    turnover = rows.drop(columns="residual").abs().max(axis=1)
    assert (rows["residual"].abs() <= 1e-6 * turnover + 1e-9).all(), rows.to_string()


def test_loss_is_never_negative(model, shaken):
    """With the balance closed, a part that declares no supply then never adds energy."""
    dae = shaken._case.simulator.dae
    for path in library_paths(model):
        terms = [e.residual for e in dae.flat.parts[path].lost]
        if terms:
            lost = outputs.values(shaken._trajectory, ("lost", path), lambda t=terms: dae.resolve(sum(t)))
            if dae.flat.parts[path].kind in ELASTIC_LOSS:  # it may give back some of what it took, never more
                lost = np.cumsum(lost)
            assert lost.min() >= -1e-7 * (1 + lost.max()), path


def test_derivatives_are_finite_at_rest(model):
    still = {path: 0 for path in model.parameters if path.endswith(".strength")}
    result = model.simulate([0, 1e-3], parameters=still, native=False)
    exact, run = result._case.simulator.dae, result._trajectory
    values, signals = run.p[0], run.case.signals.at(np.zeros(1))[0]
    for dae in exact, build_dae(exact.flat, values, smooth=True):
        x = [result[state.path][0] for state in dae.states]
        z = [loop.guess for loop in dae.loops] if dae.smooth else run.z[0, 0]
        modes = (
            column(mode.symbol for mode in dae.flat.modes) if dae.smooth else dae.d,
            run.y[0, 0, getattr(result._case.simulator.hybrid, "modes" if dae.smooth else "discrete")],
        )
        named = [path for path, quantity in dae.quantities.items() if quantity.role in ("variable", "port")]
        laws = column([dae.ode, dae.alg, dae.expressions(named)])
        finite = column(dae.p[int(k)] for k in np.flatnonzero(np.isfinite(values)))
        by = column([dae.x, dae.z, finite, dae.w])
        found = [
            laws,
            casadi.jtimes(laws, by, casadi.SX.ones(by.numel())),
            *casadi.hessian(casadi.sum1(laws), by),
        ]
        function = casadi.Function("laws", [dae.t, dae.x, dae.z, dae.p, dae.w, modes[0]], found)
        numbers = evaluate(function, 0.0, x, z, values, signals, modes[1])
        for name, number in zip(("value", "forward", "second", "reverse"), numbers, strict=True):
            assert np.isfinite(number).all(), f"{name} derivative, smooth={dae.smooth}"
