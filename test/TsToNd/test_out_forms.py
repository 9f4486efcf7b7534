import torch
from torch import Tensor

from harness import check, raises, refusal


def test_results_reach_arguments_and_their_views():
    def program(x: Tensor, out: Tensor, places: Tensor):
        torch.add(x, x, alpha=2, out=out)
        torch.max(x, 0, max=out[0], max_values=places)
        return torch.mul(out[1], 3, out=out[1]) + 1

    x, places = torch.randn(3, 4), torch.zeros(4).long()
    check(program, None, (x, torch.zeros(3, 4), places))


def test_an_empty_tensor_is_resized_for_all_who_hold_it():
    def program(x: Tensor):
        out, counts = torch.empty(0, dtype=torch.float64), torch.empty(0, dtype=torch.int32)
        held = [out]
        torch.exp(x, out=out)
        torch.ones([x.size(0), 2], out=counts)
        return held[0], counts

    check(program, None, (torch.randn(3, 4),), (torch.randn(0, 1),))


def test_what_does_not_fit_raises_or_is_refused():
    def program(x: Tensor, out: Tensor):
        return torch.add(x, 0.5, out=out)

    check(program, None, raises(torch.randn(3), torch.zeros(3).long()))
    assert "cannot be resized" in refusal(program, ["f32[?,?]", "f32[?]"])
