from .._emulator import kernels, machine
from .._emulator.arguments import typed


class Function:
    def __init__(self, kernel):
        self._handle = machine.register(kernel)

    def __del__(self, handles=machine.handles):
        handles.pop(self._handle).loaded = False  # a real module is unloaded with its last function

    @property
    def ptr(self):
        return self._handle


class Module:
    @typed
    def load(self, cubin: bytes):
        architecture, _, binary = cubin.partition(b"\n")
        kind, _, number = architecture.decode().partition("_")
        capability = machine.settings.capability
        fits = int(number) == capability if kind == "sm" else int(number) <= capability
        machine.require(fits, 1, f"code for {architecture} does not run here", machine.CUDADriverError)
        kernels.launcher()  # which defines what the kernels call
        self._gpu, self._library = machine.current_gpu(), kernels.load(binary)

    def get_function(self, name):
        return Function(kernels.Kernel(self._library, name, self._gpu))
