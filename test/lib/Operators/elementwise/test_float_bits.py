import pytest
import torch

from formulas import EDGES, compare


def exactly(got, want, where):
    torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16], ids=str)
def test_results_are_exact_down_to_the_subnormals(dtype):
    info = torch.finfo(dtype)
    x = torch.tensor([*EDGES, info.max, info.tiny, -3 * info.tiny * info.eps], dtype=dtype)
    n = torch.tensor([0, 3, -3, 140, -127, -150, 1030, -1023, -1075, 2050, -2050, 10**6])
    compare(
        "x.nextafter(x.t()); x.frexp(); x.ldexp(n); x.signbit()",
        dict(x=x[:, None], n=n),
        rejected="n.frexp()",
        same=exactly,
    )
