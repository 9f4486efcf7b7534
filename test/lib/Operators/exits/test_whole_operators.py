"""The layers that accelerators know by name stay whole in an ONNX file, with LibTorch's answers."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from exits import check_exit


@pytest.fixture
def operators(tmp_path):
    def compare(program, text, *tensors, options=()):
        model = check_exit(tmp_path, program, [text], [(x,) for x in tensors], ".onnx", *options)
        return list(model.operators())

    return compare


def varied(model):
    for tensor in model.state_dict().values():
        if tensor.is_floating_point() and tensor.dim() == 1:
            tensor.uniform_(0.5, 1.5)
    return model


def test_convolutions_and_norms(operators):
    model = nn.Sequential(
        nn.Conv2d(4, 6, (3, 2), padding="same", groups=2),
        nn.BatchNorm2d(6),
        nn.ConvTranspose2d(6, 4, 3, 2, 1, 1),
        nn.InstanceNorm2d(4, affine=True),
        nn.GroupNorm(2, 4),
        nn.LayerNorm(10, bias=False),
    )
    found = operators(varied(model), "f32[B,4,H,5]", torch.randn(2, 4, 3, 5))
    assert {"Conv", "BatchNormalization", "ConvTranspose", "LayerNormalization"} <= set(found)
    assert found.count("InstanceNormalization") == 2 and "MatMul" not in found


def test_a_transposed_convolution_that_onnx_runtime_gets_wrong_is_taken_apart(operators):
    model = nn.ConvTranspose2d(2, 4, (4, 5), (3, 2), (1, 2), (2, 3), 2, dilation=4)
    assert "ConvTranspose" not in operators(model, "f32[B,2,4,4]", torch.randn(2, 2, 4, 4))


def test_activations(operators):
    def program(x: Tensor):
        smooth = F.gelu(x), F.gelu(x, approximate="tanh"), F.silu(x), x.softmax(0), x.log_softmax(1)
        return smooth, F.relu6(x), F.hardswish(x), F.hardsigmoid(x), F.leaky_relu(x, 0.2), x.relu()

    spoilt = torch.tensor([[1.0, math.nan], [-4.0, 7.0], [0.5, -0.5]])
    found = set(operators(program, "f32[N,M]", torch.randn(3, 5) * 3, spoilt))
    assert found == set(
        "Gelu Sigmoid Mul Softmax LogSoftmax Clip HardSwish HardSigmoid LeakyRelu Relu".split()
    )


def test_a_query_that_sees_nothing_gives_zeros(operators):
    def program(x: Tensor):
        return F.scaled_dot_product_attention(
            x, x, x, torch.ones(x.size(1), x.size(1)).tril(-1) > 0
        )

    assert "Softmax" in operators(program, "f32[2,T,4]", torch.randn(2, 5, 4))


def pools(x: Tensor):
    maxima = (
        F.max_pool2d(x, 3, 2, 1),
        F.max_pool2d(x, 2, 2, 1, ceil_mode=True),
        F.max_pool1d(x[0], 2, dilation=2),
    )
    means = F.avg_pool2d(x, 3, 2, 1, count_include_pad=False), F.avg_pool2d(x, 3, 2, 1, True)
    return maxima, means, F.adaptive_avg_pool2d(x, 1)


def test_pooling_keeps_nan_and_minus_infinity(operators):
    spoilt = torch.randn(1, 2, 6, 7)
    spoilt[0, 0, 2, 3], spoilt[0, 1, :4] = math.nan, -math.inf
    found = operators(pools, "f32[1,2,H,W]", torch.randn(1, 2, 5, 8), spoilt)
    assert found.count("AveragePool") == 2 and {"MaxPool", "GlobalAveragePool"} <= set(found)


def test_precision_fast_leaves_max_pool_alone(operators):
    x, options = torch.randn(1, 2, 6, 6), ["--precision=fast"]
    assert operators(nn.MaxPool2d(2), "f32[1,2,6,6]", x, options=options) == ["MaxPool"]


class Recurrent(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor):
        return self.layer(x)


@pytest.mark.parametrize(
    "name, options", [("LSTM", {}), ("GRU", {}), ("RNN", {"nonlinearity": "relu", "bias": False})]
)
def test_recurrent_layers(operators, name, options):
    model = Recurrent(getattr(nn, name)(3, 5, 2, batch_first=True, bidirectional=True, **options))
    found = operators(model, "f32[B,T,3]", torch.randn(2, 4, 3), torch.randn(1, 1, 3))
    assert found.count(name) == 4 and "Loop" not in found


def test_resizing(operators):
    def program(x: Tensor):
        return (
            F.interpolate(x, scale_factor=3.0),
            F.interpolate(x, [7, 1], mode="bilinear"),
            F.interpolate(x, [4, 9], mode="bicubic", align_corners=True),
            F.interpolate(x[:, :, 0], scale_factor=2.0, mode="linear"),
            F.interpolate(
                x, scale_factor=1.7, mode="bilinear"
            ),  # Its samples are not by the sizes.
        )

    assert operators(program, "f32[1,2,H,W]", torch.randn(1, 2, 5, 6)).count("Resize") == 4


def test_stft(operators):
    def program(x: Tensor):
        window = torch.hann_window(12)
        return torch.stft(x, 16, 4, 12, window, normalized=True, return_complex=True).abs()

    assert "STFT" in operators(program, "f32[B,T]", torch.randn(2, 45))


def test_sorts_sums_and_selections_need_no_loop(operators):
    def program(x: Tensor):
        ordered = x.sort(dim=1, stable=True), x.topk(2, largest=False)[0], x.sort(0, True)[0]
        return ordered, x.cumsum(1), (x > 0).nonzero()

    x = torch.tensor([[2.0, math.nan, math.inf, 2.0, -1.0], [0.0, 3.0, -math.inf, -0.0, 1.0]])
    found = set(operators(program, "f32[N,M]", x))
    assert {"TopK", "CumSum", "NonZero"} <= found and "Loop" not in found
