"""Road-load coefficients from coast-down logs."""

__all__: list[str] = []
