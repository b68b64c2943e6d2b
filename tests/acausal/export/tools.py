"""Compiles exported C strictly, and calls it through ctypes."""

import ctypes
import subprocess

import numpy as np

from acausal.simulation.native import compiler

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
OK, STOPPED, BAD_VALUE, FAILED = 0, 1, -1, -2


def cc(*arguments):
    done = subprocess.run([*compiler(), *STRICT, *map(str, arguments)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def library(header, *options):
    path, sources = header.with_suffix(".so"), sorted(header.parent.glob(f"{header.stem}*.c"))
    cc("-shared", "-fPIC", *options, *sources, "-o", path, "-lm")
    return ctypes.CDLL(str(path))


def example_output(header):
    """What main.c prints, linked with the library that is already built."""
    program = header.with_name("example")
    cc(header.with_name("main.c"), header.with_suffix(".so"), "-o", program)
    return subprocess.run([program], capture_output=True, text=True, check=True).stdout


class Compiled:
    """An exported model. Calling it gives a new instance with the values by path."""

    def __init__(self, header, *options):
        self.header, self.library = header, library(header, *options)
        for name, result, arguments in (
            ("size", ctypes.c_size_t, []),
            ("defaults", None, [ctypes.c_void_p]),
            ("init", ctypes.c_int, [ctypes.c_void_p]),
            ("step", ctypes.c_int, [ctypes.c_void_p, ctypes.c_double]),
            ("message", ctypes.c_char_p, [ctypes.c_void_p]),
            ("find", ctypes.POINTER(ctypes.c_double), [ctypes.c_void_p, ctypes.c_char_p]),
        ):
            function = self.library[f"{header.stem}_{name}"]
            function.restype, function.argtypes = result, arguments
            setattr(self, name, function)

    def __call__(self, values=None):
        return Instance(self, values or {})


class Instance:
    def __init__(self, code, values):
        self.code, self.memory = code, (ctypes.c_double * (code.size() // 8 + 1))()
        code.defaults(self.memory)
        for path, value in values.items():
            self[path] = value
        self.status = code.init(self.memory)

    def __getitem__(self, path):
        return self.code.find(self.memory, path.encode())[0]

    def __setitem__(self, path, value):
        self.code.find(self.memory, path.encode())[0] = value

    @property
    def message(self):
        return self.code.message(self.memory).decode()

    def step(self, length):
        self.status = self.code.step(self.memory, length)
        return self.status

    def trace(self, path, length, count):
        """The values now and after each step."""
        values = [self[path]]
        for _ in range(count):
            assert self.step(length) == OK, self.message
            values.append(self[path])
        return np.array(values)
