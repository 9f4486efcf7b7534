import torch

from harness import check, raises


def test_windows_of_any_length():
    def program(n: int, periodic: bool):
        return (
            torch.hann_window(n),
            torch.hamming_window(n, periodic, dtype=torch.float64),
            torch.hamming_window(n, periodic, 0.7, 0.2),
            torch.blackman_window(n, periodic, dtype=torch.float64),
            torch.bartlett_window(n, periodic),
            torch.kaiser_window(n, periodic, 5.0, dtype=torch.float64),
        )

    calls = [(n, periodic) for n in [0, 1, 2, 9, 64] for periodic in [False, True]]
    check(program, None, *calls, raises(-1, True))
