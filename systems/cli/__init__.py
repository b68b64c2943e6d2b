"""The `acausal` command. Each module here adds its commands through `register(commands)`."""

import argparse
import importlib
import io
import pkgutil
import sys
from collections.abc import Sequence

from acausal import AcausalError

_FIRST_STEPS = """first steps:
  acausal drive                             an electric car over the WLTC
  acausal new car.toml                      a commented vehicle file to edit
  acausal drive car.toml --cycle udds       its consumption and range
  acausal performance car.toml              its acceleration and braking
  acausal coastdown --example --mass 1500   road load from a synthetic log

Each command has its own --help."""


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="acausal",
        description="Vehicle studies on physical models.",
        epilog=_FIRST_STEPS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}").register(commands)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the console lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    options = parser.parse_args(arguments)
    if not hasattr(options, "run"):
        parser.print_help()
        return 0
    try:
        return options.run(options) or 0
    except BrokenPipeError:  # The reader, such as `head`, has what it wants.
        return 0
    except (AcausalError, OSError) as error:
        print(f"acausal: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
