"""`python -m systems` is the `acausal` command."""

import sys

from systems.cli import main

if __name__ == "__main__":
    sys.exit(main())
