"""Reads speed logs and drive cycles as people save them."""

from systems.logs.log import Log, read_log

__all__ = ["Log", "read_log"]
