"""Ready vehicles, drive cycles and the studies on them."""

__all__: list[str] = []
