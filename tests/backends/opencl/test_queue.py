import threading

from samegrad_opencl.driver import cl
from tests.kit.gpu.machine import recurrence


def test_the_host_does_not_run_far_ahead(any_machine):
    builder, device, calls = recurrence(10), any_machine.device, []
    compiled = any_machine.backend.compile(0, builder.program)
    arrays = [any_machine.upload(values) for values in builder.arrays()]
    gate = cl.UserEvent(device.context)
    cl.enqueue_barrier(device.queue, wait_for=[gate])
    thread = threading.Thread(target=lambda: [calls.append(compiled(arrays)) for _ in range(500)])
    try:
        thread.start()
        thread.join(0.5)
        queued = len(calls)
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
        thread.join()
    assert queued <= 52
    assert len(calls) == 500
