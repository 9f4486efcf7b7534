"""Compiles every operator on numbers, strings, lists and dictionaries that a script can reach.

docs/reference/builtins.md states the rule and the outcome, and these tests keep it true.
"""

import re

import pytest
import torch

import quench
from commands import ROOT
from expressions import scripted, selecting
from harness import reloaded

PAGE = ROOT / "docs" / "reference" / "builtins.md"
PARAMETERS = "i: int, x: float, b: bool, s: str, t: Tensor"
EXAMPLE = (0, 1, 1.0, True, "a", torch.ones(1))
LEAVES = {
    "IntType": "i",
    "SymIntType": "i",
    "FloatType": "x",
    "BoolType": "b",
    "StringType": "s",
    "NumberType": "t.item()",
    "ComplexType": "complex(x, x)",
    "NoneType": "None",
}
GENERIC = {"VarType", "AnyType"}
CONTAINERS = {
    "ListType": "[{} for _ in range(i)]",
    "DictType": "{{{}: {}}}",
    "OptionalType": "({} if b else None)",
    "TupleType": "({}, {})",
}


def name_of(schema):
    return f"{schema.name}.{schema.overload_name}".rstrip(".")


def is_plain(type):
    if type.kind() in CONTAINERS:
        return all(map(is_plain, type.containedTypes()))
    return type.kind() in {*LEAVES, *GENERIC}


def is_candidate(schema):
    declared = schema.arguments + schema.returns
    return (
        schema.name.startswith(("aten::", "prim::"))
        and all(is_plain(each.type) for each in declared)
        and not re.search(r"\(\.\.\.\)|-> \.\.\.", str(schema))
    )


def value_of(type, generic):
    """An expression of the type, whose value the compiler cannot know."""
    if type.kind() in CONTAINERS:
        inner = [value_of(each, generic) for each in type.containedTypes()]
        return CONTAINERS[type.kind()].format(*inner)
    return LEAVES.get(type.kind(), generic)


def call_of(schema, generic):
    """The arguments are printed with the result, so that a change to them is not dead code."""
    steps = [f"{each.name}_ = {value_of(each.type, generic)}" for each in schema.arguments]
    names = [f"{each.name}_" for each in schema.arguments]
    passed = [f"{each.name}=" * each.kwarg_only + f"{each.name}_" for each in schema.arguments]
    passed += ["i"] * ("..." in str(schema))
    call = f"torch.ops.{schema.name.replace('::', '.')}({', '.join(passed)})"
    steps.append(f"value = {call}" if schema.returns else call)
    names += ["value"] * bool(schema.returns)
    return "; ".join([*steps, f"str(({', '.join([*names, 'i'])},))"])


def reaching_call(schema):
    """A call that leaves this very overload in a saved and reloaded program, if there is one."""
    for generic in ["i", "(i, x)"]:
        call = call_of(schema, generic)
        try:
            graph = reloaded(scripted(selecting(PARAMETERS, [call]))).graph
        except RuntimeError:
            continue
        if any(node.schema() == str(schema) for node in graph.findAllNodes(schema.name)):
            return call
    return None


def refused_among(calls):
    """Takes out the calls that the compiler blames, until the others compile together."""
    refused = set()
    while True:
        names = [name for name in calls if name not in refused]
        source = selecting(PARAMETERS, [calls[name] for name in names])
        try:
            quench.compile(scripted(source), example_inputs=EXAMPLE, optimize=False)
            return refused
        except quench.CompileError as error:
            lines = re.findall(r"^<string>:(\d+):\d+: error", str(error), re.MULTILINE)
            assert lines, str(error)
        for line in lines:
            before = "\n".join(source.splitlines()[: int(line)])
            refused.add(names[before.count("if which ==") - 1])


@pytest.fixture(scope="module")
def survey():
    """The reachable overloads, and those of them that do not compile."""
    schemas = {
        name_of(each): each for each in torch._C._jit_get_all_schemas() if is_candidate(each)
    }
    calls = {name: call for name, each in schemas.items() if (call := reaching_call(each))}
    return set(calls), refused_among(calls)


def test_95_percent_compile(survey):
    reachable, refused = survey
    assert len(refused) <= 0.05 * len(reachable)


def test_the_page_lists_exactly_those_that_do_not_compile(survey):
    table = PAGE.read_text().partition("## What does not compile")[2].partition("\n## ")[0]
    assert set(re.findall(r"`((?:aten|prim)::[\w.]+)`", table)) == survey[1]


def test_the_page_gives_the_counts(survey):
    reachable, refused = survey
    compiled = len(reachable - refused)
    assert (
        f"| {len(reachable)} | {compiled} | {compiled / len(reachable):.1%} |" in PAGE.read_text()
    )
