from . import driver, nvrtc, runtime
from ._memory import MemoryPointer, MemoryPool, UnownedMemory
from ._modules import Function, Module
from ._streams import Graph, Stream

__all__ = [
    "Function",
    "Graph",
    "MemoryPointer",
    "MemoryPool",
    "Module",
    "Stream",
    "UnownedMemory",
    "driver",
    "nvrtc",
    "runtime",
]
