"""Motors, batteries, engines and their controllers."""

__all__: list[str] = []
