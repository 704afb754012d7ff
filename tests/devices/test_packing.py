"""A device with strides only in `copy` computes what any other does, and is never given what it cannot take."""

import dataclasses
import inspect
import itertools
from types import NotImplementedType

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad._devices.device import new_device
from samegrad._devices.hook_arguments import first_output
from samegrad._devices.validation import HOOKS
from samegrad.contract import Role, hookimpl
from tests.devices.smallest import DEVICE, Opaque, Smallest, UndeclaredError, kernel, make_device

WINDOWS = {
    "offset": lambda x: x[1:],
    "transposed": lambda x: sg.permute_dims(x, (2, 0, 1)) if isinstance(x, sg.Tensor) else x.transpose(2, 0, 1),
    "reversed": lambda x: x[::-1, :, ::-2],
    "gaps": lambda x: x[::2, 1:4, 2:],
    "one row": lambda x: x[2:3, ::2],
}


def values(*shape, seed=0):
    return np.random.default_rng(seed).integers(-50, 50, shape).astype(np.float32)


def extended(**hooks):
    return make_device(type("Extended", (Smallest,), hooks)(), "extended")


class Counting(Smallest):
    """Counts the elements that it allocates, and has no room for the allocation of the number `refused`."""

    elements = allocations = 0
    refused = None

    @hookimpl
    def allocate(self, device, shape, dtype):
        self.allocations += 1
        if self.allocations == self.refused:
            raise MemoryError
        self.elements += int(np.prod(shape))
        return super().allocate(device, shape, dtype)

    scatter_add = kernel("scatter_add")  # the kit's would allocate by itself


def test_the_smallest_backend_refuses_what_it_did_not_declare():
    careless = new_device("careless", 0, dataclasses.replace(DEVICE.info, strided=True), DEVICE._hooks)
    with pytest.raises(UndeclaredError, match="exp was given strides"):
        sg.exp(sg.ones((2, 3), device=careless).T)
    with pytest.raises(UndeclaredError, match="float64"):
        DEVICE._hooks["allocate"](0, (1,), np.dtype(np.float64))


def test_other_devices_are_called_directly():
    assert sg.device("cpu")._kernels is sg.device("cpu")._hooks


def test_the_specification_follows_the_conventions_that_packing_reads():
    own_handling = {"devices", "allocate", "view", "borrow_host", "compile", "can_compile", "prepare_scatter"}
    own_handling |= {"dlpack_device", "to_dlpack", "from_dlpack", "address"}
    for name in HOOKS.keys() - own_handling:
        signature = inspect.signature(HOOKS[name], eval_str=True)
        assert signature.return_annotation in (None, NotImplementedType | None), f"{name} needs handling of its own"
        first = list(signature.parameters)[first_output(name)]
        assert first.startswith(("out", "grad_")) or name in ("to_host", "synchronize"), f"{name}: name its outputs"


@pytest.mark.parametrize("wrap", [lambda f: f, sg.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_reads_and_writes_through_views(window, wrap):
    def work(x, rows, columns):
        view = window(x)
        view *= view
        view -= 3
        picked = view[rows, columns] + view.sum(axis=(0, 1)) + view[rows][:, -1]
        view[rows, columns] = picked[:, ::-1]
        view[rows[:1]] = 7
        return picked @ view[-1].T

    expected, rows, columns = values(7, 6, 5) // 8, np.int32([0, -1, 0]), np.int32([1, 2, 1])
    x, *indices = (sg.asarray(each, device=DEVICE) for each in (expected, rows, columns))
    np.testing.assert_allclose(wrap(work)(x, *indices).numpy(), work(expected, rows, columns), rtol=1e-5)
    np.testing.assert_array_equal(x.numpy(), expected)


@pytest.mark.parametrize("request_", ["write", "add"])
@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_repeated_rows_of_a_view_add_up_in_the_gradient(window, request_):
    prior, rows = values(7, 6, 5), np.int32([0, -1, 0])
    x = sg.zeros(prior.shape, device=DEVICE)
    x.attach_grad(request_, buffer=sg.asarray(prior, device=DEVICE))
    with sg.record():
        y = window(x)[sg.asarray(rows, device=DEVICE)]
    head = values(*y.shape, seed=1)
    y.backward(sg.asarray(head, device=DEVICE))
    expected = prior * (request_ == "add")
    np.add.at(window(expected), rows, head)
    np.testing.assert_array_equal(x.grad.numpy(), expected)


def test_indexing_a_strided_table_costs_what_it_touches():
    plugin = Counting()
    with sg.default_device(make_device(plugin)):
        table, rows = sg.zeros((8, 100_000)), sg.asarray([5, 99_999, 5])
    table.attach_grad("add")
    plugin.elements = 0
    with sg.record():
        y = table.T[rows]
    y.backward()
    assert plugin.elements < 1000
    assert table.grad[:, 5].tolist() == [2] * 8


@pytest.mark.parametrize("wrap", [lambda f: f, sg.jit], ids=["eager", "jit"])
def test_a_pass_that_runs_out_of_memory_changes_no_gradient(wrap):
    plugin = Counting()
    device = make_device(plugin)

    def attempt(refused):
        with sg.default_device(device):
            leaves, rows = [sg.ones((4, 6)) for _ in range(3)], sg.asarray([1, 1])
            for x, buffer in zip(leaves, [sg.ones((4, 6)), sg.ones((6, 4)).T, sg.ones((4, 6))], strict=True):
                x.attach_grad("add", buffer=buffer)

        @wrap
        def backward():
            with sg.record():
                loss = leaves[0].sum() + (leaves[1] * 2).sum() + leaves[2].T[rows].sum()
            loss.backward()

        plugin.allocations, plugin.refused = 0, refused
        try:
            backward()
        except MemoryError:
            return [x.grad.numpy().max() for x in leaves]

    outcomes = list(itertools.takewhile(bool, map(attempt, itertools.count(1))))
    assert len(outcomes) > 3
    assert outcomes == [[1, 1, 1]] * len(outcomes)


def test_a_declined_call_leaves_out_alone_for_the_decomposition():
    device = extended(tanh=kernel("tanh", lambda x, out: NotImplemented))
    x = sg.asarray(values(3, 4) / 50, device=device)
    assert device._kernels["tanh"](x[::-1]._array.handle, x[::-1]._array.handle) is NotImplemented
    np.testing.assert_allclose(sg.tanh(x.T).numpy(), np.tanh(values(3, 4) / 50).T, rtol=1e-5)


def test_a_hook_with_several_outputs_is_packed_too():
    calls = []

    def watched(name):
        return kernel(name, lambda *arguments: calls.append(name) or sg.device("cpu")._hooks[name](*arguments))

    def gradient(device):
        x, weight = sg.asarray(values(4, 3), device=device), sg.asarray(values(8), device=device)
        return sg.grad(lambda x: (F.layer_norm(x.T, (4,), weight[::2], weight[1::2]).T ** 2).sum())(x).numpy()

    device = extended(layer_norm=watched("layer_norm"), layer_norm_backward=watched("layer_norm_backward"))
    np.testing.assert_allclose(gradient(device), gradient("cpu"), rtol=1e-5)
    assert calls == ["layer_norm", "layer_norm_backward"]


def test_a_program_for_compile_has_strides_only_in_copy():
    @hookimpl
    def compile(self, device, program):
        def run(passed):
            memory = dict(zip(program.passed, passed, strict=True))

            def array(view):
                if view.buffer not in memory:
                    memory[view.buffer] = self.allocate(device, (view.buffer.size,), view.buffer.dtype)
                    if view.buffer.role is Role.LITERAL:
                        self.from_host(np.array([view.buffer.value], view.buffer.dtype), memory[view.buffer])
                return self.view(memory[view.buffer], *view.layout)

            for call in program.calls:
                first, *rest = map(array, call.inputs)
                rest = [tuple(rest)] if call.kernel in ("gather", "scatter", "scatter_add") else rest
                getattr(self, call.kernel)(first, *rest, *call.parameters, array(call.out))
            runs.append(program)

        return run

    @sg.jit
    def work(x, rows):
        x.T[rows] += 2 * x[:, -1]
        return x.T.sum(axis=1)

    runs, device, expected = [], extended(compile=compile), values(3, 9)
    x = sg.asarray(expected, device=device)
    total = work(x, sg.asarray([4, -3], device=device))
    expected.T[[4, -3]] += 2 * expected[:, -1]
    assert (len(runs), total.tolist(), x.tolist()) == (1, expected.sum(0).tolist(), expected.tolist())
    with pytest.raises(IndexError, match="index 9 is out of range"):
        work(x, sg.asarray([4, 9], device=device))


def test_memory_is_shared_with_the_host_where_it_is_dense():
    cpu = sg.device("cpu")._hooks

    def from_dlpack(self, device, source):
        imported = cpu["from_dlpack"](device, source)
        return imported._replace(memory=Opaque(imported.memory, True))

    device = extended(
        borrow_host=hookimpl(lambda self, device, host: Opaque(host, True)),
        dlpack_device=hookimpl(lambda self, device: (1, 0)),
        to_dlpack=hookimpl(lambda self, x, stream, max_version: cpu["to_dlpack"](x._values, stream, max_version)),
        from_dlpack=hookimpl(from_dlpack),
        address=kernel("address", cpu["address"]),
    )
    for share in (sg.asarray, sg.from_dlpack):
        host = values(3, 4)
        x = share(host[::-1, 1:], device=device, copy=False)
        x += 1
        np.testing.assert_array_equal(host - values(3, 4), [[0, 1, 1, 1]] * 3)
    x = sg.zeros((3, 4), device=device)
    exported = np.from_dlpack(x[1:])
    x += 1
    assert exported.tolist() == [[1] * 4] * 2
    with pytest.raises(BufferError, match="only a dense tensor"):
        np.from_dlpack(x.T)
