"""What building the operator library checks: imports, decorators and the compiler's table."""

import pytest

from commands import output_of
from operator_library import build_library, compiler_with, edited

HEAD = """from typing import List
import torch
from torch import Tensor
from ..core import nd
from ..core.roles import gradient_rule, implicit, variant_of
from ..core.tags import pointwise, saves, takes_quantized
"""
BODY = "(self: Tensor) -> Tensor:\n    return self\n"
RELU = "from ..nn.activations import relu\n"
CALLS = "def own__f(x: Tensor) -> Tensor:\n    return "


def complaint(folder, files):
    done = build_library(folder, files)
    assert done.returncode == 1, done.stderr
    return done.stderr


MISTAKES = {
    # Names
    CALLS + "widened(x)": 'undefined value widened:\n  File "added/a.py", line 8',
    CALLS + "x * math.pi": "undefined value math",
    CALLS + "nd.unheard(x)": "core/nd.py defines no unheard",
    CALLS + "x + int(nd.has_tag('add', takes_sparse))": "undefined value takes_sparse",
    "def own__f(x: Optional[Tensor]):\n    pass": "a.py:7: the file does not import 'Optional'",
    "def own__f(x: number):\n    pass": "a.py:7: the file does not import 'number'",
    f"{RELU}def relu{BODY}": "a.py:7: the file already defines or imports 'relu'",
    "LIMIT = 3": "a.py:7: a file of the library holds only imports and functions",
    # Imports
    "from ..core.sizes import unheard": "a.py:7: core/sizes.py defines no 'unheard'",
    "from ..nn.activations import converted": "nn/activations.py defines no 'converted'",
    "from .absent import f": "a.py:7: the library has no file for 'added.absent.f'",
    "import numpy as np": "a.py:7: the library cannot import 'numpy' as 'np'",
    "import torch.linalg as math": "cannot import 'torch.linalg' as 'math'",
    # Tags
    f"@unheard\ndef own__f{BODY}": "a.py:7: unknown decorator 'unheard'",
    f"@torch.jit.script\ndef own__f{BODY}": "a.py:7: unknown decorator 'torch'",
    "@pointwise": "a.py:7: no function follows this decorator",
    f"@takes_quantized\ndef f{BODY}": "wrong number of arguments for 'takes_quantized'",
    f"@pointwise()\ndef f{BODY}": "wrong number of arguments for 'pointwise'",
    f'@takes_quantized("mvoe")\ndef f{BODY}': 'or "test", not "mvoe"',
    f'@saves(self="other")\ndef f{BODY}': "a.py:7: f has no parameter 'other'",
    f'@saves("self")\ndef f{BODY}': "'saves' takes only keyword arguments",
    f"@pointwise\ndef add__again{BODY}": "already has this tag on a definition of add",
    f"@pointwise\ndef tanh_{BODY}": "not on its in-place form tanh_",
    f"@pointwise\ndef f{BODY}": "added.a.f has a tag, but defines no operator",
    # Roles
    f"@implicit\ndef f{BODY}": "a.py:7: dialects/ts/Implicits.h does not list 'f'",
    f"@implicit\ndef vector{BODY}": "the compiler calls this as vector(values: List[Any])",
    f'@variant_of(relu, "sparse")\ndef f{BODY}': "neither defines nor imports a function 'relu'",
    f'{RELU}@variant_of(relu, "autograd")\ndef f{BODY}': "already has this variant of relu",
    f'{RELU}@variant_of(relu, "sparse")\ndef f():\n    pass': "parameters of nn.activations.relu",
    f'@gradient_rule("twin")\ndef f{BODY}': "already has the gradient rule 'twin'",
    CALLS + 'nd.declared("f", [x], [x])[0]': 'a.py:8: no function is marked @gradient_rule("f")',
    # Definitions
    f"def relu{BODY}": "two functions define aten::relu",
    f"def onnx__Relu{BODY}": "two functions define onnx::Relu",
    f"def idle{BODY}": "match no schema, and nothing calls them: added.a.idle",
}


@pytest.mark.parametrize(("text", "message"), MISTAKES.items(), ids=MISTAKES.values())
def test_a_mistake_fails_the_build(tmp_path, text, message):
    assert message in complaint(tmp_path, {"added/a.py": HEAD + text + "\n"})


def test_a_cycle_of_imports_is_spelled_out(tmp_path):
    files = {
        "added/a.py": "from .b import g\ndef f():\n    g()\n",
        "added/b.py": "from . import c\ndef g():\n    c.h()\n",
        "added/c.py": "\nfrom .a import f\ndef h():\n    pass\n",
    }
    cycle = "added.a -> added.b -> added.c -> added.a"
    assert f"added/c.py:2: these files import each other: {cycle}" in complaint(tmp_path, files)


def test_the_library_must_have_all_that_the_compiler_calls(tmp_path):
    files = edited("core/copies.py", "@implicit\ndef assign(", "def assign(")
    assert "no such function is @implicit:\n  assign(self: Tensor," in complaint(tmp_path, files)


def test_a_helper_is_local_to_its_file(tmp_path):
    def file(name, value, imports="", more=""):
        return f"""{imports}
def amount() -> int:
    return {value}

def own__{name}() -> int:
    return amount(){more}
"""

    files = {
        "added/a.py": file("a", 700),
        "added/b.py": file("b", 30, "from .a import amount as theirs", " + theirs()"),
    }
    graph = tmp_path / "graph.txt"
    graph.write_text("graph():\n%a : int = own::a()\n%b : int = own::b()\nreturn (%a, %b)\n")
    code = output_of(compiler_with(tmp_path, files), "compile", graph, "--emit=nd")
    assert "constant 700 " in code and "constant 730 " in code
