"""Optimal driving studies."""

__all__: list[str] = []
