"""Bodies, roads, axles, wheels, brakes and tires."""

__all__: list[str] = []
