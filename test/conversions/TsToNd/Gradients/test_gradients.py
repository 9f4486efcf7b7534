"""Programs that take gradients, compared with LibTorch. Most share one compilation."""

import copy
from typing import Optional

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor

import quench
from harness import assert_same, refusal, reloaded, script
from printing import compile_printed


def gradient(y: Tensor, x: Tensor, create_graph: bool = False) -> Tensor:
    found = torch.autograd.grad([y.sum()], [x], retain_graph=True, create_graph=create_graph)[0]
    assert found is not None
    return found


class Programs(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(3, 3)

    @torch.jit.export
    def second_and_third(self, x: Tensor, n: int):
        first = gradient(self.layer(x.requires_grad_()).tanh() * x, x, True)
        second = gradient(first * first, x, True)
        return first, second, gradient(second, x)

    @torch.jit.export
    def of_parameters_and_inner_tensors(self, x: Tensor, n: int):
        hidden = self.layer(x).relu_()
        wanted = [self.layer.weight, hidden, self.layer.bias]
        seeds: list[Tensor | None] = [x, x.cos()]
        return torch.autograd.grad([hidden.sin(), hidden * 3], wanted, seeds)

    @torch.jit.export
    def detached_parts(self, x: Tensor, n: int):
        early = x * 2
        x.requires_grad_()
        with torch.no_grad():
            quiet, mode = x * x, torch.is_grad_enabled()
        y = early * x + quiet * x + x.detach() * x + x.data + float(x.sum()) * x
        flags = [t.requires_grad for t in [x, early, quiet, y, y > 0, self.layer.bias]]
        return gradient(y, x), gradient(gradient(y * y, x) * x, x), flags, mode

    @torch.jit.export
    def unused_on_one_path(self, x: Tensor, n: int):
        other = (x + 1).requires_grad_()
        x.requires_grad_()
        y = x.exp() * other if n > 1 else x.sin()
        return torch.autograd.grad([y.sum()], [x, other], allow_unused=True)

    @torch.jit.export
    def unused_raises(self, x: Tensor, n: int):
        other = (x + 1).requires_grad_()
        x.requires_grad_()
        return gradient(x * other if n > 1 else x * 2, other)

    @torch.jit.export
    def nested_loops_twice(self, x: Tensor, n: int):
        h = x.requires_grad_()
        for i in range(n):
            while bool(h.abs().sum() > 2):
                h = h * 0.5
            h = (h * x).sin() if i % 2 == 0 else torch.cat([h[1:], h[:1]]) + x
        first = gradient(h * h, x, True)
        return first, gradient(first * first, x)

    @torch.jit.export
    def growing_tensors_and_lists(self, x: Tensor, n: int):
        grown, parts = x.requires_grad_(), [x]
        last: Optional[Tensor] = None
        for _ in range(n):
            grown = torch.cat([grown, grown[:1] * 2])
            parts.append(parts[-1].cos() if last is None else parts[-1] * last)
            last = parts[-1]
        return gradient(torch.stack(parts).square().sum() + grown.square().squeeze(0).sum(), x)

    @torch.jit.export
    def writes(self, x: Tensor, n: int):
        y = x.requires_grad_() + 1
        row, out = y[:, 1], torch.zeros(n + 1, x.size(0))
        y[:, 0] = x[:, 2].sin()
        y.mul_(x.detach() + 2)
        for i in range(n):
            out[i + 1] = out[i].clone() * 0.5 + row
        with torch.no_grad():
            y += 1
        return gradient(out.square().sum() + y.square().sum(), x)

    @torch.jit.export
    def scatters_and_gathers(self, x: Tensor, n: int):
        index = torch.tensor([2, 0, 2])
        y = x.requires_grad_().index_add(1, index, x * x)
        y[:, index[:2]] = x[:, index[1:]].exp()
        y = y.scatter_reduce(1, index.expand_as(x), x * 2, "amax")
        first = gradient(y * y, x, True)
        return first, gradient(first, x)

    @torch.jit.export
    def rows_of_a_jacobian(self, x: Tensor, n: int):
        y = self.layer(x.requires_grad_()).softmax(1)
        return [gradient(y[:, i % 3], x) for i in range(n)]

    @torch.jit.export
    def descent_on_a_carried_tensor(self, x: Tensor, n: int):
        start = x.requires_grad_()
        for _ in range(n):
            x = x - 0.1 * gradient((x * start).sin(), x)
        return x

    @torch.jit.export
    def through_a_descent(self, x: Tensor, n: int):
        y = x.requires_grad_() * 1
        for _ in range(n):
            step = y * 1
            y = step - 0.1 * gradient(step.sin() * step, step, True)
        return gradient(y, x)

    @torch.jit.export
    def input_from_a_run_time_dictionary(self, x: Tensor, n: int):
        y = x.detach()
        data = {str(n): y, "other": x * 2}
        data[str(n)].requires_grad_()
        return gradient(data[str(n)].sin() * y * data["other"], data[str(n)])

    @torch.jit.export
    def backward_accumulates(self, x: Tensor, n: int):
        w = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
        missing = w.grad is None
        for _ in range(n):
            (x * w).square().sum().backward()
            with torch.no_grad():
                w -= 0.1 * w.grad
        hidden = w * 2
        hidden.retain_grad()
        hidden.backward(w.detach())
        return missing, w, w.grad, hidden.grad

    @torch.jit.export
    def kinks(self, x: Tensor, n: int):
        z = torch.zeros_like(x).requires_grad_()
        far = z - 200
        terms = [z.norm(2, 1), z.relu(), z.clamp(0, 1), F.hardtanh(z, 0.0, 1.0), z.max(1)[0]]
        terms += [z.amax(1), far.sigmoid(), F.softplus(-far), F.logsigmoid(z), z.cumprod(1)]
        return [gradient(term, z) for term in terms]

    @torch.jit.export
    def conventions(self, x: Tensor, n: int):
        value = x.requires_grad_().sum()
        filled = x.index_fill(1, torch.tensor([1, 1]), value)
        loss = torch.ctc_loss(x[:, None], torch.tensor([1]), [x.size(0)], [1])
        rounded = torch.fake_quantize_per_tensor_affine(x, 0.1, 0, -8, 7)
        return [gradient(y, x) for y in [filled, loss, rounded, torch.special.i1(x - x.detach())]]

    @torch.jit.export
    def windows_and_broadcasts(self, x: Tensor, n: int):
        x.requires_grad_()
        column = x[:1] if n > 1 else x
        image = (x * column).expand(1, 2, -1, 3)
        kernel = self.layer.weight[:2].expand(2, 2, 2, 3)
        y = F.max_pool2d(F.conv2d(image, kernel, None, [2, 1], [1, 1]), 2, 1, 1)
        return torch.autograd.grad([y.cumsum(3).square().sum()], [x, self.layer.weight])


METHODS = [name for name, member in vars(Programs).items() if name[0] != "_" and callable(member)]


@pytest.fixture(scope="module")
def programs():
    torch.manual_seed(0)
    scripted = script(Programs())
    methods = {name: ["f32[N,3]", "int"] for name in METHODS}
    return quench.compile(scripted, methods=methods), reloaded(scripted)


def outcome(method, arguments, errors):
    try:
        return method(*copy.deepcopy(arguments))
    except errors:
        return "raises"


@pytest.mark.parametrize("name", METHODS)
def test_gradients_are_libtorchs(programs, name):
    ours, theirs = programs
    for rows, n in [(1, 0), (2, 1), (5, 4)]:
        arguments = torch.randn(rows, 3), n
        want = outcome(getattr(theirs, name), arguments, RuntimeError)
        assert want != "raises" or name == "unused_raises"
        assert_same(outcome(ours[name], arguments, quench.RunError), want, f"{rows} rows, n = {n}")


def forces(data: dict[str, Tensor]):
    with torch.no_grad():
        scale = data["pos"].requires_grad_().exp()
    scale = scale * data["pos"][:, :1].squeeze(0).sum()
    data["forces"] = -gradient(data["pos"][data["pairs"]].prod(0).sum() * scale, data["pos"])
    return data


def test_dictionary_argument_in_an_archive_and_a_printed_graph():
    scripted, types = script(forces), ["{pos:f32[N,3],pairs:i64[2,E]}"]
    data = {"pos": torch.randn(4, 3), "pairs": torch.tensor([[0, 1, 1], [2, 3, 0]])}
    single = {"pos": torch.randn(1, 3), "pairs": torch.zeros(2, 1, dtype=torch.int64)}
    for model in quench.compile(scripted, types), compile_printed(reloaded(scripted), types):
        for given in data, single:
            assert_same(model(copy.deepcopy(given)), outcome(scripted, (given,), ()))


def write_under_another_name(x: Tensor, n: int):
    a, b = x.requires_grad_() * 2, x * 3
    (a if n > 0 else b).mul_(2)
    return gradient(a * b, x)


def mode_by_path(x: Tensor, n: int):
    x.requires_grad_()
    if n > 0:
        torch.set_grad_enabled(False)
    return gradient(x * x + x, x)


@pytest.mark.parametrize(
    ("program", "message", "line"),
    [
        (write_under_another_name, "cannot differentiate aten::mul_", ".mul_(2)"),
        (mode_by_path, "grad mode", "set_grad_enabled"),
    ],
)
def test_refusals_name_the_line(program, message, line):
    text = refusal(program, ["f32[N]", "int"])
    assert message in text and line in text


class WithOtherMethods(torch.nn.Module):
    def forward(self, x: Tensor):
        return x + 1

    @torch.jit.export
    def slopes(self, n: int):
        x = torch.arange(n).float().requires_grad_()
        return gradient(x.sin(), x)

    @torch.jit.export
    def refused(self, n: int):
        return write_under_another_name(torch.ones(3), n)


def test_a_method_that_comes_along_is_left_out_if_its_gradient_is_refused():
    scripted = script(WithOtherMethods())
    model = quench.compile(scripted, ["f32[N]"])
    assert_same(model.slopes(5), scripted.slopes(5))
    assert not hasattr(model, "refused")
