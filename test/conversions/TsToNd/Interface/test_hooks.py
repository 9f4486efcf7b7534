"""Calling a module runs its hooks, and calling its `forward` does not."""

from typing import Optional, Tuple

import pytest
import torch
from torch import Tensor, nn

import quench
from commands import compile_to, output_of
from harness import assert_same, check, raises, reloaded, script


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x: Tensor, times: int = 3):
        return x * times + self.calls


def doubled(module, arguments: Tuple[Tensor, int]) -> Tuple[Tensor, int]:
    return arguments[0] + 1, arguments[1] * 2


def counted(module, arguments: Tuple[Tensor, int]) -> None:
    module.calls += 1


def clamped(module, arguments: Tuple[Tensor, int], output: Tuple[Tensor, int]) -> None:
    output[0].clamp_(min=0)


def paired(module, arguments: Tuple[Tensor, int], output: Tensor):
    return output + arguments[0], arguments[1]


def hooked():
    module = Scaled()
    for hook in (doubled, counted):
        module.register_forward_pre_hook(hook)
    for hook in (paired, clamped):
        module.register_forward_hook(hook)
    return module


@pytest.mark.parametrize("target", ["cpu", "wasm"])
def test_they_run_in_order_and_share_the_state(target):
    x, scripted = torch.randn(5), script(hooked())
    model = check(scripted, ["f32[N]"], (x, 2), (x[:1], -1), raises(x), target=target).instance()
    reference = reloaded(scripted)
    assert_same((model(x, 2), model.forward(x)), (reference(x, 2), reference.forward(x)))
    assert not hasattr(model, "doubled")
    with pytest.raises(quench.RunError, match="by position"):
        model(x, times=2)


def from_bytes(module, arguments: Tuple[Tensor]) -> Tensor:
    return arguments[0] / 255


def unless_single(module, arguments: Tuple[Tensor], output: Tensor) -> Optional[Tensor]:
    return None if len(output) == 1 else output.mean(0)


def test_one_may_change_a_type_or_give_nothing_at_run_time():
    module = nn.Linear(3, 2)
    module.register_forward_pre_hook(from_bytes)
    module.register_forward_hook(unless_single)
    check(module, ["u8[N,3]"], *((torch.randint(256, (n, 3), dtype=torch.uint8),) for n in (1, 4)))


@pytest.mark.usefixtures("unsanitized")
def test_those_of_a_submodule_and_the_commands(tmp_path):
    scripted, x = script(nn.ModuleDict({"inner": hooked()})), torch.randn(2)
    model, reference = (
        quench.compile(scripted, methods={"inner.forward": ["f32[2]"]}),
        reloaded(scripted),
    )
    assert_same(model.inner(x, 1), reference.inner(x, 1))
    assert_same(model["inner.forward"](x, 1), reference.inner.forward(x, 1))

    compile_to(tmp_path / "m.a", script(hooked()), "--input=f32[N]")
    assert all(f" m_{name}(" in (tmp_path / "m.h").read_text() for name in ("call", "forward"))
    assert "result[1]" in output_of("quench", "verify", tmp_path / "m.pt", "--input=f32[N]")


def marked(module, arguments: Tuple[Tensor]) -> Tensor:
    return arguments[0].detach().requires_grad_()


def differentiated(module, arguments: Tuple[Tensor], output: Tensor):
    return torch.autograd.grad([output.sum()], [arguments[0]])[0]


@pytest.mark.usefixtures("unsanitized")
def test_they_may_take_gradients(tmp_path):
    module = nn.Tanh()
    module.register_forward_pre_hook(marked)
    module.register_forward_hook(differentiated)
    script(module).save(tmp_path / "m.pt")
    assert "5 calls match" in output_of("quench", "verify", tmp_path / "m.pt", "--input=f32[N,M]")
