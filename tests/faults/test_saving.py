"""A process is killed or its disk fills at any byte of a save, and the old file stays whole."""

import os

import pytest

from tests.backends.cpu.running import output_of, start_python
from tests.environment import by_length

# Past its limit on the size of a file, a process gets a signal, and an error from `write`.
CODE = """
import os, random, resource, signal, samegrad as sg, samegrad.mxnet as mx
os.chdir(os.environ["FOLDER"])
net = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=2, name="layer")

def checkpoint(value):
    mx.model.save_checkpoint("net", 1, net, {"w": mx.nd.full(9000, value)}, {})

def read_checkpoint():
    symbol, arguments, _ = mx.model.load_checkpoint("net", 1)
    assert symbol.tojson() == net.tojson()
    return arguments["w"].asnumpy()

formats = [
    ("state", lambda value: sg.save("state", sg.full(9000, value)), lambda: sg.load("state").numpy()),
    ("list", lambda value: mx.nd.save("list", [mx.nd.full(9000, value)]), lambda: mx.nd.load("list")[0].asnumpy()),
    ("net-0001.params", checkpoint, read_checkpoint),
    ("net-symbol.json", lambda value: net.save("net-symbol.json"), read_checkpoint),
]
rng, count = random.Random(0), 0
for name, save, read in formats:
    save(1.0)
    size = os.path.getsize(name)
    for limit in (0, size - 1, *rng.sample(range(size), int(os.environ["LIMITS"]))):
        for killed in (False, True):
            files = set(os.listdir())
            if not (child := os.fork()):
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
                if killed:
                    signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
                try:
                    save(2.0)
                except OSError as error:
                    os._exit(7 if name in str(error) else 1)
                os._exit(0)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == (-9 if killed else 7), (name, limit)
            assert set(read()) == {1}
            assert killed or set(os.listdir()) == files
            count += 1
print(count)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork, or limit the size of a file")
def test_every_format_at_any_byte(tmp_path, record_property):
    limits = by_length(1, 48, 298)
    process = start_python(CODE, FOLDER=str(tmp_path), LIMITS=str(limits), OPENBLAS_NUM_THREADS="1")
    assert output_of(process) == str(8 * (2 + limits))
    record_property("saves killed, and as many that filled the disk", 4 * (2 + limits))
