"""Models as PyTorch's eager-mode and FX workflows quantise them."""

from pathlib import Path

import pytest
import torch
from torch import Tensor, nn
from torch.ao import quantization
from torch.ao.nn.quantized import FloatFunctional
from torch.ao.quantization import quantize_fx
from torch.nn.utils import rnn

import quench
from harness import check, reloaded, script

HAS_VNNI = "avx512_vnni" in Path("/proc/cpuinfo").read_text()


def check_closely(model, inputs, *calls, **options):
    """A rare value at a tie takes the other integer, and moves a few results a little."""
    scripted = script(model)
    ours, theirs = quench.compile(scripted, inputs, **options), reloaded(scripted)
    for call in calls:
        with torch.no_grad():
            results = zip(ours(*call), theirs(*call), strict=True)
        for number, (got, want) in enumerate(results):
            assert got.shape == want.shape and got.dtype == want.dtype
            errors = (got - want).abs().flatten() / want.abs().max()
            assert errors.max() < 0.02, f"result {number}"
            assert errors.quantile(0.75) < 1e-5, f"result {number}"


class Dynamic(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(11, 10)
        self.bags = nn.EmbeddingBag(11, 5, mode="sum")
        self.whole, self.channels = nn.Linear(10, 7), nn.Linear(10, 83, bias=False)
        self.halves = nn.Linear(10, 3)
        self.lstm = nn.LSTM(10, 6, num_layers=2, bidirectional=True, batch_first=True)
        self.gru, self.cell = nn.GRU(10, 5), nn.LSTMCell(10, 4)

    def forward(self, tokens: Tensor, x: Tensor, lengths: Tensor):
        packed = rnn.pack_padded_sequence(x, lengths, batch_first=True)
        return (
            self.words(tokens),
            self.bags(tokens.flatten(), torch.tensor([0, 1])),
            self.whole(x),
            self.channels(x),
            self.halves(x),
            self.lstm(x)[0],
            self.gru(packed)[1],
            self.cell(x[0])[1],
        )


def test_dynamic_quantisation():
    usual = quantization.default_dynamic_qconfig
    choices = {
        "words": quantization.float_qparams_weight_only_qconfig,
        "bags": quantization.float_qparams_weight_only_qconfig,
        "channels": quantization.per_channel_dynamic_qconfig,
        "halves": quantization.float16_dynamic_qconfig,
    } | dict.fromkeys(["whole", "lstm", "gru", "cell"], usual)
    model = quantization.quantize_dynamic(Dynamic().eval(), choices)
    check_closely(
        model,
        ["i64[B,T]", "f32[B,T,10]", "i64[B]"],
        (torch.randint(11, (3, 5)), torch.randn(3, 5, 10), torch.tensor([5, 4, 2])),
        (torch.randint(11, (1, 1)), torch.rand(1, 1, 10) * 1e-3, torch.tensor([1])),
    )


class Static(nn.Module):
    def __init__(self, last):
        super().__init__()
        self.quant, self.dequant = quantization.QuantStub(), quantization.DeQuantStub()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.ReLU())
        self.wide = nn.Conv2d(16, 70, 3, padding=(2, 1), dilation=(2, 1), bias=False)
        self.depthwise = nn.Sequential(nn.Conv2d(16, 16, 3, padding=1, groups=16), nn.Hardswish())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 16, 1), nn.Hardsigmoid())
        self.grouped = nn.Sequential(nn.Conv2d(32, 12, 1, groups=2), nn.ReLU6(), nn.MaxPool2d(2))
        self.up, self.line = last, nn.Conv1d(12, 5, 3, 2, 1)
        self.volume = nn.Conv3d(1, 2, 2)
        self.head = nn.Sequential(nn.Linear(12, 9), nn.ReLU(), nn.Dropout(), nn.Linear(9, 4))
        self.add, self.mul, self.cat = FloatFunctional(), FloatFunctional(), FloatFunctional()

    def forward(self, image: Tensor):
        x = self.stem(self.quant(image))
        y = self.add.add_relu(x, self.depthwise(x))
        z = self.grouped(self.cat.cat([self.mul.mul(y, self.gate(x)), x], 1))
        return (
            self.dequant(self.wide(x)),
            self.dequant(self.up(z)),
            self.dequant(self.line(z.flatten(2))),
            self.dequant(self.volume(z.unsqueeze(1))),
            self.dequant(self.head(z.permute(0, 2, 3, 1))),
        )


IMAGES = [(torch.randn(2, 3, 18, 22, generator=torch.Generator().manual_seed(0)),)]
# Beyond the calibrated range activations pass 127, where LibTorch's sums saturate without VNNI.
IMAGES.append((IMAGES[0][0][:1, :, :9, :13] * (2 if HAS_VNNI else 0.5),))
LOPSIDED = quantization.QConfig(
    activation=quantization.default_observer,
    weight=quantization.MinMaxObserver.with_args(dtype=torch.qint8),
)


def statically_quantized(qconfig, last):
    model = Static(last).eval()
    model.qconfig, model.up.qconfig = qconfig, quantization.default_qconfig
    quantization.fuse_modules(model, [["stem.0", "stem.1", "stem.2"], ["head.0", "head.1"]], True)
    quantization.prepare(model, inplace=True)(*IMAGES[0])
    return quantization.convert(model)


def test_eager_mode_per_channel():
    model = statically_quantized(quantization.get_default_qconfig("x86"), nn.Identity())
    check_closely(model, ["f32[B,3,H,W]"], *IMAGES)


def test_frozen_with_weights_that_have_zero_points(monkeypatch):
    # The default engine's transposed convolution is far from the float one on some processors.
    monkeypatch.setattr(torch.backends.quantized, "engine", "fbgemm")
    model = torch.jit.freeze(
        script(statically_quantized(LOPSIDED, nn.ConvTranspose2d(12, 5, 3, 2)))
    )
    check_closely(model, ["f32[2,3,18,22]"], IMAGES[0])


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU())
        self.inner, self.norm = nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(16)
        self.head = nn.Linear(16, 5)

    def forward(self, image: Tensor):
        x = self.stem(image)
        y = self.norm(torch.cat([(x + self.inner(x)).relu(), nn.functional.silu(x)], 1))
        return y, self.head(torch.flatten(nn.functional.adaptive_avg_pool2d(y, 1), 1))


def test_fx_graph_mode():
    mapping = quantization.get_default_qconfig_mapping("x86")
    prepared = quantize_fx.prepare_fx(Residual().eval(), mapping, IMAGES[0])
    prepared(*IMAGES[0])
    model = quantize_fx.convert_fx(prepared)
    check_closely(model, ["f32[B,3,H,W]"], *IMAGES)


def test_convolutions_round_as_libtorch_does():
    """One tie in a million is enough to change a deep network's results."""
    if not HAS_VNNI:
        pytest.skip("LibTorch takes another kernel without VNNI")
    layers = nn.Conv2d(4, 104, 1), nn.Conv2d(104, 104, 3, groups=104), nn.Conv2d(104, 16, 1)
    model, x = quantization.QuantWrapper(nn.Sequential(*layers)).eval(), torch.randn(2, 4, 150, 150)
    model.qconfig = quantization.get_default_qconfig("x86")
    quantization.prepare(model, inplace=True)(x[:1, :, :9])
    check(quantization.convert(model), ["f32[2,4,150,150]"], (x,))


@pytest.mark.parametrize("channels", [1, 4])
def test_a_dilated_window_over_few_channels(channels):
    layer, x = nn.Conv2d(channels, 5, 3, dilation=2), torch.rand(2, channels, 9, 11)
    model = quantization.QuantWrapper(layer).eval()
    model.qconfig = quantization.get_default_qconfig("x86")
    quantization.prepare(model, inplace=True)(x)
    check_closely(quantization.convert(model), [f"f32[B,{channels},H,W]"], (x,))


def test_trained_for_quantisation_but_not_converted():
    model = quantization.QuantWrapper(nn.Conv2d(3, 4, 1))
    model.qconfig = quantization.get_default_qat_qconfig("x86")
    quantization.prepare_qat(model, inplace=True)(*IMAGES[0])
    model.apply(quantization.disable_observer)
    check(torch.jit.trace(model.eval(), IMAGES[1]), ["f32[1,3,9,13]"], IMAGES[1])
