"""What LibTorch's autograd rejects, beside the near misses that it accepts."""

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor

import quench
from expressions import scripted
from harness import assert_same, check, reloaded

ONCE = "torch.autograd.grad([y.sum()], [x])"
KEPT = "torch.autograd.grad([y.sum()], [x], retain_graph=True)"
# Each may use `x`, which requires a gradient, `c`, which does not, and the count `n`.
REJECTED = [
    "y = c * 2\nr += torch.autograd.grad([y.sum()], [x], allow_unused=True)",
    "r += torch.autograd.grad([x.sum(), x.detach().sum()], [x])",
    "y = torch.ones(3)\nr += torch.autograd.grad([(x * y).sum()], [y])",
    "torch.ones(1).backward()",
    "y = torch.autograd.grad([(x * 2).sum()], [x], create_graph=True)[0]\nassert y is not None\n"
    "r += torch.autograd.grad([y.sum()], [x], allow_unused=True)",
    f"y = x.sin()\nr += {ONCE}\nr += {ONCE}",
    f"y = x.exp()\nfor _ in range(n):\n  r += {ONCE}",
    f"y = x\nfor _ in range(n):\n  y = y.tanh()\nr += {ONCE}\nr += {KEPT}",
    f"x.mul_(2)\ny = x * 3\nr += {ONCE}",
    "x[0] = 1.0",
    f"y = x.exp()\ny += 1\nr += {ONCE}",
    f"h = x * 2\ny = h.sin()\nh.detach()[1:].zero_()\nr += {ONCE}\nr.append(h)",
    f"k = c + 1\ny = x * k\nif n > 1:\n  k.zero_()\nr += {ONCE}\nr.append(k)",
]
ACCEPTED = [
    "h = x * 2\ny = h * 3\nh += x\nr += torch.autograd.grad([y.sum()], [h, x], allow_unused=True)",
    f"y = x * 2 + x\nr += {ONCE}\nr += {ONCE}",
    f"y = x.sin()\nr += {KEPT}\nr += {ONCE}",
    f"y = x.sin()\nr += {ONCE}\ny = x.cos()\nr += {ONCE}",
    f"for _ in range(n):\n  y = x.exp()\n  r += {ONCE}",
    f"y = x.sin()\ny += 1\nr += {ONCE}",
    f"h = x * 2\ny = h.exp()\nh += 1\nr += {ONCE}\nr.append(h)",
    f"y = x * 2\ny.requires_grad_()\ny.relu_()\ny = y.clone().mul_(x)\nr += {ONCE}",
    f"x.data.mul_(2)\ny = x.sin()\nr += {ONCE}",
    "h = x.exp()\ny = h * 2\nr += torch.autograd.grad([y.sum()], [h])\ny = h * 3\nr += " + ONCE,
    f"k = c + 1\ny = x + c.sin() * k\nk.zero_()\nr += {ONCE}\nr.append(k)",
]


@pytest.fixture(scope="module")
def programs():
    lines = ["def program(which: int, given, c, n: int):"]
    lines += ["  r: List[Optional[Tensor]] = [None]"]
    for which, text in enumerate(REJECTED + ACCEPTED):
        lines += [f"  if which == {which}:", "    x = given.clone().requires_grad_()"]
        lines += [f"    {line}" for line in text.split("\n")] + ["    r.append(x)"]
    program = scripted("\n".join([*lines, "  return r\n"]))
    return quench.compile(program, ["int", "f32[3]", "f32[3]", "int"]), reloaded(program)


@pytest.mark.parametrize("text", REJECTED + ACCEPTED)
def test_raises_where_libtorch_does(programs, text):
    ours, theirs = programs
    for n in 2, 1:
        arguments = (REJECTED + ACCEPTED).index(text), torch.randn(3), torch.randn(3), n
        try:
            want = theirs(*arguments)
        except RuntimeError:
            assert text in REJECTED
            with pytest.raises(quench.RunError):
                ours(*arguments)
        else:
            assert text in ACCEPTED or n == 1
            assert_same(ours(*arguments), want)


def test_the_caller_may_set_the_flag():
    def program(x: Tensor, y: Tensor):
        hidden = x * 2
        y.cos().sum().backward()
        return torch.autograd.grad([hidden.sin().sum()], [x, hidden]), y.grad

    x, y = torch.randn(3, requires_grad=True), torch.randn(2, requires_grad=True)
    model = quench.compile(torch.jit.script(program), ["f32[3]", "f32[2]"])
    gradients, stored = program(x, y)
    y.grad = None
    assert_same(model(x, y), (list(gradients), stored))


class Flags(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(3, 3)
        self.frozen = torch.nn.Parameter(torch.ones(3), requires_grad=False)

    def forward(self, x: Tensor, n: int):
        w = self.layer.weight
        for _ in range(n):
            x = F.linear(x, w)
        either = w[0] if n > 1 else self.layer.bias
        tensors = [w, w.t(), w.flatten(), either, w.detach(), w.data, w * 2, self.frozen, x]
        return [each.requires_grad for each in tensors]


def test_parameters_require_a_gradient_in_any_method():
    check(Flags(), ["f32[3]", "int"], (torch.ones(3), 0), (torch.ones(3), 2))
