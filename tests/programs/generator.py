"""Write random programs as Python source that runs on samegrad and on the oracle alike, either of which is `xp`.

`step(a, p)` computes a little, records `forward`, and makes backward passes. The leaves are `a`, `b` and `c`, the
buffers `p` and `q`, and the gradient of the head `h1` is `g1`. The writer follows which variables share memory and what
is being recorded, so it knows which statements the manual allows. One that it forbids stands under `@refused`.
"""

import contextlib
import dataclasses
import itertools
from typing import NamedTuple

import numpy as np

from .expressions import SHAPES, Expressions, Memory, Term, Variable, spelt

DEEPEST = 3
LAYOUTS = ("dense", "dense", "dense", "transposed", "strided")
_RECORD = "record"


class Input(NamedTuple):
    shape: tuple[int, ...]
    layout: str
    request: str = "null"
    grad_layout: str = "dense"


class Program(NamedTuple):
    source: str
    inputs: dict[str, Input]
    features: set[str]

    def __str__(self):
        def described(name, x):
            grad = "" if x.request == "null" else f", {x.request} into a {x.grad_layout} gradient"
            return f"# {name}: {x.layout} {x.shape}{grad}"

        return "\n".join([*itertools.starmap(described, self.inputs.items()), self.source])


@dataclasses.dataclass(frozen=True, eq=False)
class Block:
    """What holds for a run of statements."""

    tape: object = None  # the recording that is on. Transforms inside of one share it.
    depth: int = 0  # of transforms
    sealed: int = 0  # no memory with a lower number may be written
    frozen: tuple[Memory, ...] = ()  # nor these, which the arguments of a derivative share
    custom: bool = False  # the function of a `custom_vjp` runs both with and without recording


def generate(seed, jit_share=1.0):
    """`jit_share` is the share of programs in which a transform may be `jit`."""
    return _Writer(seed, jit_share).program()


class _Writer(Expressions):
    def __init__(self, seed, jit_share):
        super().__init__(seed)
        self.wrappers = ("checkpoint", "jit", "jit") if self.chance(jit_share) else ("checkpoint",)
        self.numbers = itertools.count(1)
        self.lines, self.indent, self.block = [], "", Block()
        self.locals = set()
        self.inputs = {}
        self.calls_left = self.pick((0, 1, 1, 1, 2, 2, 3, 3, 4))

    def emit(self, line):
        self.lines.append(self.indent + line)

    @contextlib.contextmanager
    def under(self, header, block=None):
        self.emit(header)
        before = self.indent, self.block
        self.indent, self.block = self.indent + "    ", block or self.block
        yield
        self.indent, self.block = before

    @contextlib.contextmanager
    def function(self, name, parameters, block, closes=True):
        before = self.variables, self.locals
        self.variables = [*(self.variables if closes else ()), *parameters]
        self.locals = {x.name for x in parameters}
        with self.under(f"def {name}({', '.join(x.name for x in parameters)}):", block):
            yield
        self.variables, self.locals = before

    def fresh(self, shape, letter="v", **memory):
        number = next(self.numbers)
        return Variable(f"{letter}{number}", np.empty(shape), Memory(number, self.block, **memory))

    def bind(self, variables, text, pattern=None):
        names = [x.name for x in variables]
        self.emit(f"{pattern.format(*names) if pattern else ', '.join(names)} = {text}")
        self.variables += variables
        self.locals.update(names)

    def renamed(self, x, letter="v"):
        return x._replace(name=f"{letter}{next(self.numbers)}")

    def program(self):
        requests = self.shuffled([self.pick(("write", "add")), *(self.pick(("null", "write", "add")) for _ in "bc")])
        for name, request in zip("abcpq", [*requests, "null", "null"], strict=True):
            self.declare(name, request)
        leaves = [x for x in self.variables if x.memory.kind == "leaf"]
        with self.under("def step(a, p):"):
            self.locals = {"a", "p"}
            self.emit(f"q[...] = {self.fitted(self.pick(self.variables[:4]), self.variables[4].shape)}")
            self.statements(self.pick((0, 0, 1, 2)))
        opening, self.lines = self.lines, []
        arguments = [x for x in self.variables if x.name not in ("b", "c", "q")]
        self.variables = [x for x in self.variables if x.name in ("b", "c", "q")]
        with self.function("forward", arguments, Block(_RECORD)):
            self.variables = self.shuffled(self.variables)
            self.statements(2 + self.below(5))
            # Every pass has this head, so it reaches a leaf.
            last = self.variables[-1]
            factor = self.fitted(self.pick(leaves), last.shape)
            if self.chance(0.1):
                self.features.add("stop_gradient")
                factor = f"xp.stop_gradient({factor})"
            self.bind([self.fresh(last.shape)], f"{last.name} * {factor}")
            results = [self.variables[-1], *self.shuffled(self.variables[-5:-1])[: 1 + self.below(2)]]
            self.emit(f"return {', '.join(x.name for x in results)}")
        self.lines += ["", *opening]
        self.indent, self.block = "    ", Block()
        self.variables += arguments
        heads, names = [self.renamed(x, "h") for x in results], ", ".join(x.name for x in arguments)
        with self.under("with xp.record():"):
            self.bind(heads, f"forward({names})")
        self.passes(heads, leaves)
        self.emit(f"return seen, [{', '.join(x.name for x in heads)}, {names}]")
        return Program("\n".join(self.lines), self.inputs, self.features)

    def declare(self, name, request):
        layout = "dense" if name == "q" else self.pick(LAYOUTS)
        spec = self.inputs[name] = Input(self.pick(SHAPES), layout, request, self.pick(LAYOUTS))
        memory = Memory(0) if request == "null" else Memory(0, tape=_RECORD, kind="leaf")
        if name in "abc":
            self.features.add(f"request {request}")
            memory.kind = "fixed" if request == "null" else "leaf"
        if layout != "dense":
            self.features.add("strided input")
        self.variables.append(Variable(name, np.empty(spec.shape), memory, row_major=layout == "dense"))

    def passes(self, heads, leaves):
        def backward(retain):
            chosen = [heads[0], *[x for x in heads[1:] if self.chance(0.8)]]
            grads = [f"g{x.name[1:]}" if self.chance(0.85) else "None" for x in chosen]
            for name, x in zip(grads, chosen, strict=True):
                if name != "None":
                    self.inputs.setdefault(name, Input(x.shape, self.pick(LAYOUTS)))
            self.features.update(["several heads"] * (len(chosen) > 1))
            return f"xp.backward([{', '.join(x.name for x in chosen)}], [{', '.join(grads)}], retain_graph={retain})"

        look = f"look({', '.join(x.name for x in leaves)})"
        count, ending, first = self.pick((1, 1, 2)), self.below(40), heads[0].name
        heads[0].memory.kind = "fixed"
        self.emit("seen = []")
        for number in range(count):
            if self.chance(0.3):
                self.features.add("write before a pass")
                self.write()
            if number:
                self.features.add("repeated pass")
                name = self.pick(leaves).name
                self.emit(self.pick((f"{name}.zero_grad()", f"{name}.grad_req = 'add'", f"{name}.grad_req = 'write'")))
            self.emit(backward(retain=number + 1 < count or ending < 2))
            self.emit(f"seen += {look}")
        if ending < 4:
            self.emit((f"{first} *= 2", f"{first}.detach()[...] = 1", "", "")[ending])
            reason = ("while nothing was being recorded", "detach", "was freed", "no head reaches")[ending]
            self.refusal(reason, backward(retain=True) if ending < 3 else f"xp.backward([{first}.detach()], [None])")
            self.emit(f"seen += {look}")

    def statements(self, count):
        later = []  # calls of the functions that `vjp` has returned
        for left in range(count, 0, -1):
            kind = self.below(100)
            if self.calls_left and self.block.depth < DEEPEST and self.chance(self.urge(left)):
                self.transform(later)
            elif kind < 27:
                self.compute()
            elif kind < 57:
                self.take_view()
            elif kind < 93:
                self.write()
            elif kind < 98 and self.block.tape:
                self.features.add("pause")
                with self.under("with xp.pause():", dataclasses.replace(self.block, tape=None)):
                    self.statements(1 + self.below(2))
            else:
                self.forbidden()
        for call in later:
            call()

    def urge(self, left):
        return min(0.9, self.calls_left / left) if self.block.tape or self.block.depth else 0.25

    def compute(self):
        term = self.formula()
        self.bind([self.fresh(term.shape)], term.text)

    def take_view(self, x=None):
        x = x or self.variable(list(filter(self.is_writable, self.variables)) if self.chance(0.5) else None)
        view = self.view(x)
        if not np.may_share_memory(view.probe, x.probe):
            self.bind([self.fresh(view.shape)], view.name)
            return
        self.features.add("view" if x.probe.base is None else "view of a view")
        self.bind([self.renamed(view)], view.name)
        if self.chance(0.3):
            self.take_view(self.variables[-1])
        elif self.is_writable(view) and self.chance(0.6):
            self.write(self.variables[-1:])

    def is_writable(self, x):
        memory, block = x.memory, self.block
        if memory.kind == "fixed" or (memory.kind == "leaf" and block.tape) or memory in block.frozen:
            return False
        return memory.number >= block.sealed and not x.detached and x.probe.flags.writeable and x.probe.ndim

    def write(self, targets=None):
        targets = targets or list(filter(self.is_writable, self.variables))
        if not targets:
            self.compute()
            return
        x = self.variable(targets)
        key = self.key(x.shape, gathering=self.chance(0.5)) if self.chance(0.8) else ()
        shape = x.probe[key].shape
        relatives = [y for y in self.variables if y.memory is x.memory]
        y = self.variable(relatives if self.chance(0.3) else None)
        value = self.fitted(y, shape)
        # Off the record, an operator would end a tape.
        if (self.block.tape or x.memory.kind == "leaf" or x.memory.block is self.block) and self.chance(0.6):
            change = self.pick(("+= {}", "+= {}", "-= {}", "*= {}", "*= {}", "/= 2 + xp.cos({})")).format(value)
        else:
            change = "= 0.25" if self.chance(0.05) else f"= {value}" if self.block.tape else f"= 0.5 * {value}"
        whole = "" if x.name in self.locals and change[0] != "=" else "[...]"
        self.emit(f"{x.name}{spelt(key) or whole} {change}")
        self.note_write(x, key, y)

    def note_write(self, x, key, y):
        rows = [np.mod(item, length) for item, length in zip(key, x.shape, strict=False) if isinstance(item, list)]
        held = {
            "write": True,
            "write through a view": x.probe.base is not None,
            "write from the same memory": y.memory is x.memory,
            "write with repeated indices": rows and len(set(zip(*rows, strict=True))) < len(rows[0]),
            "write to a leaf": x.memory.kind == "leaf",
            "write under a transform": self.block.depth,
        }
        self.features.update(feature for feature, holds in held.items() if holds)

    def refusal(self, reason, statement):
        self.features.add("refusal")
        self.emit(f"@refused({reason!r})")
        with self.under("def _():"):
            self.emit(statement)

    def forbidden(self):
        tape = self.block.tape
        guarded = [x for x in self.variables if tape and x.memory.tape is tape and not x.detached]
        repeating = [
            x
            for x in self.variables
            if any(n > 1 and not step for n, step in zip(x.shape, x.probe.strides, strict=True))
        ]
        writable = [x for x in guarded if x.probe.flags.writeable and x.row_major]
        if repeating:
            self.refusal("broadcast", f"{self.pick(repeating).name}[...] = 1")
        elif writable and self.chance(0.7):
            x = self.pick(writable)
            self.refusal("is being recorded", f"{x.name}[...] {self.pick(('=', '+=', '*='))} 2")
        elif guarded:
            self.refusal("closes over", f"xp.custom_vjp(lambda: 2 * {self.pick(guarded).name})()")
        else:
            self.compute()

    def transform(self, later):
        self.calls_left -= 1
        kind = self.pick(("grad", "value_and_grad", "vjp", "jvp", "custom_vjp", *self.wrappers))
        self.features |= {kind, f"transforms {self.block.depth + 1} deep"}
        if not self.block.depth:
            self.features.add("transform inside record" if self.block.tape else "transform outside record")
        name = f"f{next(self.numbers)}"
        if kind in self.wrappers:
            self.wrapped_call(kind, name)
        elif kind == "custom_vjp":
            self.custom_call(name)
        else:
            self.derivative(kind, name, later)

    def arguments(self):
        chosen = [self.variable() for _ in range(self.pick((1, 1, 2)))]
        return [self.view(x) if x.shape and self.chance(0.2) else x for x in chosen]

    def parameter(self, x, tape=None):
        row_major = x.row_major and x.probe.flags.c_contiguous
        fresh = self.fresh(x.shape, "x", tape=tape, kind="fixed")
        if not x.probe.flags.writeable:
            fresh.probe.flags.writeable = False
        return fresh._replace(row_major=row_major)

    def body(self, parameters):
        """Write statements, and return a term that is not linear in the first parameter."""
        start, first = len(self.met), parameters[0].memory.number
        self.statements(self.below(3) + (self.calls_left > 0))
        last = self.variables[-1]
        term = Term(f"xp.sin({last.name}) * {self.fitted(self.pick(parameters), last.shape)}", last.shape)
        for memory in self.met[start:]:
            if memory.number < first and memory.tape and parameters[0].memory.tape:
                self.features.add("closure over a leaf" if memory.kind == "leaf" else "closure over an outer argument")
        return term

    def derivative(self, kind, name, later):
        outer, arguments = self.block, self.arguments()
        # A tensor that is written under a transform keeps its tape, which is of use only inside another recording.
        sealed = outer.sealed if outer.tape and not outer.custom else next(self.numbers)
        frozen = (*outer.frozen, *[x.memory for x in arguments])
        block = Block(outer.tape or object(), outer.depth + 1, sealed, frozen, outer.custom)
        argnums = self.pick((0, 1, (0, 1), (1, 0))) if len(arguments) > 1 else 0
        wanted = np.atleast_1d(argnums).tolist() if "grad" in kind else (0, 1)
        parameters = [self.parameter(x, block.tape if at in wanted else None) for at, x in enumerate(arguments)]
        with self.function(name, parameters, block):
            results = [self.body(parameters)]
            if "grad" in kind:
                results = [Term(f"xp.{self.pick(('sum', 'mean'))}({results[0].text})", ())]
            elif self.chance(0.25):
                results.append(self.formula())
            aux = [self.formula()] if self.chance(0.15) else []
            self.emit(f"return {', '.join([_tree([y.text for y in results]), *[y.text for y in aux]])}")
        if self.chance(0.15) and block.depth < DEEPEST and "transforms 3 deep" not in self.features:
            wrapper = self.pick(self.wrappers)
            self.features.add(wrapper)
            name = f"xp.{wrapper}({name})"
        given, option = ", ".join(x.name for x in arguments), ", has_aux=True" * len(aux)
        values, extras = [self.fresh(y.shape) for y in results], [self.fresh(y.shape) for y in aux]
        value, extra = _tree(["{}"] * len(values)), ", {}" * len(aux)
        if kind == "jvp":
            tangents = ", ".join(self.operand(x.shape, exact=True) for x in arguments)
            slopes = [self.fresh(y.shape) for y in results]
            self.bind(
                [*values, *slopes, *extras],
                f"xp.jvp({name}, [{given}], [{tangents}]{option})",
                f"{value}, {value}{extra}",
            )
        elif kind == "vjp":
            back = f"back{next(self.numbers)}"
            self.bind([*values, *extras], f"xp.vjp({name}, {given}{option})", f"{value}, {back}{extra}")

            def pull_back():
                cotangent = _tree([self.operand(y.shape, exact=True) for y in results])
                self.bind(
                    [self.fresh(x.shape) for x in arguments],
                    f"{back}({cotangent})",
                    "{}, " * (len(arguments) - 1) + "{},",
                )

            if self.chance(0.6):
                pull_back()
                later += [pull_back] * self.chance(0.2)
            else:
                later.append(pull_back)
        else:
            slopes = [self.fresh(arguments[at].shape) for at in wanted]
            call, slope = f"xp.{kind}({name}, {argnums}{option})({given})", _tree(["{}"] * len(slopes))
            if kind == "grad":
                self.bind([*slopes, *extras], call, slope + extra)
            else:
                self.bind([*values, *extras, *slopes], call, f"{_tree(['{}'] * (1 + len(aux)))}, {slope}")

    def wrapped_call(self, kind, name):
        """Its function may write to its arguments and to what it closes over, and may return views of them."""
        arguments = [self.variable() for _ in range(self.pick((1, 1, 2)))]
        parameters = [self.renamed(x, "x") for x in arguments]
        self.emit(f"@xp.{kind}")
        with self.function(name, parameters, dataclasses.replace(self.block, depth=self.block.depth + 1)):
            self.statements(1 + self.below(3))
            others = [self.variable()] if self.chance(0.4) else []
            term = self.formula(self.variables[-1])
            self.emit(f"return {', '.join([*[x.name for x in others], term.text])}")
        results = [*map(self.renamed, others), self.fresh(term.shape)]
        call = f"{name}({', '.join(x.name for x in arguments)})"
        if self.chance(0.25):
            self.features.add("repeated call")
            with self.under("for _ in range(2):"):
                self.bind(results, call)
                self.write()
        else:
            self.bind(results, call)

    def custom_call(self, name):
        """Its rule is not the true derivative, so a pass that goes round it is seen."""
        arguments = self.arguments()
        block = Block(object(), self.block.depth + 1, custom=True)
        parameters = [self.parameter(x) for x in arguments]
        with self.function(name, parameters, block, closes=False):
            term = self.body(parameters)
            self.emit(f"return {term.text}")
        self.emit(f"{name}c = xp.custom_vjp({name})")
        names = ", ".join(x.name for x in parameters)
        with self.function(f"{name}_fwd", parameters, block, closes=False):
            self.bind([self.fresh(term.shape)], f"{name}c({names})")
            result = self.variables[-1].name
            self.compute()
            residuals = self.variables
            saved = ", ".join(x.name for x in residuals)
            self.emit(f"return {result}, ({saved})")
        with self.under(f"def {name}_bwd(saved, g):"):
            self.emit(f"{saved} = saved")
            self.emit(f"g *= xp.cos({self.fitted(self.pick(residuals), term.shape)})")
            if self.chance(0.25):
                self.emit(f"return xp.vjp({name}, {names})[1](g)")
            else:
                g = Term("g", term.shape)
                parts = [
                    f"{self.fitted(g, x.shape, exact=True)} * {self.fitted(self.pick(residuals), x.shape)}"
                    if self.chance(0.9)
                    else "None"
                    for x in parameters
                ]
                self.emit(f"return [{', '.join(parts)}]")
        self.emit(f"{name}c.defvjp({name}_fwd, {name}_bwd)")
        self.bind([self.fresh(term.shape)], f"{name}c({', '.join(x.name for x in arguments)})")


def _tree(texts):
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
