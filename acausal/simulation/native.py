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
from acausal.simulation.source import tuned, with_known_sizes, with_quick_loops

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
_working: set[threading.Thread] = set()
_exiting = threading.Event()


def compiler() -> list[str] | None:
    """The C compiler's command: $CC, or the first of cc, gcc and clang."""
    commands = [shlex.split(os.environ["CC"])] if os.environ.get("CC") else [["cc"], ["gcc"], ["clang"]]
    return next((command for command in commands if command and shutil.which(command[0])), None)


class Build:
    """Native versions of `functions`. `loaded` holds them once they are there; `failure` says why not."""

    def __init__(self, functions: Sequence[casadi.Function]) -> None:
        self.functions = functions
        self.loaded: list[casadi.Function] | None = None
        self.failure = self._source = ""
        self._thread: threading.Thread | None = None
        self._due = threading.Event()
        inner = [part for function in functions for part in (function, *function.find_functions(-1))]
        self._operations = sum(part.n_instructions() for part in inner if part.is_a("SXFunction"))
        # The key takes the source, which is not worth generating if no build of this size is there.
        if cache.has_any(f"{self._operations}-") and (cached := cache.find(self._generate())):
            with contextlib.suppress(RuntimeError):  # Another process may have just dropped it.
                self._load(cached)

    def _generate(self) -> str:
        """Make the source, once, and return its key in the cache."""
        if not self._source:
            with building:
                generator = casadi.CodeGenerator("native", {"verbose": False})
                for function in self.functions:
                    generator.add(function)
                self._source = generator.dump()
        identity = [self._source, *_FLAGS, sys.platform, platform.machine(), casadi.CasadiMeta.version()]
        return f"{self._operations}-{cache.digest(' '.join(identity).encode())}"

    @property
    def seconds(self) -> float:
        """A rough estimate of the time to compile."""
        return 0.3 + self._operations / 7000

    def start(self, delay: float = 0.0) -> None:
        with building:
            if not (self.loaded or self.failure or self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._compile, args=[delay], daemon=True)
                self._thread.start()

    def wait(self) -> None:
        if self.loaded or self.failure:
            return
        with contextlib.suppress(RuntimeError):  # which the thread then reports
            self._generate()  # here, since the caller may hold the lock that the thread would wait for
        self._due.set()
        self.start()
        if self._thread:
            self._thread.join()

    def _load(self, library: Path) -> None:
        self.loaded = [casadi.external(function.name(), str(library)) for function in self.functions]

    def _compile(self, delay: float) -> None:
        self._due.wait(delay)
        _working.add(threading.current_thread())
        try:
            if _exiting.is_set():
                return
            key = self._generate()
            with tempfile.TemporaryDirectory(prefix="acausal-", ignore_cleanup_errors=True) as folder:
                source, library = Path(folder, "native.c"), Path(folder, f"{key}.so")
                code, options = with_known_sizes(tuned(self._source)), []
                if len(self._source) > _LONG_SOURCE:
                    # The source of a reverse sweep is 2.5 times as long for the same model.
                    level = "-O2" if "vjpB:" in code and len(self._source) < 2.5 * _LONG_SOURCE else "-O1"
                    code, options = with_quick_loops(code), [level, "-finline-functions"]
                source.write_text(code)
                if failure := compile_library([source], library, *options):
                    self.failure = failure
                    return
                cache.store(key, library)  # first, as the process may end with its first native run
                self._load(library)
        except (OSError, RuntimeError) as error:
            self.failure = f"the compiled code could not be built or loaded: {error}"
        finally:
            _working.discard(threading.current_thread())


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
        began = time.thread_time()  # not the wall's, or a busy machine would start builds that never pay
        yield self._functions, False
        self._last = time.thread_time() - began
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
            # Preparing the source holds up the interpreter, so a run that would end first is let finish.
            left = self._last * calls_left
            self._build.start(1.5 * left if left < self._build.seconds else 0)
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
    """End the builds in the background, and let each remove its folder."""
    _exiting.set()
    deadline = time.monotonic() + 2
    while (_running or _working) and time.monotonic() < deadline:
        for process in list(_running):
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGTERM) if hasattr(os, "killpg") else process.kill()
        time.sleep(0.002)
