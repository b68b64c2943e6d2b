import itertools
import random
from xml.etree import ElementTree

import pytest

from acausal import ModelError, System, diagram
from acausal.views.layout import lay_out
from acausal.views.wiring import wiring
from components import rotational, signals
from components.vehicle import Chassis, DiscBrake, Wheel
from systems.driving import CombustionCar, ElectricCar
from tests.acausal.views.rigs import MARKUP, braked_rotor


def texts(picture):
    return [element.text for element in ElementTree.fromstring(picture.svg).findall(".//{*}text")]


def nets(system):
    return {(net.domain, *(".".join(filter(None, pin)) for pin in net.pins)) for net in wiring(system).nets}


def tangle(seed):
    rng, system = random.Random(seed), System()
    system.links = links = [rotational.Clutch() for _ in range(rng.randint(2, 14))]
    ports = [port for link in links for port in (link.a, link.b)]
    for link in links:
        system.connect(*rng.sample(ports, 2))
        if rng.random() < 0.5:
            link.limit = rng.choice(links).heating
    return system


def touch(a, b):
    """Whether two lines lie along each other, or one ends on the other. A plain crossing is neither."""

    def on(point, line):
        return all(min(p, q) <= x <= max(p, q) for x, p, q in zip(point, *line, strict=True))

    return any(on(point, b) for point in a) or any(on(point, a) for point in b)


def test_nets_hold_connections_expressions_and_open_ports():
    rig = braked_rotor()
    rig.load, rig.gain = rotational.Inertia(inertia=1), signals.Gain(gain=2)
    rig.connect(rig.load.port, rig.brake.port)
    rig.connect(rig.gain.input, rig.rotor.speed)
    rig.brake.limit = 3 * rig.gain.output
    assert nets(rig) == {
        ("RotationalPort", "rotor.port", "brake.port", "load.port"),
        ("RotationalPort", "brake.housing"),
        ("signal", "rotor.speed", "gain.input"),
        ("signal", "gain.output", "brake.limit"),
    }
    assert {"rotor", "Rotor", "housing", "limit", "signal"} <= set(texts(diagram(rig)))


def test_a_system_shows_its_own_ports_and_what_build_adds():
    found = nets(Wheel(brake=DiscBrake()))
    assert {("TranslationalPort", "hub", "tire.hub"), ("signal", "brake_pressure", "brake.pressure")} <= found


def test_many_signals_are_left_out_unless_asked_for():
    car = ElectricCar().with_driver()
    assert any(text.endswith("signals are not drawn") for text in texts(diagram(car)))
    assert "demand" in texts(diagram(car, signals=True))


@pytest.mark.parametrize(
    "system",
    [
        System(),
        Chassis(),
        CombustionCar(level="detailed", drive="all").with_driver(),
        *map(tangle, range(40)),
    ],
    ids=lambda system: type(system).__name__,
)
def test_the_drawing_joins_exactly_what_the_system_joins(system):
    boxes, routes, width, height = lay_out(wiring(system))
    for a, b in itertools.combinations(boxes, 2):
        assert a.x + a.width < b.x or b.x + b.width < a.x or a.y + a.height < b.y or b.y + b.height < a.y
    assert all(0 < box.x < width - box.width and 0 < box.y < height - box.height for box in boxes)
    for route in (route for route in routes if len(route.ends) > 1):
        reached = [(route.ends[0].point,) * 2]
        for known in reached:
            reached += [line for line in route.lines if line not in reached and touch(line, known)]
        assert all(any(end.point in line for line in reached) for end in route.ends)
        for ((x0, y0), (x1, y1)), box in itertools.product(route.lines, boxes):
            beside = max(x0, x1) <= box.x or min(x0, x1) >= box.x + box.width
            assert beside or max(y0, y1) < box.y or min(y0, y1) > box.y + box.height
    for one, other in itertools.combinations(routes, 2):
        if not {end.point for end in one.ends} & {end.point for end in other.ends}:  # an input of two signals
            assert not any(touch(a, b) for a in one.lines for b in other.lines)


def test_names_stay_text_in_the_saved_file(tmp_path):
    rig = braked_rotor()
    rig.add(MARKUP + "\x00", rotational.Inertia(inertia=1))
    diagram(rig).save(tmp_path / "rig.svg")
    saved = ElementTree.parse(tmp_path / "rig.svg")
    assert MARKUP + "\ufffd" in [element.text for element in saved.findall(".//{*}text")]
    with pytest.raises(ModelError, match="must end in .svg"):
        diagram(rig).save(tmp_path / "rig.png")
    with pytest.raises(ModelError, match="takes a System"):
        diagram(rig.rotor)
