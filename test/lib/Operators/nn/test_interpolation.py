from typing import List

import torch
import torch.nn.functional as F
from torch import Tensor

from formulas import compare, sample, stepped
from harness import check, raises


def test_sizes_given_at_run_time():
    def program(x: Tensor, size: List[int]):
        return (
            F.interpolate(x, size),
            F.interpolate(x.double(), size, mode="nearest-exact"),
            F.interpolate(x, size, mode="bilinear", align_corners=True),
            F.interpolate(x, size, mode="bicubic"),
            F.interpolate(x, size, mode="bicubic", antialias=True),
        )

    x = stepped(2, 3, 7, 19)
    calls = [(x, size) for size in ([3, 5], [7, 150], [1, 1], [14, 19])]
    errors = [raises(x, [0, 2]), raises(x, [4]), raises(sample(1, 0, 2, 2), [2, 2])]
    check(program, None, *calls, (sample(0, 1, 1, 1), [2, 3]), *errors)


def test_factors_given_at_run_time():
    def program(x: Tensor, factor: float):
        return (
            F.interpolate(x, scale_factor=factor),
            F.interpolate(x[0], scale_factor=factor, mode="linear"),
            F.interpolate(x, scale_factor=[factor, 1.0], mode="bilinear", antialias=True),
            F.interpolate(x, scale_factor=[1.0, factor], mode="lanczos", antialias=True),
        )

    x = sample(1, 2, 5, 9)
    calls = [(x, factor) for factor in (0.3, 1.1, 2.1, 11.7)]
    check(program, None, *calls, raises(x, 0.1), raises(x, -1.0), raises(x, torch.nan))


def test_many_channels():
    def program(x: Tensor):
        return (
            F.interpolate(x, scale_factor=[2.0, 3.0]),
            F.interpolate(x.half(), [4, 4]),
            F.interpolate(x, scale_factor=2.0, mode="bilinear"),
            F.interpolate(x.unsqueeze(2), [2, 3, 4], mode="trilinear"),
        )

    check(program, ["f32[B,9,H,W]"], (sample(2, 9, 3, 5),), (stepped(1, 9, 1, 7),))


def test_the_operators_of_old_archives():
    compare(
        """torch.ops.aten.__interpolate(x, None, 1.7, "bilinear")
        torch.ops.aten.__interpolate(x, None, [1.7, 0.6], "nearest", None, False)
        torch.ops.aten.__upsample(x, [2, 3], None, "area"); torch.ops.aten.__upsample_nearest(x, 4)
        torch.ops.aten.__upsample_bilinear(x, None, [1, 2])""",
        dict(x=sample(1, 2, 5, 9)),
        rejected="torch.ops.aten.__upsample(x, 4, None, 'linear')",
    )


def test_bytes_are_blended_in_fixed_point():
    compare(
        """F.interpolate(x, [h, w], mode="bilinear"); F.interpolate(x, None, 1.3, "bicubic")
        F.interpolate(x, [h, w], mode="bicubic", align_corners=True)
        F.interpolate(x, [h, w], mode="bicubic", antialias=True)""",
        *(
            dict(x=torch.randint(256, sizes, dtype=torch.uint8), h=h, w=w)
            for sizes, h, w in [
                ((2, 3, 19, 30), 7, 11),
                ((1, 5, 1, 6), 3, 17),
                ((1, 1, 4, 9), 4, 2),
            ]
        ),
        rejected='F.interpolate(x[0], [w], mode="linear")',
    )
