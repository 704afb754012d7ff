"""The globals and the attributes that a function names, read from its bytecode."""

import dis
import functools
import sys
import types
from typing import NamedTuple


class Names(NamedTuple):
    """`reads` are those of the attributes that the code does not just call or assign."""

    variables: frozenset[str]
    attributes: frozenset[str]
    reads: frozenset[str]


@functools.lru_cache(maxsize=1024)
def names_in(code: types.CodeType) -> Names:
    variables, attributes, reads = set(), set(), set()
    for step in dis.get_instructions(code):
        if step.opname.endswith(("_GLOBAL", "_GLOBALS", "_NAME")):
            variables.add(step.argval)
        elif step.opcode in dis.hasname:
            attributes.add(step.argval)
            # From Python 3.12 on, the lowest bit of LOAD_ATTR says what LOAD_METHOD said before.
            is_call = sys.version_info >= (3, 12) and (step.arg or 0) & 1
            if step.opname == "LOAD_ATTR" and not is_call:
                reads.add(step.argval)
    if variables & {"getattr", "hasattr"}:
        reads |= {constant for constant in code.co_consts if isinstance(constant, str)}
    inner = [names_in(constant) for constant in code.co_consts if isinstance(constant, types.CodeType)]
    own = (variables, attributes | reads, reads)
    return Names(*[frozenset().union(*sets) for sets in zip(own, *inner, strict=True)])
