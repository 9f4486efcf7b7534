"""Draws programs that exercise the language: control flow, aliasing, containers and state.

Each piece is run in Python as it is drawn, on the first call's arguments, and is drawn again if it
raises. So sizes and dtypes fit with no rules for them here. The other calls may still raise.
"""

import contextlib
import copy
import re
import textwrap
from collections.abc import Callable
from dataclasses import replace
from random import Random
from types import SimpleNamespace
from typing import Any

from torch import Tensor

from differential.grammar import FAMILIES, HAZARD, LITERALS, TYPES, forms, listed
from differential.program import SCOPE, Program, traced
from differential.samples import laid_out, whole_numbers

HOLE = re.compile(r"\$(\{.*?\}|\w)")
MISFITS = (
    RuntimeError,
    IndexError,
    KeyError,
    ValueError,
    TypeError,
    ArithmeticError,
    AssertionError,
)
# The first call's sizes, which agree with no slice or literal by chance.
ROWS, COLUMNS = 7, 11
CALLS = 10
# Of the programs that have a family.
SHARES = {"core": 1, "writes": 0.9, "views": 0.7, "sizes": 0, "autocast": 0.1}


class NoFit(RuntimeError):
    """Nothing of the wanted type could be drawn here."""


class Writer:
    largest = 1500  # The most elements of a tensor, in the first call.

    def __init__(self, random: Random, families: list[str], values: dict[str, Any]) -> None:
        self.random = random
        self.forms = {kind: forms(families, kind) for kind in [*TYPES, "S"]}
        self.values = {**SCOPE, **values}
        self.kinds: dict[str, str] = {}  # Of the variables and attributes in scope.
        self.fixed: set[str] = set()  # Those that may not be assigned.
        self.count = 0
        self.statements_left = random.randint(5, 14)
        self.branching = random.choice([0.0, 0.15, 0.3, 0.3])
        self.hazards = random.choice([0.0, 0.4, 0.7]) if "writes" in families else 0.0
        self.autocasts = 0.15 if "autocast" in families else 0.0
        self.takes_gradients = False
        self.favourite = "I" if "sizes" in families else "T"

    def attempt(self, draw: Callable[[], str], times: int) -> str:
        for _ in range(times):
            try:
                return draw()
            except MISFITS:
                continue
        raise NoFit

    def variable(self, kind: str) -> str:
        names = [name for name, its in self.kinds.items() if its == kind]
        if not names:
            raise NoFit
        return self.random.choice(names[-3:] if self.random.random() < 0.5 else names)

    def fill(self, form: str, depth: int) -> str:
        filled: list[str] = []

        def replacement(hole: re.Match[str]) -> str:
            key = hole[1]
            if key.isdigit():
                text = filled[int(key) - 1]
            elif key in TYPES:
                text = self.expression(key, depth - 1)
            elif key.upper() in TYPES:
                text = self.variable(key.upper())
            else:
                text = self.fill(self.random.choice(LITERALS.get(key, key[1:-1]).split("|")), 1)
            filled.append(text)
            return text

        return HOLE.sub(replacement, form)

    def checked(self, kind: str, text: str) -> str:
        value = eval(text, self.values)
        if isinstance(value, Tensor) and (value.dim() > 4 or value.numel() > self.largest):
            raise NoFit
        if kind == "I" and abs(value) > 200:
            raise NoFit
        is_operation = kind == "T" and " " in text and not re.fullmatch(r"\(.*\)", text)
        return f"({text})" if is_operation or text.startswith("(") else text

    def expression(self, kind: str, depth: int) -> str:
        if kind in self.kinds.values() and (depth <= 0 or self.random.random() < 0.45):
            return self.variable(kind)
        if depth < -1:
            raise NoFit
        return self.compound(kind, depth)

    def compound(self, kind: str, depth: int) -> str:
        def draw() -> str:
            form = self.random.choice(self.forms[kind])
            return self.attempt(lambda: self.checked(kind, self.fill(form, depth)), 4)

        return self.attempt(draw, 3)

    def run(self, text: str) -> str:
        exec(text, self.values)
        return text

    def new_name(self, kind: str) -> str:
        self.count += 1
        return f"{kind.lower()}{self.count}"

    def definition(self) -> str:
        kinds = [kind for kind in TYPES if self.forms[kind]]
        kind = self.favourite if self.random.random() < 0.65 else self.random.choice(kinds)
        name = self.new_name(kind)
        annotation = f": {TYPES[kind]}" if kind == "O" else ""
        text = self.run(f"{name}{annotation} = {self.compound(kind, 2)}")
        self.kinds[name] = kind
        return text

    def assignment(self) -> str:
        name = self.variable(self.random.choice(list(self.kinds.values())))
        kind = self.kinds[name]
        if name in self.fixed or not self.forms[kind]:
            raise NoFit
        keeps_sizes = kind == "T" and self.random.random() < 0.7

        def draw() -> str:
            text = self.expression(kind, 2)
            if keeps_sizes and eval(f"{name}.size() != {text}.size()", self.values):
                raise NoFit
            return self.run(f"{name} = {text}")

        if kind == "T" and self.random.random() < 0.35:
            form = "${@ + $T|@ * $n|torch.cat([@, $T[:1]])|torch.cat([@, $T[..., :1]], -1)}"
            return self.run(f"{name} = {self.fill(form.replace('@', name), 2)}")
        return self.attempt(draw, 4)

    def effect(self) -> str:
        form = self.random.choice(self.forms["S"])

        def draw() -> str:
            text = self.fill(form, 2)
            if self.fixed & set(re.split(r" \S?= ", text)[0].split(", ")):
                raise NoFit
            return self.run(text)

        return self.attempt(draw, 4)

    def hazard(self) -> str:
        lines: list[str] = []

        def step(kind: str, tensor: str) -> str:
            name = self.new_name("T")

            def draw() -> str:
                form = self.random.choice(listed(HAZARD[kind]))
                form = f"%% = {form}" if kind in ("read", "product") else form
                return self.run(self.fill(form.replace("#", tensor).replace("%%", name), 1))

            lines.append(self.attempt(draw, 6))
            return name

        names = [step("source", "")]
        for _ in range(self.random.choice([0, 1, 1, 1, 2, 2, 3])):
            names.append(step("alias", self.random.choice([names[0], names[-1], names[-1]])))
        read, written = self.random.sample([names[0], names[-1]], 2)
        repeats, start, total = self.random.random() < 0.35, len(lines), self.new_name("T")
        early = step("product" if repeats and self.random.random() < 0.6 else "read", read)
        step("write", written)
        if repeats:
            first = f"{total} = torch.zeros_like({lines[start].partition(' = ')[2]})"
            body = "\n".join([*lines[start:], f"{total} = {total} + {early}"])
            lines[start:] = [first, "for _ in range(count):", textwrap.indent(body, "    ")]
            self.run("\n".join(lines[start:]))
        else:
            lines.append(self.run(f"{total} = {early} * 3"))
        late = step("read", read)
        self.kinds |= dict.fromkeys([self.random.choice(names), late, total], "T")
        self.statements_left -= 3
        return "\n".join(lines)

    def block(self, depth: int, in_loop: bool, bound: dict[str, str]) -> str:
        """Whatever it defines or assigns is forgotten, as the block may not run."""
        outer = self.kinds, self.values
        self.kinds, self.values = {**self.kinds}, {**self.values}
        try:
            for name, value in bound.items():
                self.run(f"{name} = {value}")
                self.kinds[name] = name[0].upper()
                self.fixed.add(name)
            lines = [self.statement(depth + 1, in_loop) for _ in range(self.random.randint(1, 3))]
            # What the block has defined should matter after it.
            local = [name for name in self.kinds if name not in outer[0] and name[0] == "t"]
            self.kinds = outer[0]
            for last in local[-2:]:
                name = self.variable("T")
                form = self.random.choice(
                    ["{1}", "{0} + {1}", "{0} + {1}.sum()", "{0} - {1}.sum()"]
                )
                with contextlib.suppress(*MISFITS):
                    if name not in self.fixed:
                        lines.append(self.run(f"{name} = {form.format(name, last)}"))
            return textwrap.indent("\n".join(lines), "    ")
        finally:
            self.kinds, self.values = outer

    def branch(self, depth: int, in_loop: bool) -> str:
        text = f"if {self.expression('B', 2)}:\n{self.block(depth, in_loop, {})}"
        if self.random.random() < 0.5:
            text += f"\nelse:\n{self.block(depth, in_loop, {})}"
        if not in_loop:
            self.run(text)
        return text

    def loop(self, depth: int) -> str:
        index, item = self.new_name("I"), self.new_name("T")
        bound, style = {index: "0"}, self.random.random()
        if style < 0.6:
            counts = "${count|count|2|3|5|$I % 4|min($t.size($d), 4)|1, count|count, 0, -2}"
            header = f"for {index} in range({self.fill(counts, 1)}):"
        elif style < 0.8:
            items = self.fill("${$L|$T}[:3]", 1)
            header = f"for {index}, {item} in enumerate({items}):"
            bound[item] = f"{items}[0]"
        else:
            header = f"{index} = 0\nwhile {index} < 3 and {self.fill('$B', 2)}:\n    {index} += 1"
        text = f"{header}\n{self.block(depth, True, bound)}"
        # A loop that adds dimensions is refused, and one that multiplies sizes takes too long.
        trial = {**self.values}
        ranks = []
        for _ in range(2):
            exec(text, trial)
            tensors = [eval(name, trial) for name, kind in self.kinds.items() if kind == "T"]
            ranks.append([tensor.dim() for tensor in tensors])
        if ranks[0] != ranks[1] or any(tensor.numel() > 2 * self.largest for tensor in tensors):
            raise NoFit
        self.values = trial
        return text

    def statement(self, depth: int, in_loop: bool) -> str:
        def draw() -> str:
            if in_loop and self.random.random() < 0.1:
                return self.fill("if $B:\n    ${break|continue}", 2)
            if depth < 3 and self.statements_left > 0 and self.random.random() < self.branching:
                return (
                    self.loop(depth) if self.random.random() < 0.5 else self.branch(depth, in_loop)
                )
            if self.random.random() < self.autocasts:
                inside = self.block(depth, False, {})
                return self.run(f"with torch.autocast('cpu', dtype=torch.bfloat16):\n{inside}")
            if self.random.random() < self.hazards:
                return self.hazard()
            choices = [self.definition, self.assignment, self.effect]
            weights = [2 if depth else 5, 2 if depth else 1, 3 if self.forms["S"] else 0]
            return self.random.choices(choices, weights)[0]()

        self.statements_left -= 1
        try:
            return self.attempt(draw, 8)
        except NoFit:
            return "pass"

    def gradients(self) -> str:
        """Of some tensors' squares, with respect to the leaves and a tensor between."""
        terms = [f"({self.variable('T')} ** 2).sum()" for _ in range(self.random.randint(1, 3))]
        inputs = ["x0", "y0", *self.random.choice([[], [self.variable("T")]])]
        loss = f"[{' + '.join(terms)}], [{', '.join(inputs)}]"
        return self.run(f"slopes = torch.autograd.grad({loss}, allow_unused=True)")

    def body(self) -> str:
        lines: list[str] = []
        for name in "xy" * self.takes_gradients:
            lines.append(self.run(f"{name}0 = {name}.detach().requires_grad_()"))
            lines.append(self.run(f"{name} = {name}0{self.random.choice(['', ' * 2'])}"))
        while self.statements_left > 0:
            lines.append(self.statement(0, False))
        if self.takes_gradients:
            with contextlib.suppress(NoFit):
                return "\n".join([*lines, self.attempt(self.gradients, 6), "return slopes"])
        text = "\n".join(lines)
        # A tensor that is returned is not fused, so most of those that have a use are left out.
        results = [
            f"{name}.held" if kind == "H" else name
            for name, kind in self.kinds.items()
            if (uses := len(re.findall(rf"\b{name}\b", text)))
            and (uses == 1 or re.search(rf"  {name} =", text) or self.random.random() < 0.3)
        ]
        return f"{text}\nreturn ({''.join(f'{name}, ' for name in results or ['count'])})"


def traced_if_possible(program: Program) -> Program:
    """A size is a tensor while it is traced, and not all that an int does works on one."""
    trace = replace(program, example=program.calls[0])
    try:
        traced(trace).save_to_buffer()
    except MISFITS:
        return program
    return trace


def draw_calls(random: Random, dtypes: list[str]) -> tuple[dict[str, str], list[dict[str, Any]]]:
    shapes = ["N,M", "N,M", "N,M", "M", "N,1", "M,N", "M,M", "", "2,N,M"]
    tensors = {name: (random.choice(dtypes), random.choice(shapes)) for name in "xyz"}
    tensors["x"] = tensors["items"] = tensors["maybe"] = (tensors["x"][0], "N,M")
    # A size is named, unrelated to the others, or a number.
    spelling = {"N": random.choice(["N", "N", "?", str(ROWS)])}
    spelling["M"] = random.choice(["M", "?", str(COLUMNS), str(COLUMNS)])
    types = {
        name: f"{dtype}[{','.join(spelling.get(size, size) for size in shape.split(','))}]"
        for name, (dtype, shape) in tensors.items()
    }
    types |= {"items": f"List[{types['x']}]", "maybe": f"Optional[{types['x']}]", "idx": "i64[?]"}
    types |= {"count": "int", "shift": "int", "scale": "float", "flag": "bool", "other": "bool"}

    def draw_call(is_first: bool) -> dict[str, Any]:
        sizes = {"N": ROWS, "M": COLUMNS, "1": 1, "2": 2}
        for name in "NM":
            if not is_first and not spelling[name].isdigit() and random.random() < 0.7:
                sizes[name] = random.choice([0, 1, 1, 2, 3, 4, 8, 17, 35])
        wild = not is_first and random.random() < 0.25

        def tensor(name: str) -> Tensor:
            dtype, shape = tensors[name]
            listed = [
                1 if spelling.get(s) == "?" and not is_first and random.random() < 0.1 else sizes[s]
                for s in filter(None, shape.split(","))
            ]
            return laid_out(random, whole_numbers(random, listed, dtype, wild))

        call: dict[str, Any] = {name: tensor(name) for name in "xyz"}
        for name in "yz":
            if tensors[name] == tensors["x"] and random.random() < 0.25:
                call[name] = random.choice([call["x"], call["x"][:]])
        length = 2 if is_first else random.choice([0, 1, 2, 3, 3])
        call["items"] = [
            random.choice([call["x"], tensor("x"), tensor("x")]) for _ in range(length)
        ]
        call["maybe"] = random.choice([None, tensor("x")])
        call["idx"] = whole_numbers(random, [random.choice([1, 2, 3])], "i64").abs() % 2
        call["count"] = 2 if is_first else random.randint(0, 4)
        call["shift"] = 1 if is_first else random.randint(-3, 5)
        call["scale"] = random.choice([0.5, 2.0, -1.0, 0.0])
        return call | {"flag": random.random() < 0.5, "other": random.random() < 0.5}

    return types, [draw_call(number == 0) for number in range(CALLS)]


def draw_program(seed: int) -> Program:
    random = Random(seed)
    # A batch of programs that write to no tensor is compiled on that knowledge.
    left_out = ["writes", "scatters"] if seed % 4 == 3 else []
    families = [
        name
        for name in FAMILIES
        if name not in left_out and random.random() < SHARES.get(name, 0.4)
    ]
    if seed % 8 == 3:
        families = ["core", "numbers", "sizes"]
    is_traced, takes_gradients = seed % 16 in (2, 6, 7), seed % 16 in (5, 13)
    if is_traced or takes_gradients:
        families = [name for name in families if name != "autocast"]
    dtypes = ["f32"]
    if not takes_gradients and random.random() < (
        0.8 if is_traced or "dtypes" in families else 0.2
    ):
        dtypes += ["f32", "f64", "i64", "i64", "i32", "bool", "f16", "bf16", "u8", "i8"]
    types, calls = draw_calls(random, dtypes)
    if "sizes" in families:
        for call in calls[-3:]:
            call["shift"] = random.choice([2**31, 2**62, 2**63 - 1]) * random.choice([1, -1])
    attributes = {
        "weight": laid_out(random, whole_numbers(random, [COLUMNS, COLUMNS], "f32")),
        "bias": whole_numbers(random, [COLUMNS], "f32"),
        "cache": whole_numbers(random, random.choice([[COLUMNS], [ROWS, COLUMNS], [0]]), "f32"),
        "steps": 1,
        "history": [whole_numbers(random, [COLUMNS], "f32") for _ in range(random.randrange(3))],
        "last": None,
    }
    values = copy.deepcopy({**calls[0], "self": SimpleNamespace(**attributes)})
    writer = Writer(random, families, values)
    kinds = {"count": "I", "shift": "I", "scale": "R", "flag": "B", "other": "B"}
    has_state = not is_traced and not takes_gradients
    if has_state and random.random() < 0.5:
        kinds |= {"self.cache": "T", "self.steps": "I", "self.history": "L", "self.last": "O"}
    if has_state and random.random() < 0.3:
        kinds |= {"self.bias": "T"}
    kinds |= {"items": "L"} if "lists" in families else {}
    writer.kinds = kinds | {"maybe": "O", "z": "T", "y": "T", "x": "T"}
    if is_traced:  # A write to these would change a constant of the trace.
        writer.kinds = {k: v for k, v in writer.kinds.items() if k not in ("items", "maybe")}
    writer.hazards *= not takes_gradients  # Most of them would be refused.
    writer.fixed, writer.takes_gradients = {"count", "self.bias"}, takes_gradients
    program = Program(f"program {seed}", writer.body(), types, calls, attributes)
    return traced_if_possible(program) if is_traced else program
