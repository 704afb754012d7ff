"""Build CUDA C for the host, and run it."""

import ctypes
import functools
import hashlib
import re
import subprocess
import tempfile
from pathlib import Path

from samegrad.kit.cache import DiskCache

from . import machine

_HERE = Path(__file__).parent
_PRELUDE = (_HERE / "cuda.h").read_text()
_ENTRY = re.compile(r'extern "C" __global__ void __launch_bounds__\((\d+)(?:, \d+)?\)\s+(\w+)\((.*?)\)\s*\{', re.DOTALL)
# Unoptimized, it builds fastest, and each access in the source stays one access.
_KERNEL_COMMAND = [
    "g++",
    "-xc++",
    "-std=c++17",
    "-O0",
    "-nostdinc",
    "-nostdlib",
    "-fno-exceptions",
    "-ffp-contract=off",
]
_KERNEL_COMMAND += ["-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0", "-fno-asynchronous-unwind-tables"]
_SUPPORT_COMMAND = ["gcc", "-xc", "-O2", "-U_FORTIFY_SOURCE", "-fcf-protection=none"]
_MOST_PARAMETER_BYTES = 4096

VERSION = int(hashlib.sha256((_PRELUDE + Path(__file__).read_text()).encode()).hexdigest()[:7], 16)


def _build(command, source):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "built.so")
        options = ["-shared", "-fPIC", "-pipe", "-s", "-o", output, "-"]
        subprocess.run([*command, *options], input=source, capture_output=True, text=True, check=True)
        return output.read_bytes()


def load(binary, mode=ctypes.RTLD_LOCAL):
    # The loader knows a library by its path, so no two may have had the same.
    with tempfile.NamedTemporaryFile(suffix=f"-{machine.register(None)}.so") as file:
        file.write(binary)
        file.flush()
        return ctypes.CDLL(file.name, mode)


def support_library(source):
    cache = DiskCache("emulated-cuda")
    if (binary := cache.get(source)) is None:
        cache.put(source, binary := _build(_SUPPORT_COMMAND, source))
    return load(binary, ctypes.RTLD_GLOBAL)


@functools.cache
def launcher():
    function = support_library((_HERE / "blocks.c").read_text()).emulated_launch
    pointer = ctypes.c_void_p
    function.argtypes = [pointer, pointer, ctypes.c_uint, ctypes.c_int, pointer, ctypes.c_int, pointer]
    function.restype = ctypes.c_char_p
    return function


def compile_for_host(source):
    """A shared library with, for each kernel, a function of `void **` and a list of numbers.

    Those are the most threads, the number of parameters, and the size of each, or 0 for a pointer.
    """
    lines = [_PRELUDE, '#line 1 "kernel.cu"', source, 'extern "C" {']
    for threads, name, parameters in _ENTRY.findall(source):
        types = [re.sub(r"(__restrict__ )?\w+$", "", each.strip()) for each in parameters.split(",")]
        values = ", ".join(f"*({kind} *)values[{n}]" for n, kind in enumerate(types))
        sizes = ", ".join("0" if "*" in kind else f"sizeof({kind})" for kind in types)
        lines += [
            f"__attribute__((no_sanitize_thread)) void {name}_entry(void **values) {{ {name}({values}); }}",
            f"long {name}_numbers[] = {{{threads}, {len(types)}, {sizes}}};",
            f'static_assert({sizes.replace("0,", "8,").replace(",", " +")} <= {_MOST_PARAMETER_BYTES}, "parameters");',
        ]
    return _build(_KERNEL_COMMAND, "\n".join([*lines, "}"]))


class Kernel:
    def __init__(self, library, name, gpu):
        self.gpu = gpu
        self.loaded = True
        self._name = name
        self._entry = ctypes.cast(library[f"{name}_entry"], ctypes.c_void_p)
        self._shared = ctypes.addressof(ctypes.c_void_p.in_dll(library, "emulated_shared"))
        self.most_threads, count = (ctypes.c_long * 2).in_dll(library, f"{name}_numbers")
        self._sizes = (ctypes.c_long * (2 + count)).in_dll(library, f"{name}_numbers")[2:]

    def work(self, blocks, threads, parameters):
        """For `Stream.submit`. The arguments are copied now, as the driver does."""
        given = (ctypes.c_void_p * len(self._sizes)).from_address(parameters)
        values = [ctypes.string_at(at, size or 8) for at, size in zip(given, self._sizes, strict=True)]
        pointers = [
            int.from_bytes(value, "little") for value, size in zip(values, self._sizes, strict=True) if not size
        ]

        def check():
            chunks = [machine.device_memory(self.gpu, pointer, 1) for pointer in pointers]
            ends = [end for chunk in chunks for end in (chunk.address, chunk.address + chunk.lent)]
            return lambda: self._run(blocks, threads, values, ends)

        return check

    def _run(self, blocks, threads, values, ends):
        if not self.loaded:
            self.gpu.fault = self.gpu.fault or f"{self._name} was unloaded before it ran"
        arguments, ranges = (ctypes.c_char_p * len(values))(*values), (ctypes.c_uint64 * len(ends))(*ends)
        if fault := launcher()(self._entry, arguments, blocks, threads, ranges, len(ends) // 2, self._shared):
            self.gpu.fault = self.gpu.fault or f"{fault.decode()} in {self._name}"
