"""Takes models and results elsewhere."""
