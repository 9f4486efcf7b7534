"""Archives with the packed weights of XNNPACK, which LibTorch may lack, or other custom classes."""

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import quench
from archives import rewritten
from commands import output_of
from harness import assert_same


class Holder(nn.Module):
    def __init__(self, state):
        super().__init__()
        self.packed = state
        self.after = 0

    def forward(self, x: Tensor):
        return x


def with_custom_class(path, space, name, state, result):
    """Turns the tuple into the pickled state of an object."""
    module = f"__torch__.torch.classes.{space}"
    code = {b"packed : ": f"packed : {module}.{name} # ", b"return x": f"return {result}"}
    data = {
        b"packed": f"packedc{module}\n{name}\n)".encode() + b"\x81",
        b"X\5\0\0\0after": b"bX\5\0\0\0after",
    }
    code = {old: new.encode() for old, new in code.items()}
    return rewritten(Holder(state), path, {".py": code, "data.pkl": data})


W, K, B = torch.randn(6, 4), torch.randn(4, 2, 3, 2), torch.randn(4)
LAYERS = {
    "linear": ("Linear", (W, None, None, None), lambda x: F.linear(x, W)),
    "conv2d": (
        "Conv2d",
        (K, B, [2, 1], [1, 0], [1, 2], 2, 0.0, None),
        lambda x: F.conv2d(x, K, B, [2, 1], [1, 0], [1, 2], 2).relu(),
    ),
    "conv2d_transpose": (
        "TransposeConv2d",
        (K, B, [2, 3], [1, 0], [0, 2], [1, 2], 2, -1, 2.5),
        lambda x: F.conv_transpose2d(x, K, B, [2, 3], [1, 0], [0, 2], 2, [1, 2]).clamp(-1, 2.5),
    ),
}


def packed_in_advance(path, stem):
    name, state, _ = LAYERS[stem]
    run = f"ops.prepacked.{stem}_clamp_run(x, self.packed)"
    return with_custom_class(path, "xnnpack", f"{name}OpContext", state, run)


def packed_in_the_call(path, stem):
    state = LAYERS[stem][1]
    parts = ", ".join(f"(self.packed)[{i}]" for i in range(len(state)))
    run = f"return ops.prepacked.{stem}_clamp_run(x, ops.prepacked.{stem}_clamp_prepack({parts}))"
    return rewritten(Holder(state), path, {".py": {b"return x": run.encode()}})


@pytest.mark.parametrize("archive", [packed_in_advance, packed_in_the_call])
@pytest.mark.parametrize("stem", LAYERS)
def test_a_packed_layer_is_the_plain_one(tmp_path, stem, archive):
    path = archive(tmp_path / "model.ptl", stem)
    x = torch.randn(2, 4, 5, 4)
    assert_same(quench.compile(path, ["f32[B,4,H,4]"])(x), LAYERS[stem][2](x))
    assert "1 call matches" in output_of("quench", "verify", path, "--input=f32[2,4,5,4]")


def test_a_packed_convolution_keeps_the_format_of_its_input(tmp_path):
    model = quench.compile(packed_in_advance(tmp_path / "model.ptl", "conv2d"), ["f32[?,4,?,?]"])
    for layout in torch.contiguous_format, torch.channels_last:
        x = torch.randn(2, 4, 5, 6).contiguous(memory_format=layout)
        assert model(x).is_contiguous(memory_format=layout)


def test_a_state_of_other_types_is_refused(tmp_path):
    run = "ops.prepacked.linear_clamp_run(x, self.packed)"
    path = with_custom_class(tmp_path / "model.ptl", "xnnpack", "LinearOpContext", (1, 2), run)
    with pytest.raises(quench.CompileError, match="cannot be loaded"):
        quench.compile(path, ["f32[4]"])


@pytest.mark.parametrize(
    ("space", "message"),
    [("text", r"custom classes.*torch\.classes\.text\.Vocab;"), ("vulkan", "packed for Vulkan")],
)
def test_an_unknown_class_is_named(tmp_path, space, message):
    path = with_custom_class(tmp_path / "model.pt", space, "Vocab", (1, 2), "ops.text.f(x)")
    with pytest.raises(quench.CompileError, match=message) as caught:
        quench.compile(path, ["f32[4]"])
    assert "--ops" not in str(caught.value)
