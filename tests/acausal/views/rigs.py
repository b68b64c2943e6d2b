"""What the tests of the views share."""

from html.parser import HTMLParser

from acausal import System, Variable, der
from components import rotational

MARKUP = '<b onclick="x">&amp; $a^$ \\frac'


class Rotor(rotational.Inertia):
    angle = Variable(unit="rad")

    def equations(self):
        yield from super().equations()
        yield der(self.angle) == self.speed


def braked_rotor():
    """It stops after inertia x speed / limit = 2 s, and turns 400 J into heat."""
    rig = System()
    rig.rotor = Rotor(inertia=2, start={"speed": 20})
    rig.brake = rotational.Brake(limit=20)
    rig.connect(rig.rotor.port, rig.brake.port)
    return rig


class Page(HTMLParser):
    """An object's display as a browser reads it: its tags, attributes, text and table rows."""

    def __init__(self, shown):
        super().__init__()
        self.tags, self.attributes, self.text, self.rows, self._in_cell = set(), set(), "", [], False
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        self._in_cell = tag == "td"
        if tag == "tr":
            self.rows.append([])
        elif tag == "td":
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self._in_cell = False

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data
