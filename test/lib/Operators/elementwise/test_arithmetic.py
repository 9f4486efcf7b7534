import pytest
import torch

from formulas import EDGES, assert_each_same, compare, sample, stepped


def test_broadcasting_is_decided_at_run_time():
    sizes = [(3, 19, 3, 19), (1, 19, 3, 1), (3, 1, 1, 1), (0, 5, 1, 5), (3, 2, 2, 3), (0, 1, 2, 1)]
    compare(
        "x + y; x.sub_(y, alpha=3); torch.where(x > 0, y[:1], 2); x.addcmul(y, y, value=0.5)",
        *(dict(x=sample(a, b), y=stepped(c, d)) for a, b, c, d in sizes),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_infinities_zeros_and_nans(dtype):
    edges = torch.tensor(EDGES, dtype=dtype)
    compare(
        """x / y; x % y; x // y; x.fmod(y); x.div(y, rounding_mode='trunc'); x ** y; x.atan2(y)
        x.maximum(y); x.fmin(y); x.clamp(y, y + 1); x.copysign(y); x.xlogy(y); x.logaddexp(y)
        x ** 0.5; x ** -2; 2 ** x; x.clamp(max=math.nan); (x * 2).logaddexp2(y * 2)
        (x * 1e30).hypot(y * 1e30); torch.special.xlog1py(x, y)""",
        dict(x=edges[:, None], y=edges),
        same=assert_each_same,
    )


@pytest.mark.parametrize("dtype", [torch.int64, torch.int8, torch.uint8], ids=str)
def test_integers_round_and_wrap(dtype):
    x = torch.tensor([0, 1, -1, 7, -7, 127, -127]).to(dtype)
    compare(
        "x // y; x % y; x.fmod(y); x.div(y, rounding_mode='trunc'); x ** y; x ** 5; 3 - x * 100",
        dict(x=x[:, None], y=x[1:]),
        dict(x=x[:, None], y=x),
        dict(x=x[:0, None], y=x),
        rejected="x ** -1; x.add(y, alpha=0.5); x.div_(2); x.mul_(0.5)",
    )


def test_bools():
    compare(
        "x + y; x * y; x / y; x.add(y, alpha=False); x ** 2; x ** True; x.max(y); x.clamp(0, 5)",
        dict(x=sample(19, dtype=torch.bool), y=sample(19, dtype=torch.bool)),
        rejected="x - y; 1 - x; -x; x // y; x.add_(1)",
    )


def test_numbers_must_fit_where_they_stand_for_elements():
    compare(
        """h.masked_fill(h > 0, n); h.clamp(max=n); b.clamp(min=n); b.masked_fill(b > 0, n)
        b.add(b, alpha=n); b + n; h + n; h * n; h / n; torch.where(b > 0, b, n); b ** n
        torch.where(h > 0, h, n)""",
        *(
            dict(h=sample(7, dtype=torch.float16) / 100, b=sample(7, dtype=torch.int8), n=n)
            for n in (3, 300, 100000)
        ),
    )


def test_in_place_forms_write_through_views():
    compare(
        """x[1:].mul_(y[1:]); x.t().clamp_(-1, 1); x[:, ::2].pow_(2); x.masked_fill_(y > 0, 7)
        x.lerp_(y.float(), 0.75); x.addcdiv_(y, y + 20); x.remainder_(0.7)""",
        dict(x=stepped(3, 5), y=sample(3, 5, dtype=torch.float64)),
        rejected="x[0].add_(y); x[0].masked_fill_(y > 0, 7); x.masked_fill(y, 1); x.clamp()",
    )


def test_common_divisors_and_steps():
    compare(
        "[x.gcd(y), x.lcm(y), x.gcd(y.long()), x.heaviside(y), x.ldexp(y), x.float_power(y)]",
        dict(x=sample(5, 1, dtype=torch.int8) * 14, y=sample(7, dtype=torch.int8)),
        rejected="x.heaviside(y.long()); x.float().float_power_(2)",
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64])
def test_a_number_must_fit_the_dtype(dtype):
    compare(
        """x.clamp(max=v); F.hardtanh(x, 0.0, v); torch.where(x > 0, x, v); x.masked_fill(x > 0, v)
        x.masked_fill(x > 0, torch.tensor(v, dtype=torch.float64)); x.abs().pow(v)
        torch.threshold(x, v, 0); torch.threshold(x, 0, v)""",
        *[dict(x=sample(5, dtype=dtype), v=v) for v in (2.0, 1e19, 1e39)],
    )
