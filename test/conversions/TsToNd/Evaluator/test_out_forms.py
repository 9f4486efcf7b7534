import torch
from torch import Tensor

from harness import check, raises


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


def test_arguments_are_resized_and_must_take_the_dtype():
    def program(x: Tensor, out: Tensor):
        return torch.add(x, 0.5, out=out)

    x = torch.randn(3, 2)
    check(program, None, (x, torch.zeros(0)), (x, torch.zeros(9)), (x.t(), torch.zeros(2)))
    check(program, None, raises(x, torch.zeros(3, 2).long()))


def test_one_buffer_takes_results_of_any_size():
    def program(x: Tensor):
        out, total = torch.empty(0), 0.0
        for i in range(x.size(0)):
            torch.cumsum(x[: i + 1], 0, out=out.resize_([0]))
            total += float(out[-1, 0])
        return total, out

    check(program, None, (torch.randn(4, 2),), (torch.randn(0, 2),))


def test_an_input_may_not_overlap_a_part_of_the_result():
    def program(x: Tensor, shift: int):
        return torch.neg(x[:3], out=x[shift : shift + 3])

    x = torch.randn(6)
    check(program, None, (x, 0), (x, 3), raises(x, 1))
