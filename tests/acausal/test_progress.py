"""The progress bar of a long run."""

from acausal import assemble
from acausal.simulation import progress
from tests.acausal.parts import Rotor


def test_progress_shows_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    model = assemble(Rotor())
    model.simulate(2)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "_watched", lambda: True)
    model.simulate(2)
    assert "of 2 s" in capsys.readouterr().err
