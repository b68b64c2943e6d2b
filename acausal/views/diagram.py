"""A system's connection diagram as SVG."""

import base64
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from acausal.errors import ModelError
from acausal.files import replacing
from acausal.language.system import System
from acausal.views.layout import LEFT, MARGIN, Box, Route, lay_out
from acausal.views.markup import Markup, tag
from acausal.views.wiring import SIGNAL, wiring

_COLOURS = {"RotationalPort": "#1f6fb4", "TranslationalPort": "#2a8a3c", SIGNAL: "#8a8a8a"}
_MORE_COLOURS = ("#d9700a", "#9455b8", "#c23b3b", "#12929e")
_KEY = 22
_MOST_ARROWS = 12


@dataclass(frozen=True)
class Diagram:
    """A picture that a notebook shows. `svg` is its text."""

    svg: str = field(repr=False)
    width: float

    def save(self, file: str | os.PathLike) -> None:
        """Write an SVG file."""
        if not os.fspath(file).lower().endswith(".svg"):
            raise ModelError(f"A diagram is saved as SVG, so the name must end in .svg: {os.fspath(file)!r}.")
        with replacing(file) as scratch:
            scratch.write_text(self.svg, encoding="utf-8")

    def image(self) -> Markup:
        """As HTML. It shrinks to fit the page for as long as it stays legible, and then scrolls."""
        source = "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()
        size = f"max-width:100%;min-width:{0.65 * self.width:.0f}px"
        image = tag("img", src=source, alt="connection diagram", style=size).removesuffix("</img>")
        return tag("div", Markup(image), style="overflow-x:auto")

    def _repr_svg_(self) -> str:
        return self.svg


def diagram(system: System, *, signals: bool | None = None) -> Diagram:
    """Draw a system's own parts and connections. For the inside of a part, pass that part.

    Dashed arrows are `signals`: outputs that are connected to inputs, or used in an input's expression.
    By default they are left out where many of them would hide the ports' connections.
    """
    if not isinstance(system, System):
        raise ModelError(f"diagram() takes a System, not a {type(system).__name__}.")
    found = wiring(system)
    physical = [net for net in found.nets if net.domain != SIGNAL]
    arrows = sum(len(net.pins) - 1 for net in found.nets if net.domain == SIGNAL)
    if signals is None:
        signals = arrows <= _MOST_ARROWS or not physical
    boxes, routes, width, height = lay_out(found if signals else found._replace(nets=physical))
    domains = list(dict.fromkeys(route.domain for route in routes))
    others = [domain for domain in domains if domain not in _COLOURS]
    colours = _COLOURS | {domain: _MORE_COLOURS[k % len(_MORE_COLOURS)] for k, domain in enumerate(others)}
    shapes = [shape for box in boxes for shape in _box(box)]
    shapes += [_net(route, colours[route.domain]) for route in routes]
    x = float(MARGIN)
    for domain in domains:
        label = domain.removesuffix("Port").lower() or domain
        shapes.append(_stroke(f"M{x:g} {height + 6:g}h18", domain, colours[domain]))
        shapes.append(_text(label, x + 23, height + 9, font_size=10, fill="#555"))
        x += 40 + 6 * len(label)
    if arrows and not signals:
        shapes.append(_text(f"{arrows} signals are not drawn", x, height + 9, font_size=10, fill="#555"))
        x += 130
    width, height = max(width, x), height + _KEY
    svg = tag(
        "svg",
        tag("rect", width="100%", height="100%", fill="white"),
        *shapes,
        xmlns="http://www.w3.org/2000/svg",
        width=f"{width:g}",
        height=f"{height:g}",
        viewBox=f"0 0 {width:g} {height:g}",
        font_family="Helvetica,Arial,sans-serif",
    )
    return Diagram(str(svg), width)


def _text(text: str, x: float, y: float, **style: object) -> Markup:
    return tag("text", text, x=f"{x:g}", y=f"{y:g}", **style)


def _stroke(path: str, domain: str, colour: str) -> Markup:
    style = (
        {"stroke_dasharray": "4 2"} if domain == SIGNAL else {"stroke_width": 2, "stroke_linecap": "round"}
    )
    return tag("path", d=path, fill="none", stroke=colour, **style)


def _box(box: Box) -> Iterator[Markup]:
    place = {"x": f"{box.x:g}", "y": f"{box.y:g}", "width": box.width, "height": box.height}
    middle = box.x + box.width / 2
    if not box.kind:
        yield tag("rect", **place, rx=10, fill="white", stroke="#8a8a8a")
        yield _text(box.name, middle, box.y + 14, font_size=12, text_anchor="middle")
        return
    yield tag("rect", **place, rx=4, fill="#f4f6f8", stroke="#55606b")
    yield _text(box.name, middle, box.y + 15, font_size=12, font_weight="bold", text_anchor="middle")
    yield _text(box.kind, middle, box.y + 28, font_size=10, fill="#55606b", text_anchor="middle")
    for side, pins in enumerate(box.sides):
        inset, anchor = (7, "start") if side == LEFT else (-7, "end")
        for pin in pins:
            x, y = box.at(side, pin)
            yield _text(pin, x + inset, y + 3.5, font_size=10, text_anchor=anchor)


def _net(route: Route, colour: str) -> Markup:
    def dot(x: float, y: float, radius: float, **style: object) -> Markup:
        return tag("circle", cx=f"{x:g}", cy=f"{y:g}", r=radius, **style)

    path = "".join(f"M{a[0]:g} {a[1]:g}L{b[0]:g} {b[1]:g}" for a, b in route.lines if a != b)
    shapes = [_stroke(path, route.domain, colour)] if path else []
    shapes += [dot(*point, 2 if route.domain == SIGNAL else 3) for point in route.junctions]
    if route.domain == SIGNAL:
        shapes += [tag("path", d="M{:g} {:g}l-7 -3.5v7z".format(*end.point)) for end in route.ends[1:]]
    else:
        fill = colour if len(route.ends) > 1 else "white"
        shapes += [dot(*end.point, 3.5, fill=fill, stroke=colour) for end in route.ends]
    return tag("g", *shapes, fill=colour)
