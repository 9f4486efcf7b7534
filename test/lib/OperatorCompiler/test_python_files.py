"""An --ops file means what it means to Python, or is refused with its line."""

import pytest
import torch
from torch import Tensor

import quench
from harness import assert_same, script


def curves(x: Tensor):
    return x.tanh(), x.sinh(), x.cosh()


def compiled(folder, text):
    (folder / "ops.py").write_bytes(text.encode())
    return quench.compile(script(curves), ["f32[N]"], ops=folder / "ops.py")


STATEMENTS = '''"""An example:

def cosh(x: Tensor) -> Tensor:
    return x * 9
"""
import torch
from torch import (
Tensor, jit)
import torch.nn.functional as F
x, NOTE = torch.ones(1), 'it\\'s (\\
def cosh(x): pass'  # Nor does a """ here start a string.

def tanh(x: Tensor) -> Tensor:
    return x * 2

@jit.script
def tanh(x: Tensor) -> Tensor:  # type: ignore
    r"""The later one counts: \\tanh(x) \\" \\\\
and the text goes on in the first column.
    """
# So may a comment,
    return F.relu(x) * sum([
1, 2
]) + \\
4

\fdef sinh(x: Tensor) -> Tensor:
\treturn x + 5
sinh = torch.jit.script(sinh)

class Other:
    def cosh(self):
        return 1

if __name__ == '__main__':
    def cosh(x: Tensor) -> Tensor:
        return x
'''


@pytest.mark.parametrize("newline", ["\n", "\r"])
def test_only_what_python_defines_is_defined(tmp_path, newline):
    x = torch.randn(5)
    model = compiled(tmp_path, STATEMENTS.replace("\n", newline))
    assert_same(model(x), (x.relu() * 3 + 4, x + 5, x.cosh()))


EXPRESSIONS = """import math
import torch
from torch import Tensor

def tanh(x: Tensor) -> Tensor:
    n = x.size(0)
    either = n == 5 or n > 1 and n > 9 or n < 0 and not (n < 0 or n > 9 and n > 0)
    return x * int(either) + int((n < 9) == either) + sum([i for i in range(int(n < 9) + 2)])

def sinh(x: Tensor) -> Tensor:
    n = x.size(0)
    return (~(x > 0) & (x > -1)) * 2.0 + (~x.long()[0] + n) + ~(x > 1) * x

def cosh(x: Tensor) -> Tensor:
    return x + 0x1E + 0b11 + 0o17 + 1_0 + 1_0.5e-1 + math.remainder(5.0, 3.0)
"""


def test_expressions_are_read_as_python_reads_them(tmp_path):
    defined, x = {}, torch.tensor([-2, -0.5, 0.5, 2, 3])
    exec(EXPRESSIONS, defined)
    want = tuple(defined[name](x) for name in ["tanh", "sinh", "cosh"])
    assert_same(compiled(tmp_path, EXPRESSIONS)(x), want)


def test_a_function_is_imported_from_another_of_the_files(tmp_path):
    (tmp_path / "a.py").write_text("def twice(x):\n    return x * 2\n")
    (tmp_path / "b.py").write_text("from a import twice\ndef tanh(x):\n    return twice(x)\n")
    model = quench.compile(script(curves), ["f32[N]"], ops=[tmp_path / "a.py", tmp_path / "b.py"])
    assert_same(model(torch.ones(2))[0], torch.full([2], 2.0))


TANH = "def tanh(x: Tensor) -> Tensor:\n    return F.relu(x) * max(1, 2)\n"
UNCLEAR = {
    "2: only running the file": "if True:\n    def sinh(x):\n        return x\n",
    "1: this decorator": "@halved\n" + TANH,
    "3: this replaces the function 'tanh'": TANH + "tanh = halved(tanh)",
    "4: this replaces": TANH + "try:\n    from fast import sinh, tanh\nexcept OSError: pass",
    "3: this replaces": TANH + "x = 1; del tanh",
    "3: a second name": TANH + "sinh = tanh",
    "3: the file gives 'F' a meaning": "import torchaudio.functional as F\n" + TANH,
    "2: the file gives 'max' a meaning": TANH + "from torch import max",
    "3: an `import *` may have": "from numpy import *\n" + TANH,
    "2: write this chain": TANH.replace("max(1, 2)", "int(1 < 2 == (3 < 4))"),
    "3: this string does not end": TANH + '"""\n' + TANH,
    "2: this bracket is never closed": TANH.replace("2)", "2"),
    "1: Python takes no null byte": "\0".join(TANH),
}


@pytest.mark.parametrize("complaint", UNCLEAR)
def test_what_only_running_it_would_tell_is_refused(tmp_path, complaint):
    with pytest.raises(quench.CompileError) as caught:
        compiled(tmp_path, UNCLEAR[complaint])
    assert f"ops.py:{complaint}" in str(caught.value)
