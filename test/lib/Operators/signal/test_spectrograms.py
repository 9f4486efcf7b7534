import torch

from formulas import compare, sample


def test_stft_with_each_option():
    compare(
        """torch.stft(x, 16, hop, 11, w, normalized=True, return_complex=True)
        torch.stft(x[0], 16, pad_mode='circular', onesided=False, return_complex=False)
        torch.stft(x, 16, hop, 11, w * 1j, center=False, align_to_window=True)""",
        *[{"x": sample(2, n), "w": sample(11), "hop": 3} for n in [40, 41, 16, 15, 9, 8]],
        {"x": sample(1, 30), "w": sample(10), "hop": 3},
        {"x": sample(1, 30), "w": sample(11), "hop": 0},
        {"x": sample(1, 30), "w": sample(11), "hop": 2**62},
        rejected="torch.stft(x.long(), 16, return_complex=True)",
    )


def test_istft_with_each_option():
    def call(frames, hop, length, window):
        z = torch.randn(2, 15, frames, dtype=torch.complex128)
        return {"z": z, "w": window.double(), "hop": hop, "n": length}

    window = torch.rand(12) + 0.5
    compare(
        """torch.istft(z[:, :8], 15, hop, 12, w, normalized=True, length=n)
        torch.istft(z[0], 15, center=False)
        torch.istft(z, 15, hop, 12, w * (1 + 2j), return_complex=True)""",
        *[call(6, hop, n, window) for hop, n in [(1, 9), (5, 20), (12, 50), (4, 40), (13, 9)]],
        call(1, 3, 4, window),
        call(6, 3, 0, window),
        call(0, 3, 4, window),
        call(6, 12, 30, torch.hann_window(12)),
        rejected="torch.istft(z.real, 15); torch.istft(z, 16)",
    )
