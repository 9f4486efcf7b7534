import torch
from torch import Tensor

from formulas import compare, sample, stepped
from harness import check, raises


def noise(*sizes, dtype=torch.complex64):
    return torch.randn(sizes, dtype=dtype)


def test_lengths_known_only_at_run_time():
    def program(x: Tensor, n: int):
        spectrum = torch.fft.rfft(x, n)
        return spectrum, torch.fft.irfft(spectrum * (1 + 2j), n, norm="ortho")

    # One stage, several, the largest radix, and primes beyond it.
    lengths = [1, 2, 7, 64, 65, 400, 3 * 37, 2 * 257, 263, 2 * 263, 263 * 269, 8192, 3**9]
    calls = [(stepped(2, n, dtype=torch.float64), n) for n in lengths]
    x = sample(3, 300, dtype=torch.float64)
    resized = [(x, 12), (x, 1000), (x, 1009), (x[:, :0], 5), (x[:, :0], 263)]
    check(program, None, *calls, *resized, raises(x, 0), raises(x, -1))


def test_lengths_known_at_compile_time():
    compare(
        """torch.fft.fft(z); torch.fft.ifft(z, 263, norm='forward'); torch.fft.hfft(z, 77)
        torch.fft.ihfft(z.real > 0, 3, 0); torch.fft.rfft(-z.abs(), 20)[:, ::10].angle()""",
        {"z": noise(2, 96)},
        inputs=["c64[2,96]"],
        rejected="""torch.fft.rfft(z); torch.fft.fft(z, norm='none'); torch.fft.fft(z[0, 0])
        torch.fft.fft(z.real.half()); torch.fft.irfft(z[:, :1])""",
    )


def test_several_dimensions():
    compare(
        """torch.fft.fftn(z, norm='ortho'); torch.fft.rfft2(z.imag, [5, -1], [2, 0])
        torch.fft.hfftn(z, [2, 7]); torch.fft.ifftn(z.real, None, z.size()[:0])
        torch._fft_c2r(z, [1], 2, 7); torch._fft_c2c(z, [1], 0, False)
        torch._fft_r2c(z.real, [1], 1, False)""",
        {"z": noise(3, 4, 5)},
        inputs=["c64[3,4,5]"],
        rejected="torch.fft.fftn(z, None, [0, -3]); torch.fft.fft2(z, [2]); torch.fft.fftn(z, [0])",
    )


def test_frequencies_and_shifts():
    def program(x: Tensor):
        n = x.size(0)
        return (
            torch.fft.fftfreq(n, 0.3),
            torch.fft.rfftfreq(n, dtype=torch.float64),
            torch.fft.fftshift(x),
            torch.fft.ifftshift(x, [0]),
        )

    check(program, None, (sample(5, 4),), (sample(4, 3),), (sample(1, 0),), (sample(0, 1),))
