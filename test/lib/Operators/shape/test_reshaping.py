import torch

from formulas import sample
from harness import check, raises


def test_views_as_other_dtypes():
    def program(x):
        torch.atleast_3d(x[0, 0]).zero_()
        # TorchScript reads `view(dtype)` as a list of sizes, so only printed graphs hold that one.
        return [
            torch.view_copy(x, dtype=dtype) for dtype in (torch.int16, torch.int32, torch.int64)
        ]

    check(program, None, (sample(3, 4),), (sample(1, 2),), raises(torch.zeros(2, 3)))
