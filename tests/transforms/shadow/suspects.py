"""Devices with one fault each, for shadow mode to find."""

import numpy as np

import samegrad as sg
from samegrad._devices.device import new_device
from samegrad._devices.hook_arguments import hook_arguments
from samegrad._devices.validation import resolve_hooks
from samegrad.contract import DeviceInfo
from samegrad.contract.dtypes import BASIC_DTYPES
from samegrad_cpu.backend import CpuBackend

SOUND = {name: hook for name, hook in resolve_hooks(CpuBackend()).items() if name != "compile"}


def suspect(compiles=None, dtypes=BASIC_DTYPES, **hooks):
    """A NumPy device with some hooks replaced. If it `compiles`, its programs run with those kernels replaced too."""
    table = SOUND | hooks
    if compiles is not None:
        table["compile"] = lambda device, program: _interpreter(program, table | compiles)
    return new_device("suspect", 0, DeviceInfo(description="under suspicion", dtypes=frozenset(dtypes)), table)


def scaled(kernel, factor, output=-1):
    """That kernel, with one output off by a factor."""

    def faulty(*arguments):
        SOUND[kernel](*arguments)
        arguments[output][...] *= factor

    return faulty


def _interpreter(program, kernels):
    def run(passed):
        memory = dict(zip(program.passed, passed, strict=True))

        def array(view):
            buffer, layout = view
            flat = memory.setdefault(buffer, np.full(buffer.size, buffer.value or 0, buffer.dtype))
            return SOUND["view"](flat, *layout)

        for call in program.calls:
            inputs = list(map(array, call.inputs))
            kernels[call.kernel](*hook_arguments(call.kernel, inputs, call.parameters, [array(call.out)]))

    return run


def normal(*shape, seed=0, request=None):
    x = sg.asarray(np.random.default_rng(seed).normal(size=shape).astype(np.float32))
    if request:
        x.attach_grad(request)
    return x
