"""Builds small systems from one line of text for each connection."""

from acausal import System, assemble


def model_of(*connections, **parts):
    """Each connection lists ports or signals, such as "motor shaft.a". A bare name stands for its `port`."""
    system = System()
    for name, part in parts.items():
        system.add(name, part)
    for connection in connections:
        ends = (end.partition(".") for end in connection.split())
        system.connect(*(getattr(parts[name], port or "port") for name, _, port in ends))
    return assemble(system)
