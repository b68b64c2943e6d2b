"""What must hold for any network of library parts."""

import numpy as np
import pytest
from scipy.linalg import expm, null_space

from acausal import ModelError, SimulationError
from components import rotational as r
from tests.checks import needs_compiler
from tests.properties.networks import STOP, build, driveline, linear, meshed, mixed, sticking
from tests.properties.seeds import seeds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def speeds(result, items, name="p{}".format):
    return np.array([result[f"{name(k)}.{next(iter(item.nodes))}.speed"] for k, item in enumerate(items)])


def close(found, expected, share):
    np.testing.assert_allclose(found, expected, rtol=0, atol=share * (1 + np.abs(expected).max()))


def attempt(items, *naming, tolerance=1e-9):
    """A run, or None for a network that is refused by the name of a part."""
    try:
        return build(items, *naming).simulate(STOP, tolerance=tolerance, native=False)
    except (ModelError, SimulationError) as error:
        # A run may fail only where the network asks for an impact through a lock, or jams.
        kinds = {item.kind for item in items}
        struck = r.EndStops in kinds and "that it blocks" in str(error)
        locks = not kinds.isdisjoint([r.Gearbox, r.OneWayClutch])
        jammed = locks and r.VariableGear in kinds and "jams a rigid path" in str(error)
        assert isinstance(error, ModelError) or struck or jammed
        assert any((naming[1] if naming else "p{}".format)(k) in str(error) for k in range(len(items)))
        return None


def exact_speeds(items, times):
    """Of the nodes, by the matrix exponential in the motions that the gears allow. None if gears repeat."""
    count = sum(item.kind is r.Inertia for item in items)
    mass, stiffness, damping = np.zeros((3, count, count))
    load, gears = np.zeros(count), []
    for kind, values, nodes in items:
        ends, ratio = np.eye(count)[list(nodes.values())], values.get("ratio")
        if ratio:
            gears.append(([1, -ratio] if kind is r.IdealGear else [1, -1 - ratio, ratio]) @ ends)
            continue
        row = [1, -1][: len(ends)] @ ends
        for matrix, name in (mass, "inertia"), (stiffness, "stiffness"), (damping, "damping"):
            matrix += values.get(name, 0) * np.outer(row, row)
        preload = values["stiffness"] * values["start"]["deflection"] if "start" in values else 0
        load += (values.get("torque", 0) - preload) * row
    basis = null_space(np.reshape(gears, (-1, count))) if gears else np.eye(count)
    size = basis.shape[1]
    if size != count - len(gears):
        return None
    system = np.zeros((2 * size + 1,) * 2)
    system[:size, size:-1] = np.eye(size)
    system[size:-1] = np.linalg.solve(
        basis.T @ mass @ basis, basis.T @ np.c_[-stiffness @ basis, -damping @ basis, load]
    )
    return basis @ np.array([expm(system * t)[size:-1, -1] for t in times]).T


@seeds(20)
def test_linear_networks_match_the_matrix_exponential(seed):
    items = linear(seed)
    result, expected = attempt(items), exact_speeds(items, np.linspace(0, STOP, 6))
    assert (result is None) == (expected is None)
    if result:
        close(speeds(result, items)[: len(expected), ::100], expected, 1e-6)


def check_books(result):
    books = result.energy()
    size = 1 + books.abs().to_numpy().max()
    assert books["residual"].abs().max() < 1e-6 * size
    assert books["lost"].min() > -1e-6 * size


@seeds(8, also=[103, 116, 212, 303])
def test_any_network_is_refused_or_closes_its_energy_balance(seed):
    if result := attempt(mixed(seed), tolerance=1e-6):
        check_books(result)


def test_most_networks_run():
    """Or the properties that let a refusal pass would hold for nothing."""
    networks = [*map(mixed, range(4)), meshed(0), *map(sticking, range(3))]
    assert all(attempt(items, tolerance=1e-3) for items in networks)


@seeds(1)
def test_drivelines_with_losses_run_and_balance(seed):
    check_books(build(driveline(seed)).simulate(STOP, native=False))


@seeds(1, also=[2, 65, 128])
def test_losses_in_closed_loops_run_and_balance(seed):
    if result := attempt(meshed(seed), tolerance=1e-6):
        check_books(result)


@seeds(5)
@pytest.mark.parametrize("network", [mixed, sticking])
def test_names_and_order_change_nothing(network, seed):
    items, random = network(seed), np.random.default_rng(seed)
    order, numbers = random.permutation(len(items)), random.permutation(len(items))

    def name(k):
        return f"q{numbers[k]}"

    first, second = attempt(items), attempt(items, order, name)
    assert (first is None) == (second is None)
    if first:
        close(speeds(second, items, name), speeds(first, items), 1e-5)


@needs_compiler
@seeds(1)
@pytest.mark.parametrize("solver", ["erk", "rosenbrock"])
def test_native_and_interpreted_agree(seed, solver):
    items = sticking(2 * seed + (solver == "erk"))
    model = build(items)
    interpreted, native = (model.simulate(STOP, solver=solver, native=flag) for flag in (False, True))
    assert native.native
    close(speeds(native, items), speeds(interpreted, items), 1e-9)
    assert [(e.path, e.after) for e in native.events] == [(e.path, e.after) for e in interpreted.events]


@seeds(2, also=[19])
@pytest.mark.parametrize("network", [mixed, sticking])
def test_gradients_match_finite_differences(network, seed):
    items = network(2 * seed)  # An odd seed has ties, at which there is no derivative.
    if not (result := attempt(items)):
        return
    model, random = build(items), np.random.default_rng(seed)
    usable = [path for path, value in result.parameters.items() if value not in (0, 1)]
    paths = random.choice(usable, 3, replace=False).tolist()
    steps = np.array([result.parameters[path] for path in paths]) * random.uniform(0.5, 1, 3)
    output = f"p0.{next(iter(items[0].nodes))}.speed"

    def moved(share):
        values = {
            path: result.parameters[path] + share * step for path, step in zip(paths, steps, strict=True)
        }
        return model.simulate(STOP, parameters=values, tolerance=1e-12, native=False)[output][-1]

    forward = model.simulate(STOP, sensitivities=paths, tolerance=1e-9, native=False)
    expected = (moved(1e-5) - moved(-1e-5)) / 2e-5
    close(steps @ [forward.derivative(output, path)[-1] for path in paths], expected, 1e-3)
    close(steps @ list(result.gradient(output, paths).values()), expected, 1e-3)


def changes(result, path):
    """One element's modes, each with the time at which it began. Those that last no time are left out."""
    events = [(0.0, result[path][0]), *((e.time, e.after) for e in result.events if e.path == path)]
    ends = [time for time, _ in events[1:]] + [STOP]
    lasting = [event for event, end in zip(events, ends, strict=True) if end - event[0] > 1e-3]
    return [b for a, b in zip([(0, None), *lasting], lasting, strict=False) if a[1] != b[1]]


@seeds(8, also=[75])
def test_friction_keeps_its_law_and_its_events_at_any_tolerance(seed):
    items = sticking(seed)
    model = build(items)
    fine, *others = (model.simulate(STOP, tolerance=t, native=False) for t in (1e-10, 1e-6, 1e-3))
    for k, item in enumerate(items):
        if item.kind not in (r.Clutch, r.Brake, r.Friction):
            continue
        for result in fine, *others:
            mode, force, slip = (result[f"p{k}.friction.{name}"] for name in ("mode", "force", "speed"))
            sliding = result[f"p{k}.{'sliding' if item.kind is r.Friction else 'limit'}"]
            static = np.maximum(item.values.get("static_ratio", 1) * sliding, item.values.get("static", 0))
            assert np.all(np.abs(force) <= static + 1e-5)
            assert np.all(np.where(mode, mode * slip, -np.abs(slip)) > -1e-5)
            close(force * np.abs(mode), mode * sliding, 1e-9)
            assert sum(e.path == f"p{k}.friction.mode" for e in result.events) < 60
            found, expected = (changes(run, f"p{k}.friction.mode") for run in (result, fine))
            assert [mode for _, mode in found] == [mode for _, mode in expected]
            close([time for time, _ in found], [time for time, _ in expected], 1e-3)
