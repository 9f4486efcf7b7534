import torch

from formulas import EDGES, compare, sample, stepped


def test_searches():
    def call(sequences, x):
        return dict(s=sequences.sort()[0], raw=sequences, order=sequences.argsort(), x=x)

    edges = torch.tensor([EDGES, EDGES])
    compare(
        """torch.searchsorted(s, x); torch.searchsorted(raw, x.long(), side='right', sorter=order)
        torch.bucketize(x, s[0], right=True, out_int32=True); torch.bucketize(1, s[0])
        torch.isin(x, raw); torch.isin(x, 1, invert=True)""",
        call(sample(2, 37).round(), stepped(2, 19).round()),
        call(edges, edges.clamp(-9, 9)[:, :-1]),
        call(edges.repeat(1, 9), edges),
        call(sample(2, 0), sample(2, 3)),
        call(sample(3, 4), sample(2, 3)),
        {**call(sample(2, 4), sample(2, 3)), "order": torch.full((2, 4), 4)},
    )
