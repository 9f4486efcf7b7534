import torch
import torch._inductor.inductor_prims  # noqa: F401 (It declares prims::fma.)

import quench
from exported_programs import check_function
from formulas import compare, sample

prims = torch.ops.prims
UNARY = """abs acos acosh asin asinh atan atanh bessel_i0 bessel_i0e bessel_i1 bessel_i1e bessel_j0
bessel_j1 cbrt ceil cos cosh digamma erf erf_inv erfc erfcx exp exp2 expm1 floor frexp
isfinite lgamma log log10 log1p log2 ndtri neg reciprocal round rsqrt sign signbit sin sinh
spherical_bessel_j0 sqrt tan tanh trunc"""
ON_FLOATS = """add sub mul div pow atan2 fmod remainder fmax fmin maximum minimum hypot nextafter
eq ne lt le gt ge igamma igammac zeta"""
ON_INTEGERS = "div gcd bitwise_and bitwise_or bitwise_xor shift_left shift_right_arithmetic"
OPTIONS = dict(device=torch.device("cpu"), requires_grad=False)


def each(names, *operands):
    return {name: getattr(prims, name)(*operands) for name in names.split()}


def test_functions_of_elements():
    def program(x, y, i):
        return (
            each(UNARY, x),
            each(ON_FLOATS, x + 2.5, y),
            each(ON_INTEGERS, i, i.abs() % 3 + 1),
            (prims.bitwise_not(i), prims.where(i > 0, x, y), prims.fma(x, y, x), prims.mul(x, 2.0)),
        )

    x = torch.linspace(-1.3, 1.6, 7)
    check_function(program, (x, torch.rand(7) + 0.5, sample(7, dtype=torch.int32)))


def test_shapes():
    def program(x, v, z):
        return (
            (prims.view_of(x), prims.view_of_dtype(x, torch.int32), prims.transpose(x, [2, 0, 1])),
            (prims.broadcast_in_dim(x, [3, 2, 5, 6], [0, 2, 3]), prims.squeeze(x, [1])),
            (prims.split_dim(x, 2, 2), prims.collapse(x, 0, 2), prims.collapse_view(x, 0, 1)),
            (prims.reshape(x, [2, 9]), prims.rev(x, [0, 2]), prims.cat([x, x], 1)),
            prims.as_strided(v, [2, 2], [1, 3], 1),
            prims.as_strided_scatter(v, v[:2], [2], [3], 1),
            (prims.clone(x), prims.convert_element_type(x, torch.int64)),
            (prims.device_put(x, x.device), prims.copy_strided(v, [2]), prims.copy_to(v * 3, v)),
            (prims.real(z), prims.imag(z), prims.conj(z) + 0, prims.conj_physical(z)),
        )

    check_function(program, (sample(3, 1, 6), sample(7), torch.randn(3, dtype=torch.complex64)))


def test_views_check_sizes_that_only_the_run_knows():
    compare(
        "torch.ops.prims.squeeze(x, [0]); torch.ops.prims.split_dim(x, 1, 2)",
        dict(x=sample(1, 6)),
        dict(x=sample(3, 5)),
    )


def test_creation():
    def program(x):
        whole, real = dict(OPTIONS, dtype=torch.int32), dict(OPTIONS, dtype=torch.float32)
        prims._sink_tokens([prims._make_token()])
        return (
            prims.iota(5, start=3, step=-2, **whole),
            prims.scalar_tensor(4, dtype=torch.int8, device=x.device),
            (prims.full([3, 2], 3, **whole), prims.full_like(x, 3, **whole), prims.fill(x, 2.5)),
            (prims.empty([3], **whole) * 0, prims.empty_strided([3], [2], **whole) * 0),
            prims.empty_permuted([2, 3], [1, 0], **whole) * 0,
            prims.uniform([5], low=2, high=3, dtype=x.dtype, device=x.device, stride=[1]).floor(),
            prims.normal([5], mean=5, std=0.01, **real).round(),
        )

    check_function(program, (sample(3),))


def test_whole_dimensions():
    def program(x, z):
        return (
            each("sum prod amax amin", x, [0, 2]),
            each("sum prod", x[0, 0, 0], []),
            (prims.var(x, [1], 0.0), prims.var(x, [0, 2], 2.0)),
            prims.svd(x[0], full_matrices=False)[1],
            (prims.fft_r2c(x, dim=[2], onesided=True), prims.fft_c2c(z, dim=[0], forward=False)),
            prims.fft_c2r(z, dim=[0], last_dim_size=5),
        )

    check_function(program, (sample(3, 2, 5), torch.randn(3, dtype=torch.complex64)))


def test_a_script_passes_keywords():
    def program(x: torch.Tensor):
        where = torch.ops.prims.iota(
            x.size(0), start=3, step=2, dtype=torch.int64, device=x.device, requires_grad=False
        )
        return torch.ops.prims.sum(x, [1], output_dtype=None) + where

    x = sample(5, 3)
    got = quench.compile(torch.jit.script(program), ["f32[N,3]"])(x)
    torch.testing.assert_close(got, x.sum(1) + torch.arange(3, 13, 2))
