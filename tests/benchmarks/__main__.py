"""`python -m tests.benchmarks [TOPIC...]` runs `main()` of each `bench_TOPIC.py`, by default of all."""

import argparse
import importlib
from pathlib import Path

if __name__ == "__main__":
    known = sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description="Time the package beside whichever peers are installed.")
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of: {', '.join(known)}")
    topics = parser.parse_args().topics or known
    if unknown := set(topics) - set(known):
        parser.error(f"no benchmark is called {min(unknown)!r}")
    for topic in topics:
        print(f"\n## {topic}\n", flush=True)
        importlib.import_module(f"tests.benchmarks.bench_{topic}").main()
