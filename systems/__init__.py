"""Ready vehicles, drive cycles, studies and the command line."""
