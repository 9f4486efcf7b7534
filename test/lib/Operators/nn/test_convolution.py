import pytest
import torch

from formulas import compare, sample, stepped
from harness import check, raises


def test_only_an_empty_batch_may_be_transposed_into_an_empty_image():
    compare(
        "F.conv_transpose1d(x, w, None, [1], [p])",
        *(
            dict(x=sample(n, 2, 1).double(), w=sample(2, 3, 4).double(), p=p)
            for n in (0, 2)
            for p in (1, 2, 3)
        ),
    )


def test_only_an_empty_batch_may_be_transposed_from_an_empty_image():
    compare(
        "F.conv_transpose2d(x, w, None, [s, s])",
        *(
            dict(x=sample(n, 2, 3, 0).double(), w=sample(2, 3, k, k).double(), s=s)
            for n in (0, 2)
            for k, s in [(2, 2), (3, 1), (1, 2)]
        ),
    )


def test_options_known_at_run_time():
    options = [(1, 0, 1, 1), (2, 3, 2, 2), (3, 1, 1, 4), (0, 0, 1, 1), (1, -1, 1, 1), (1, 0, 9, 1)]
    compare(
        "F.conv1d(x, w[:, : 4 // g], b, [s], [p], [d], g); F.conv1d(x[0], w, None, 1, 'same', [d])",
        *(
            dict(x=stepped(2, 4, 13), w=sample(8, 4, 4), b=sample(8), s=s, p=p, d=d, g=g)
            for s, p, d, g in [*options, (1, 0, 1, 3), (1, 2**62, 1, 1)]
        ),
        rejected="F.conv1d(x, w, b[1:]); F.conv1d(x, w.double()); F.conv1d(x, w[:0])",
    )


@pytest.mark.parametrize(
    "layer",
    [
        lambda: torch.nn.Conv2d(4, 19, 3, padding=1),
        lambda: torch.nn.Conv2d(4, 6, (3, 2), (2, 1), (0, 2), (1, 2), groups=2, bias=False),
        lambda: torch.nn.Conv2d(4, 4, 3, 2, 1, groups=4),
        lambda: torch.nn.Conv2d(4, 5, 1).bfloat16(),
        lambda: torch.nn.Conv3d(4, 3, (2, 3, 1), (1, 2, 2), 1).double(),
        lambda: torch.nn.ConvTranspose1d(4, 3, 4, 2, 1),
        lambda: torch.nn.ConvTranspose2d(4, 6, (3, 2), (2, 3), (1, 0), 1, 2, dilation=(2, 1)),
    ],
    ids=["padded", "grouped", "depthwise", "pointwise", "3d", "transposed", "transposed_grouped"],
)
def test_layers(layer):
    module = layer()
    places, dtype = [7, 9, 5][: module.weight.dim() - 2], module.weight.dtype
    check(
        module,
        None,
        (sample(3, 4, *places, dtype=dtype),),
        (stepped(1, 4, *places, dtype=dtype),),
        (sample(0, 4, *places, dtype=dtype),),
        raises(sample(1, 3, *places, dtype=dtype)),
        raises(sample(1, 4, 0, *places[1:], dtype=dtype)),
    )


def test_traced_layers_of_static_sizes():
    layers = torch.nn.Sequential(
        torch.nn.Conv2d(3, 8, 3, 2),
        torch.nn.Conv2d(8, 8, 2, padding="same", groups=8),
        torch.nn.ConvTranspose2d(8, 1, 2, 2),
    )
    x = sample(2, 3, 9, 11)
    check(torch.jit.trace(layers, x), ["f32[2,3,9,11]"], (x,))


def test_time_batch_channel_order():
    compare(
        "torch.conv_tbc(x, w, w[0, 0], p)",
        *(
            dict(x=sample(t, 2, 5), w=sample(3, 5, 17), p=p)
            for t, p in [(9, 0), (1, 4), (7, -1), (2, 0), (1, 0)]
        ),
        dict(x=stepped(4, 2, 5), w=sample(3, 5, 1), p=0),
    )
