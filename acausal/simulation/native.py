"""Turns CasADi functions into native code, in the background, through the cache."""

import atexit
import contextlib
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

import casadi

from acausal.errors import SimulationError
from acausal.simulation import cache
from acausal.simulation.simulator import building
from acausal.simulation.source import tuned, with_known_sizes

# Without contraction into fused multiply-adds, native and interpreted runs round alike.
_FLAGS = [
    "-shared",
    "-fPIC",
    "-O3",
    "-fvisibility=hidden",
    "-DGCC_HASCLASSVISIBILITY",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-w",
]
_LONG_SOURCE = 600_000  # Characters. Past this, the last tenth of speed costs many seconds of compiling.
_running: set[subprocess.Popen] = set()


def compiler() -> list[str] | None:
    """The C compiler's command: $CC, or the first of cc, gcc and clang."""
    commands = [shlex.split(os.environ["CC"])] if os.environ.get("CC") else [["cc"], ["gcc"], ["clang"]]
    return next((command for command in commands if command and shutil.which(command[0])), None)


class Build:
    """Native versions of `functions`. `loaded` holds them once they are there; `failure` says why not."""

    def __init__(self, functions: Sequence[casadi.Function]) -> None:
        self.functions = functions
        self.loaded: list[casadi.Function] | None = None
        self.failure = ""
        self._thread: threading.Thread | None = None
        generator = casadi.CodeGenerator("native", {"verbose": False})
        for function in functions:
            generator.add(function)
        self._source = generator.dump()
        identity = [self._source, *_FLAGS, sys.platform, platform.machine(), casadi.CasadiMeta.version()]
        self._key = cache.digest("\n".join(identity).encode())
        if cached := cache.find(self._key):
            with contextlib.suppress(RuntimeError):  # Another process may have just dropped it.
                self._load(cached)

    @property
    def seconds(self) -> float:
        """A rough estimate of the time to compile."""
        return 0.3 + len(self._source) / 2e5

    def start(self) -> None:
        with building:
            if not (self.loaded or self.failure or self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._compile, daemon=True)
                self._thread.start()

    def wait(self) -> None:
        self.start()
        if self._thread:
            self._thread.join()

    def _load(self, library: Path) -> None:
        self.loaded = [casadi.external(function.name(), str(library)) for function in self.functions]

    def _compile(self) -> None:
        try:
            with tempfile.TemporaryDirectory(prefix="acausal-", ignore_cleanup_errors=True) as folder:
                source, library = Path(folder, "native.c"), Path(folder, f"{self._key}.so")
                source.write_text(with_known_sizes(tuned(self._source)))
                options = ["-O1"] if len(self._source) > _LONG_SOURCE else []
                if failure := compile_library([source], library, *options):
                    self.failure = failure
                    return
                cache.store(self._key, library)  # first, as the process may end with its first native run
                self._load(library)
        except (OSError, RuntimeError) as error:
            self.failure = f"the compiled code could not be built or loaded: {error}"


class Accelerated:
    """Functions that run interpreted until compiling them pays, and natively once that is done.

    `size` is about their number of operations.
    """

    def __init__(self, functions: Sequence[casadi.Function], size: int) -> None:
        self._functions, self._build = functions, cast("Build | None", None)
        self._to_look = 0.03 + size / 40_000  # Seconds: finding a cached build means generating its source.
        self._spent = self._last = 0.0

    @contextlib.contextmanager
    def chosen(
        self, native: bool | None, calls_left: float
    ) -> Iterator[tuple[Sequence[casadi.Function], bool]]:
        """The functions for one use, and whether they are native."""
        if native is not False and (loaded := self._loaded(bool(native), calls_left)):
            yield loaded, True
            return
        began = time.perf_counter()
        yield self._functions, False
        self._last = time.perf_counter() - began
        self._spent += self._last

    def _loaded(self, wait: bool, calls_left: float) -> list[casadi.Function] | None:
        at_stake = self._spent + self._last * calls_left
        if self._build is None and (wait or at_stake > self._to_look):
            with building:
                self._build = self._build or Build(self._functions)
        if self._build is None:
            return None
        if wait:
            self._build.wait()
            if not self._build.loaded:
                raise SimulationError(
                    f"native=True, but {self._build.failure}. Leave native out to run interpreted."
                )
        elif at_stake > 0.15 * self._build.seconds:
            self._build.start()
        return self._build.loaded


def compile_library(sources: Sequence[Path], library: Path, *options: str) -> str:
    """Build a shared library, and return why not if that fails."""
    command = compiler()
    if command is None:
        return "no C compiler was found. Install gcc or clang, or name one in $CC"
    complaint = _run([*command, *_FLAGS, *options, *map(str, sources), "-o", str(library), "-lm"])
    return complaint and f"{command[0]} failed: {complaint}"


def _run(command: list[str]) -> str:
    """Run the compiler, and return its complaint if it fails. Ctrl-C does not reach it, but exit does."""
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        _running.add(process)
        output = process.communicate()[0].decode(errors="replace")
        _running.discard(process)
    return (output[-500:].strip() or f"exit status {process.returncode}") if process.returncode else ""


@atexit.register
def _stop_compilers() -> None:
    for process in list(_running):
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGTERM) if hasattr(os, "killpg") else process.kill()
