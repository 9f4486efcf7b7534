import torch
import torch.nn.functional as F
from torch import Tensor

from formulas import compare, sample, stepped
from harness import check, raises


def test_images():
    def program(x: Tensor, grid: Tensor):
        return (
            F.grid_sample(x, grid, "bilinear", "zeros", False),
            F.grid_sample(x, grid, "nearest", "border", True),
            F.grid_sample(x, grid, "bicubic", "reflection", False),
        )

    x, grid = stepped(2, 3, 5, 7), sample(2, 3, 11, 2)
    grid[0, 0, :3, 0] = torch.tensor([torch.nan, torch.inf, -torch.inf])
    x[1, 0, 0, 0] = torch.nan
    calls = [(x, grid), (sample(2, 1, 1, 1), grid), (x, grid[:, :0])]
    check(program, None, *calls, raises(x, grid[:1]), raises(x[:, :, :0], grid))


def test_volumes_and_affine_grids():
    compare(
        """F.grid_sample(x, F.affine_grid(m, [2, 1, 3, 1, 9], True), "bilinear", "reflection", True)
        F.affine_grid(m[:, :2, 1:], x[:, 0].size(), False)""",
        dict(x=sample(2, 3, 4, 1, 5), m=sample(2, 3, 4)),
        dict(x=sample(2, 3, 4, 2, 5), m=sample(1, 3, 4)),
    )
