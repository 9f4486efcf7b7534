import torch

from formulas import compare, sample, stepped


def test_which_conversions_alias():
    compare(
        """x.to(torch.float32).zero_(); x.to(torch.float32, copy=True).zero_(); x.double().zero_()
        x.to(torch.float32, memory_format=torch.preserve_format).zero_(); x.clone().zero_()
        x[0].to(torch.float32, memory_format=torch.contiguous_format).zero_()
        x.cpu().zero_(); x.contiguous(memory_format=torch.channels_last).stride()""",
        dict(x=stepped(2, 3, 4, 5)),
    )


def test_writes():
    compare(
        "x.copy_(y); x[:, 1:].fill_(2.5); x.fill_(y.sum() * 100); x[0].copy_(x[-1])",
        *(
            dict(x=stepped(3, 5, dtype=torch.int8), y=sample(*sizes, dtype=torch.int64))
            for sizes in [(3, 5), (1, 5), (3, 1), (5, 3)]
        ),
        rejected="x.fill_(y); x.fill_(300); x[0].copy_(y)",
    )
