"""Find the C compiler, build shared libraries with it, and load them."""

import contextlib
import ctypes
import functools
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

_FLAGS = (
    *("-std=gnu11", "-O2", "-fPIC", "-pthread", "-w", "-fopenmp-simd"),
    *("-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing", "-ffp-contract=off"),
)
# The first that the compiler accepts is used.
_TARGETS = (("-march=native", "-mprefer-vector-width=512"), ("-mcpu=native",), ("-march=native",), ())


class ToolchainError(Exception):
    """C cannot be compiled or loaded here. The message says why."""


class Toolchain(NamedTuple):
    """A compiler with its flags. `identity` changes with those, its version and the processor's features."""

    command: tuple[str, ...]
    identity: str

    def build(self, source: str, flags: tuple[str, ...]) -> bytes:
        """The shared library of one translation unit."""
        try:
            with tempfile.TemporaryDirectory(prefix="samegrad-") as folder:
                unit, library = Path(folder, "unit.c"), Path(folder, "unit.so")
                unit.write_text(source, encoding="utf-8")
                _run([*self.command, *flags, "-shared", "-o", str(library), str(unit), "-lm"])
                return library.read_bytes()
        except OSError as error:
            raise ToolchainError(f"building in the temporary directory failed: {error}") from error


def find_toolchain() -> Toolchain:
    """The compiler that `CC` names, or else the system's."""
    found = _probe(os.environ.get("CC", "").strip())
    if isinstance(found, str):
        raise ToolchainError(found)
    return found


def load(library: bytes, spare_folder: Path) -> ctypes.CDLL:
    """Load a private copy, which nothing can change under the running process.

    `spare_folder` is tried if the temporary directory does not allow code to run.
    """
    failures = []
    for parent in (None, spare_folder):
        try:
            with tempfile.TemporaryDirectory(prefix="samegrad-", dir=parent, ignore_cleanup_errors=True) as folder:
                # The loader takes a path that it has seen for the same library, so the name must tell them apart.
                path = Path(folder, hashlib.sha256(library).hexdigest()[:20] + ".so")
                path.write_bytes(library)
                return ctypes.CDLL(str(path))
        except OSError as error:
            failures.append(error)
    raise ToolchainError(f"compiled code could not be loaded: {failures[0]}")


@functools.cache
def _probe(setting: str) -> Toolchain | str:
    compiler = [path for path in map(shutil.which, ("cc", "gcc", "clang")) if path][:1]
    if setting:
        compiler = [setting]
        if not shutil.which(setting):
            with contextlib.suppress(ValueError):
                compiler = shlex.split(setting)
    if not compiler:
        return "no C compiler was found (cc, gcc or clang)"
    failure = ""
    for target in _TARGETS:
        command = (*compiler, *_FLAGS, *target)
        try:
            # The predefined macros name the compiler's version and every feature that `native` turned on.
            macros = sorted(_run([*command, "-dM", "-E", "-x", "c", os.devnull]).splitlines())
        except ToolchainError as error:
            failure = str(error)
        else:
            facts = [*command, platform.system(), *platform.libc_ver(), *macros]
            return Toolchain(command, hashlib.sha256(repr(facts).encode()).hexdigest())
    return failure


def _run(command: list[str]) -> str:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise ToolchainError(f"the C compiler {command[0]!r} could not be started: {error.strerror}") from error
    if done.returncode:
        said = done.stderr.strip()[:1000]
        raise ToolchainError(f"the C compiler {command[0]!r} exited with status {done.returncode} {said}".strip())
    return done.stdout
