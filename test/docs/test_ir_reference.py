"""The generated reference of passes and dialects is current and complete, and its IR is valid."""

import re
import subprocess

import pytest

from utils import document_ir

PAGES = {page.name: text for page, text in document_ir.pages().items()}
DIALECTS = [name for name in PAGES if name != "passes.md"]
EXAMPLE = re.compile(r"^```mlir\n(.*?)^```", re.MULTILINE | re.DOTALL)


def entries(page):
    """The text under the heading of each pass, operation, type and attribute."""
    _, *parts = re.split(r"^### (.*)\n", PAGES[page].partition("\n## Enums")[0], flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def errors_in(example):
    """A value that the example leaves undefined gets the type that its use asks for."""
    defined = re.findall(r"%\w+(?=(?:, %\w+)* = [a-z]|: )", example)
    types = dict.fromkeys(sorted(set(re.findall(r"%\w+", example)) - set(defined)), "index")
    while True:
        inputs = "".join(
            f"{name} = builtin.unrealized_conversion_cast to {type}\n"
            for name, type in types.items()
        )
        text = inputs + example
        if "autograd." in example and "func.func" not in example:
            text = f"func.func @f() attributes {{autograd.takes_gradients}} {{\n{text}return\n}}"
        run = subprocess.run(["quench-opt"], input=text, capture_output=True, text=True)
        wanted = re.search(
            r"value '(%\w+)' expects different type.*: '(.*)' vs 'index'", run.stderr
        )
        if not wanted or wanted[1] not in types:
            return run.returncode and run.stderr
        types[wanted[1]] = wanted[2]


@pytest.mark.parametrize("page", PAGES)
def test_the_page_is_current(page):
    written = (document_ir.REFERENCE / page).read_text()
    assert written == PAGES[page], "run: utils/dev run python utils/document_ir.py"


@pytest.mark.parametrize("page", PAGES)
def test_each_entry_has_a_summary_and_an_example(page):
    found = entries(page)
    assert found
    assert [
        name
        for name, text in found.items()
        if not (text.startswith("\n_") and EXAMPLE.search(text))
    ] == []


def test_each_pass_of_ours_has_an_entry():
    usage = subprocess.run(["quench-opt", "--help"], capture_output=True, text=True, check=True)
    passes = usage.stdout.partition("Passes:")[2].partition("Pass Pipelines:")[0]
    registered = set(re.findall(r"^ {6}-(-[\w-]+)", passes, re.MULTILINE))
    upstream = {"-canonicalize", "-cse", "-reconcile-unrealized-casts"}
    assert registered - upstream == {name.strip("`") for name in entries("passes.md")}


@pytest.mark.parametrize("page", DIALECTS)
def test_the_examples_verify(page):
    """One that abbreviates with `...` cannot."""
    examples = [example for example in EXAMPLE.findall(PAGES[page]) if "..." not in example]
    assert [errors for errors in map(errors_in, examples) if errors] == []


def test_an_invalid_example_is_noticed():
    example = "%y = nd.reshape %x : (!nd.tensor<6xf32>) -> !nd.tensor<7xf32>"
    assert "cannot make 7 elements of 6" in errors_in(example)
