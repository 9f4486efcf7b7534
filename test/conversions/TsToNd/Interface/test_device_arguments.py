from typing import List, Optional

import pytest
import torch
from torch import Tensor, nn

import quench
from harness import assert_same, check

CPU = torch.device("cpu")


class Streaming(nn.Module):
    def forward(self, x: Tensor, first: torch.device, other: Optional[torch.device] = None):
        return x.to(first), first.type, other is None

    @torch.jit.export
    def states(self, batch: int = 1, device: torch.device = CPU) -> List[Tensor]:
        return [torch.ones(batch, 2, device=device)]


@pytest.mark.parametrize("target", ["cpu", "wasm"])
def test_the_cpu_is_passed_as_a_device_or_by_name(target):
    x, types = torch.randn(3), ["f32[N]", "Device", "Optional[Device]"]
    calls = [(x, CPU, None), (x, "cpu", CPU), (x, CPU)]
    model = check(Streaming(), types, *calls, target=target)
    for device in [(), (CPU,), ("cpu",), (None,)]:
        assert_same(model.states(2, *device), Streaming().states(2))
    for wrong in [torch.device("cuda"), "meta", None, 0]:
        with pytest.raises(quench.RunError, match="argument 'first'"):
            model(x, wrong)


def test_an_example_shows_its_devices():
    def program(devices: List[torch.device]):
        return [torch.zeros(1, device=device) for device in devices]

    check(program, None, ([CPU, CPU],), ([],))
