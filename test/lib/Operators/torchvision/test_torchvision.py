import torch
import torchvision
from torch import Tensor

from harness import check


def boxes(count):
    corners = torch.rand(count, 2) * 30 - 4
    return torch.cat([corners, corners + torch.rand(count, 2) * 20], 1)


def test_suppression():
    def program(x: Tensor, scores: Tensor):
        return torchvision.ops.nms(x, scores, 0.3)

    check(program, None, *((boxes(n), torch.randint(9, (n,)).float()) for n in (70, 1, 0)))


def test_regions():
    def program(x: Tensor, rois: Tensor):
        return (
            torch.ops.torchvision.roi_align(x, rois, 0.5, 2, 3, -1, False),
            torch.ops.torchvision.roi_align(x, rois, 0.5, 2, 3, 2, True),
            torch.ops.torchvision.ps_roi_align(x, rois, 0.5, 2, 3, 2),
            torch.ops.torchvision.roi_pool(x, rois, 0.5, 2, 3),
            torch.ops.torchvision.ps_roi_pool(x, rois, 0.5, 2, 3),
        )

    rois = torch.cat([torch.randint(2, (25, 1)), boxes(25)], 1)
    x = torch.randn(2, 12, 11, 14)
    check(program, ["f32[B,12,H,W]", "f32[K,5]"], (x, rois), (x, rois[:0]))


def test_deformable_convolution():
    layer = torchvision.ops.DeformConv2d(4, 6, (2, 3), stride=(2, 1), padding=1, groups=2)
    arguments = torch.randn(2, 4, 7, 5), torch.randn(2, 24, 4, 5) * 2, torch.rand(2, 12, 4, 5)
    check(layer, ["f32[B,4,H,W]", "f32[B,24,?,?]", "f32[B,12,?,?]"], arguments)
