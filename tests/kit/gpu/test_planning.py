import numpy as np

from samegrad.kit.codegen.grid import GridTarget
from samegrad.kit.codegen.grid_syntax import CUDA_SYNTAX
from samegrad.kit.gpu.planning import has_check, plan
from tests.kit.programs import Builder, literal, strided

TARGET = GridTarget(CUDA_SYNTAX, 256, 1024, 48 << 10, 4096)


def stages(builder):
    planned = plan(builder.program, TARGET, None, general=False)
    return [([step.kernel.name.rpartition("_")[0] for step in stage], has_check(stage)) for stage in planned.stages]


def test_the_host_waits_only_for_what_leads_to_a_check():
    builder = Builder()
    x, index = builder.argument(np.ones(6, "float32")), builder.argument([0, 1])
    unrelated = builder.call("sum", builder.call("exp", x), parameters=((0,),))
    checked = builder.call("check_index", builder.call("add", index, index), parameters=(6, True))
    builder.call("scatter", strided(unrelated, (2,), (0,)), checked, out=x)
    assert stages(builder) == [(["add", "check_index"], True), (["exp_sum", "merge_keys", "scatter_u32"], False)]


def test_an_earlier_write_stays_before_a_check_and_so_does_what_reads_the_old_value():
    builder = Builder()
    x, index = builder.argument(np.ones(6, "float32")), builder.argument([0, 1])
    builder.call("gather", x, index, out=builder.result((2,), "float32"))
    builder.call("copy", literal(2, x), out=x)
    builder.call("check_index", index, parameters=(6, True))
    assert stages(builder) == [(["gather_u32", "copy", "check_index"], True)]
