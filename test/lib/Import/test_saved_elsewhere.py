"""Archives from other versions of PyTorch, other devices and other precisions."""

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils import mkldnn

import quench
from archives import rewritten
from harness import assert_same, check, script


def changed_operators(x: Tensor, n: Tensor):
    halved = n.clone()
    if x.size(0) > 2:
        halved.div_(2, rounding_mode="floor")
    spaces = torch.linspace(0, 1, 77), torch.logspace(0, 1, 77)
    return n / 2, n / (n + 9), x / n, halved, torch.full([2], 7), spaces, F.gelu(x)


@pytest.mark.parametrize("version", [2, 4, 9])
def test_old_operators_keep_their_old_meaning(tmp_path, version):
    changes = {"/version": {b"10": b"%d" % version}}
    if version < 8:  # The number of steps was optional.
        changes[".py"] = {b", 77)": b")"}
    path = rewritten(changed_operators, tmp_path / "old.pt", changes)
    call = torch.randn(3), torch.tensor([7, -7, 3])
    want = torch.jit.load(path)(*call)
    assert want[0].is_floating_point() == (version >= 4)
    assert_same(quench.compile(path, ["f32[N]", "i64[N]"])(*call), want)


def test_storages_as_the_first_archives_name_them(tmp_path):
    model, x = nn.Linear(3, 2), torch.randn(4, 3)
    path = rewritten(model, tmp_path / "old.pt", {"data.pkl": {b"tQ": b"NtQ"}})
    assert_same(quench.compile(path, ["f32[B,3]"])(x), torch.jit.load(path)(x).detach())


class OnDevice(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.home = nn.Conv1d(2, 3, 2), torch.device("cuda:1")

    def forward(self, x: Tensor):
        y = self.layer(x.to("cpu:0")) + torch.ones(1, device="cpu:0")
        return y.cpu(), self.home.type, self.home.index


def test_saved_from_cuda(tmp_path):
    model, x = OnDevice(), torch.randn(1, 2, 5)
    changes = {
        "data.pkl": {b"X\3\0\0\0cpu": b"X\6\0\0\0cuda:0"},
        ".py": {b"cpu:0": b"cuda:0", b"torch.cpu(": b"torch.cuda("},
    }
    path = rewritten(model, tmp_path / "cuda.pt", changes)
    assert_same(quench.compile(path, ["f32[B,2,T]"])(x), model(x))


def fused_for_cudnn(x: Tensor, w: Tensor):
    y = torch.cudnn_convolution_relu(x, w, None, [1, 1], [1, 1], [1, 1], 1)
    return torch.cudnn_convolution_add_relu(y, w, x, 0.5, w[0, :, 0, 0], [1, 1], [2, 2], [2, 2], 1)


def test_optimised_for_cudnn():
    x, w = torch.randn(1, 2, 5, 4), torch.randn(2, 2, 3, 3)
    y = F.conv2d(F.conv2d(x, w, padding=1).relu(), w, w[0, :, 0, 0], padding=2, dilation=2)
    model = quench.compile(script(fused_for_cudnn), example_inputs=(x, w))
    assert_same(model(x, w), (y + 0.5 * x).relu())


def small_network():
    layers = nn.Conv2d(4, 6, 3, groups=2), nn.BatchNorm2d(6), nn.ReLU(), nn.Flatten(2)
    return nn.Sequential(*layers, nn.Linear(9, 4)).eval()


class Rewritten(nn.Module):
    """The same network in each precision, and as each optimiser leaves it."""

    def __init__(self):
        super().__init__()
        self.halves, self.brains, self.doubles = (
            small_network().to(dtype) for dtype in (torch.float16, torch.bfloat16, torch.float64)
        )
        self.opaque = mkldnn.to_mkldnn(small_network())

    def forward(self, x: Tensor):
        narrow = self.halves(x.half()), self.brains(x.to(torch.bfloat16))
        return narrow, self.doubles(x.double()), self.opaque(x.to_mkldnn()).to_dense()


def test_other_precisions_and_mkldnn_modules():
    check(Rewritten(), ["f32[B,4,5,5]"], (torch.randn(2, 4, 5, 5),))


def test_optimised_for_inference():
    model = nn.Sequential(nn.Linear(5, 7), nn.BatchNorm1d(7), nn.Dropout(), nn.Linear(7, 2))
    check(torch.jit.optimize_for_inference(script(model)), ["f32[B,5]"], (torch.randn(3, 5),))
