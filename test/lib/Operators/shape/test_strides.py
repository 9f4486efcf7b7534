import pytest
import torch
from torch import Tensor

import quench
from formulas import compare, sample, stepped
from harness import assert_same, check, script


def test_as_strided_follows_memory():
    compare(
        """x.as_strided([2, 2], [2, 4]).mul_(2); torch.as_strided_copy(x[1:], [3, 2], [0, 2])
        (x + 1).as_strided([n, 2], [1, 3]); x.as_strided_scatter(x[0, :3] * 9, [3], [4])
        (torch.arange(3)[:, None] * 7 + torch.arange(4)).as_strided([n], [1])
        torch.empty_strided([n, 2], [1, 9]).fill_(1).as_strided([n], [1])""",
        dict(x=sample(3, 5), n=9),
        dict(x=stepped(3, 5), n=0),
        dict(x=sample(5, 3).t(), n=-1),
        rejected="(x + 1).as_strided([4, 4], [5, 1]); x.as_strided([2], [-1])",
    )


def test_offsets_count_from_the_start_of_the_storage():
    compare(
        """(x + 1)[1:].as_strided([2, 2], [1, 3], n); (x * 2)[1:, n:].storage_offset()
        x.clone()[2, 1].as_strided([3], [2]); x.as_strided_scatter(x[0, :3] * 9, [3], [4], n)
        x.clone().view(torch.int16)[1:].storage_offset(); x[1:].as_strided([2], [1], n).add_(1)""",
        dict(x=sample(3, 5), n=2),
        dict(x=sample(5, 3).t(), n=0),
        rejected="(x + 1).as_strided([2], [1], 14); (x + 1).as_strided([2], [1], -1)",
    )


def test_as_strided_stays_within_its_argument():
    def program(x, stride: int, offset: int):
        return x.as_strided([2], [stride], offset), x[1:].storage_offset()

    x = torch.arange(20.0)[4:10:2]
    model = check(program, None, (x, 1, 4), (x, 3, 5))
    for stride, offset in (1, 3), (6, 4), (2**62, 4):
        with pytest.raises(quench.RunError):
            model(x, stride, offset)


def test_gradient_through_as_strided():
    def program(x: Tensor, offset: int):
        frames = (x.requires_grad_() * 2)[1:].as_strided([3, 2], [1, 1], offset)
        return torch.autograd.grad([frames.sin().sum()], [x])[0]

    model = quench.compile(script(program), ["f32[?]", "int"])
    x = sample(7)
    for offset in 1, 3:
        assert_same(model(x, offset), program(x.clone(), offset))


def test_formulas_of_several_steps_keep_their_first_operands_layout():
    compare(
        """x.lerp(y, 0.3).stride(); (x // y).stride(); (x.long() ** 5).stride()
        x.long().gcd(y.long()).stride(); F.pad(x, [-1, 0]).stride()
        torch.special.chebyshev_polynomial_t(x, 3).stride()""",
        dict(x=sample(4, 3).t(), y=sample(3, 4)),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.complex64])
def test_a_later_operand_decides_the_layout_where_a_broadcast_one_cannot(dtype):
    column, across = sample(3, 1).to(dtype), stepped(3, 4).to(dtype)
    compare(
        """x.addcmul(x, y).stride(); x.sum().addcdiv(x.sum(), y).stride(); (y / 3).stride()
        x.lerp(x, y).stride(); x.add(y, alpha=2).stride(); torch.rsub(y, x).stride()
        (x.expand_as(y) * y).stride(); (x.expand_as(y) == y).stride(); (y**1.7).stride()
        torch.where(x.sum() == 0, x.expand_as(y), y).stride(); y.angle().stride()
        x.abs().hypot(y.abs()).stride(); x.abs().clamp(x.abs(), y.abs()).stride()""",
        dict(x=column, y=across),
        dict(x=column, y=across.contiguous()),
    )


def test_a_write_tells_whether_a_formula_of_three_operands_is_contiguous():
    def program(x, y, z):
        result = torch.addcmul(x, y, z)
        result.contiguous().add_(1)
        return result

    check(program, None, (sample(3, 1), sample(), stepped(3, 4, dtype=torch.int64)))


def test_indexing_follows_the_strides_of_the_source_and_the_indices():
    i, j = torch.tensor([1, 0]), torch.tensor([[0, 1], [2, 0], [1, 1]])
    compare(
        """x[i].stride(); x[:, i].stride(); x[:, :, j].stride(); x[j, :, j].stride()
        x[j, j[0]].stride(); x[x[:, 0, 0] < 99].stride(); (x * 1j)[j].stride()""",
        dict(x=sample(3, 4, 5), i=i, j=j),
        dict(x=stepped(3, 4, 5), i=i, j=j),
        dict(x=sample(3, 5, 4).transpose(1, 2), i=i, j=j.t()),
    )


def test_a_write_tells_whether_an_indexed_tensor_is_contiguous():
    def program(x, i):
        chosen = x[i]
        chosen.contiguous().add_(1)
        return chosen

    i = torch.tensor([[1, 1], [0, 2]])
    calls = [(sample(3, 4, 5), i), (stepped(3, 4, 5), i), (sample(3, 4, 5), i.t())]
    check(program, None, *calls)


def test_sizes_of_one_break_ties_in_the_strides_of_an_indexed_tensor():
    x = sample(12).as_strided([1, 3, 1, 2], [2, 2, 2, 6])
    compare("x[:, :, i].stride()[1:]", dict(x=x, i=torch.tensor([0, 0])))
