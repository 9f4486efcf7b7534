"""Saves a model with no weights, whose state has values of every kind and is read in each call."""

import sys
from typing import Dict, List, Optional, Tuple

import torch
from torch import Tensor


class Entry:
    def __init__(self, rows: Tensor, label: str) -> None:
        self.rows = rows
        self.label = label


class Stateful(torch.nn.Module):
    last: Optional[Tensor]
    entries: List[Entry]
    totals: Dict[str, List[float]]
    pair: Optional[Tuple[Tensor, complex]]

    def __init__(self) -> None:
        super().__init__()
        self.last, self.entries, self.totals, self.pair, self.calls = None, [], {}, None, 0

    def forward(self) -> Tuple[float, str]:
        total, labels = 0.0, ""
        last, pair = self.last, self.pair
        if last is not None:
            total += float(last[-4:].add_(1).sum())
        if pair is not None:
            total += float(pair[0][-1]) + abs(pair[1])
        for entry in self.entries:
            total += float(entry.rows[-2:].sum())
            labels += entry.label
        for numbers in self.totals.values():
            total += sum(numbers)
        self.calls += 1
        rows = torch.ones(self.calls % 3, 3)
        self.last = rows if self.calls % 2 == 0 else rows.t()[0].long()
        self.pair = (torch.arange(2)[1:], complex(total, 1.0))
        self.entries.append(Entry(rows, str(self.calls)))
        self.totals["first"] = [total]
        self.totals[str(self.calls)] = self.totals["first"]
        return total, labels


if __name__ == "__main__":
    torch.jit.script(Stateful()).save(sys.argv[1])
