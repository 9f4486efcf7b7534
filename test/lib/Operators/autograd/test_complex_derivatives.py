"""Gradients through complex tensors and Fourier transforms, compared with LibTorch's."""

import pytest
import torch

import quench
from expressions import scripted
from harness import assert_same, reloaded

# Each uses the real matrices `x` and `y`, or the complex `z` and `w` that are made of them.
FUNCTIONS = [
    "z.abs() + z.angle() + z.sgn() + z.conj() * w + z.real * w.imag",
    "z.exp() + z.sin() * z.cos() + z.sinh() + z.cosh() + z.tanh() + z.expm1() + z.sigmoid()",
    "z / (w + 3) + (z + 3).log() + (z + 3).sqrt() + (z + 3).rsqrt() + (z + 3).log1p()",
    "(z + 0.1j).asin() + (z + 0.1j).acosh() + (z / 4).atanh() + (z / 4).atan() + (z / 4).asinh()",
    "z**2 + z**4 + (z + 3) ** w + 2**z",
    "torch.polar(x, y) + x.to(torch.complex128) * 1j",
    "z @ w.mH + z.sum() + z.prod(1) + z.cumsum(1).mean(1) + z.norm()",
    "torch.view_as_complex(torch.view_as_real(z).flip(2)) * z[:, torch.tensor([0, 0, 1])][:, :1]",
    "z.index_add(1, torch.tensor([1, 1]), w[:, :2] * z[:, :2])",
    "u = z * 2; u.real.mul_(y.detach()); torch.view_as_real(u)[0, :, 1] = x[0]; u",
]
TRANSFORMS = [
    "torch.fft.ifft(torch.fft.fft(z) * w, 7, norm='ortho')",
    "torch.fft.irfft(torch.fft.rfft(x).abs() * z[:, :1], 6)",
    "torch.fft.irfft2(z) + torch.fft.hfft(w)",
]
SPECTROGRAMS = [
    "torch.stft(x, 8, 2, window=y[0, :8], return_complex=True).abs()",
    "torch.istft(torch.stft(x, 8, 2, return_complex=True) * z[0, 1], 8, 2, window=y[0, :8] + 4)",
]
MATRICES = [
    "torch.linalg.solve(z, w) + torch.linalg.inv(z) * torch.linalg.det(w)",
    "torch.linalg.cholesky(z @ z.mH + torch.eye(3)) * torch.linalg.slogdet(w)[0]",
    "torch.linalg.eigh(z + z.mH)[1].abs() * torch.linalg.eigvalsh(w + w.mH)",
    "e, v = torch.linalg.eig(z); (v * e.exp()) @ v.inverse() + torch.linalg.eigvals(x).abs().sum()",
    "u, s, v = torch.linalg.svd(z); u @ v * s",
]


def slopes(text):
    *statements, value = text.split("; ")
    return statements + [
        f"total = (({value}) * (1 + 2j)).real.sin().sum() + (x * y).sum()",
        "gx, gy = torch.autograd.grad([total], [x, y], create_graph=True)",
        "assert gx is not None and gy is not None",
        "r += [gx, gy]",
    ]


def compare(expressions, sizes, *calls, twice=False):
    lines = ["def program(x, y):", "r: List[Tensor] = []"]
    lines += ["z = torch.complex(x.requires_grad_(), y.requires_grad_())"]
    lines += ["w = torch.complex(y.flip(0), x * 0.5)"]
    for text in expressions:
        lines += slopes(text) + slopes("r[-2] * r[-1]") * twice
    program = scripted("\n  ".join([*lines, "return r\n"]))
    ours = quench.compile(program, [f"f64[{sizes}]"] * 2)
    for call in calls:
        theirs = reloaded(program)  # From the second call on, its optimiser fails on these.
        assert_same(ours(*[x.clone() for x in call]), theirs(*[x.clone() for x in call]))


def draw(*sizes):
    torch.manual_seed(0)
    return (torch.rand(2, *sizes, dtype=torch.float64) * 2 - 1).unbind()


def test_functions_also_on_the_axes():
    x, y = draw(2, 3)
    compare(FUNCTIONS, "2,3", (x, y), (x * (x > 0), y * (y > 0)))


def test_second_derivatives_across_the_axes():
    x, y = draw(2, 3)
    expressions = ["z.sin() * (z + 3).log()", "(z + 2).abs()", "torch.fft.rfft(x * y)"]
    compare(expressions, "2,3", (x, y), (x * (x > 0), y * (y > 0)), twice=True)


def test_transforms_of_a_known_length():
    compare(TRANSFORMS, "2,5", draw(2, 5))


def test_a_transform_of_any_length():
    compare(["torch.fft.rfft(x * y)"], "2,N", draw(2, 1), draw(2, 96), draw(2, 263))


def test_spectrograms():
    compare(SPECTROGRAMS, "2,N", draw(2, 9), draw(2, 16))


def test_linear_algebra():
    compare(MATRICES, "3,3", draw(3, 3))


@pytest.mark.parametrize(
    ("output", "seed"), [("z", "None"), ("z", "x"), ("z.abs()", "z"), ("x.view(x.dtype)", "x")]
)
def test_seeds_and_outputs_that_libtorch_rejects(output, seed):
    program = scripted(
        "def program(x):\n  z = x.requires_grad_() * 1j\n"
        f"  seeds: List[Optional[Tensor]] = [{seed}]\n"
        f"  return torch.autograd.grad([{output}], [x], seeds)\n"
    )
    with pytest.raises(RuntimeError):
        program(torch.ones(1))
    with pytest.raises(quench.CompileError, match="every call of forward raises"):
        quench.compile(program, ["f32[1]"])
