import torch
import torch.nn.functional as F
from torch import Tensor

from formulas import sample, stepped
from harness import check, raises


def test_fractional_pooling_and_its_inverse():
    def program(x: Tensor, samples: Tensor, width: int):
        y, indices = F.fractional_max_pool2d_with_indices(
            x, [2, 3], [3, 4], None, True, samples[..., :2]
        )
        volume = F.fractional_max_pool3d(x, [1, 2, 2], [2, 1, 5], None, False, samples[:1, :2])
        return y, volume, F.max_unpool2d(y, indices, [2, 3], [2, 3], 0, [7, width])

    samples = torch.rand(2, 5, 3)
    calls = [(stepped(2, 5, 7, 13), samples, 13)]
    check(
        program,
        None,
        *calls,
        raises(sample(2, 5, 7, 13), samples, 10),
        raises(sample(2, 5, 3, 13), samples, 13),
    )
