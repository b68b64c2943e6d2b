"""Studies on a model: fitting, optimal control, sweeps and linear analysis."""
