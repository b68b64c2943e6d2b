"""Systems, models and results are the same after a run, as a copy and as a pickle."""

import copy
import functools
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

from pytest import approx

from acausal import (
    System,
    Table,
    assemble,
    time,
)
from acausal.language.table import called_tables
from tests.acausal.parts import Rotor, Spring, Torque, driveline, rig
from tests.checks import close


def final_speed(model, native):
    return model.simulate(5, start={"motor.shaft.speed": 300}, native=native)["body.speed"][-1]


def test_a_model_runs_again_as_a_copy_and_in_another_process(native):
    system = driveline()
    model = assemble(system)
    first = model.simulate(5, start={"motor.shaft.speed": 300}, native=native)
    system.connect(system.motor.shaft, system.source.shaft, system.gear.a)
    system.connect(system.tire0.hub, system.body.port)
    assert model.simulate(5, parameters={"body.mass": 900}, native=native)["body.speed"][-1] != close(
        19.437260
    )
    copies = [
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        assemble(pickle.loads(pickle.dumps(system))),
    ]
    assert [final_speed(m, native) for m in (model, assemble(system), *copies)] == close([19.437260] * 5)
    assert [
        r["body.speed"][-1] for r in (first, pickle.loads(pickle.dumps(first)), copy.deepcopy(first))
    ] == close([19.437260] * 3)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(final_speed, model, native).result() == close(19.437260)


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


def test_a_shallow_copy_is_independent():
    system = rig("rotor.shaft source.shaft", rotor=Rotor(), source=Torque(torque=6))
    copy.copy(system).rotor.inertia = 3
    assert system.rotor.inertia == 1
