"""If EMULATED_CUDA_SOURCES names a folder, each source is left there, for the real NVRTC to compile."""

import hashlib as _hashlib
import os as _os
import pathlib as _pathlib
import subprocess as _subprocess

from .._emulator import arguments as _c
from .._emulator import kernels as _kernels
from .._emulator import machine as _machine


class NVRTCError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"NVRTC_ERROR ({status})")
        self.status = status


class _Program:
    def __init__(self, source):
        self.source, self.architecture, self.binary, self.log = source, "", None, ""


def getVersion():
    return _machine.settings.nvrtc, _kernels.VERSION  # so that no cache mistakes these binaries for real ones


def getSupportedArchs():
    return 75, 80, 86, 89, 90, 100, 120


@_c.typed
def createProgram(src: str, name: str, headers, include_names):
    return _machine.register(_Program(src))


@_c.typed
def compileProgram(prog: _c.intptr_t, options):
    program = _machine.look_up(prog, _Program)
    program.architecture = dict(option.partition("=")[::2] for option in options)["--gpu-architecture"]
    if int(program.architecture.partition("_")[2]) not in getSupportedArchs():
        raise NVRTCError(5)
    if folder := _os.environ.get("EMULATED_CUDA_SOURCES"):
        _pathlib.Path(folder, f"{_hashlib.sha256(program.source.encode()).hexdigest()}.cu").write_text(program.source)
    _machine.counts["compile"] += 1
    try:
        program.binary = program.architecture.encode() + b"\n" + _kernels.compile_for_host(program.source)
    except _subprocess.CalledProcessError as error:
        program.log = error.stderr
        raise NVRTCError(6) from None


@_c.typed
def getCUBIN(prog: _c.intptr_t):
    program = _machine.look_up(prog, _Program)
    if not program.architecture.startswith("sm_"):
        raise RuntimeError("only a real architecture has a cubin")
    return program.binary


@_c.typed
def getPTX(prog: _c.intptr_t):
    return _machine.look_up(prog, _Program).binary


@_c.typed
def getProgramLog(prog: _c.intptr_t):
    return _machine.look_up(prog, _Program).log


@_c.typed
def destroyProgram(prog: _c.intptr_t):
    del _machine.handles[prog]
