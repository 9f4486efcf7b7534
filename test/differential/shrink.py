"""Makes a program smaller for as long as it shows the same kind of fault."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import replace

from differential.program import Program, module_of
from differential.trial import Fault, Outcome, isolated

# Whether any method of a module writes to an argument bears on how all are compiled.
WRITER = Program("a writer", "x.zero_()\nreturn 0", {"x": "f32[?]"}, [], {})


def edits(node: ast.AST) -> Iterator[tuple[str, object]]:
    """Smaller values for the node's fields, the boldest first."""
    for name, value in ast.iter_fields(node):
        if name in ("body", "orelse", "elts") and isinstance(value, list):
            step = len(value)
            while step := step // 2 if step > 1 else 0:
                for start in reversed(range(0, len(value), step)):
                    yield name, value[:start] + value[start + step :]
            for index, item in enumerate(value):
                if isinstance(item, ast.If | ast.For | ast.While):
                    for inner in (item.body, item.orelse):
                        yield name, value[:index] + inner + value[index + 1 :]
        elif isinstance(value, ast.expr) and name not in ("func", "target", "annotation"):
            yield from ((name, part) for part in operands(value))
        elif name == "args" and isinstance(value, list):
            for index, item in enumerate(value):
                yield from (
                    (name, [*value[:index], x, *value[index + 1 :]]) for x in operands(item)
                )


def operands(expression: ast.AST) -> list[ast.expr]:
    parts = list(ast.iter_child_nodes(expression))
    if isinstance(expression, ast.Call) and isinstance(expression.func, ast.Attribute):
        parts[0] = expression.func.value
    return [part for part in parts if isinstance(part, ast.expr) and ast.unparse(part) != "self"]


def smaller(program: Program) -> Iterator[Program]:
    if len(program.calls) > 1:
        yield replace(program, calls=program.calls[-1:])
    tree = ast.parse(program.body)
    # The results go first, which leaves most statements dead.
    results = tree.body[-1]
    for node in [*ast.walk(results), *ast.walk(tree)]:
        for name, value in edits(node):
            earlier = copy.copy(getattr(node, name))
            setattr(node, name, value)
            body = ast.unparse(tree)
            setattr(node, name, earlier)
            if "return" in body:
                yield replace(program, body=body)


def shown(fault: Fault, program: Program, company: list[Program]) -> Fault | None:
    try:
        module_of([program])
    except Exception:  # Tracing runs the program as Python.
        return None
    found = isolated([program, *company], [fault.setting])
    if isinstance(found, Outcome):
        return next((other for other in found.faults if other.kind == fault.kind), None)
    return Fault(*found, program, fault.setting) if found[0] == fault.kind else None


def shrink(fault: Fault, most_trials: int = 400) -> Fault:
    for company in ([], [WRITER]):
        if shown(fault, fault.program, company):
            break
    else:
        return fault
    tried: set[tuple[str, int]] = set()
    while True:
        for program in smaller(fault.program):
            if (key := (program.body, len(program.calls))) in tried or len(tried) >= most_trials:
                continue
            tried.add(key)
            if found := shown(fault, program, company):
                fault = found
                break
        else:
            return replace(fault, detail=fault.detail + ", beside a writer" * len(company))
