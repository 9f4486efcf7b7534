"""Small programs that between them use all that a .pt2 archive can hold, each with some calls."""

import collections
import copy
import io

import torch
from torch import nn
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan
from torch.export import Dim, export

import quench
from harness import assert_same

Pair = collections.namedtuple("Pair", "first second")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="tests.Pair")


def module_of(forward, **attributes):
    module = type("Program", (nn.Module,), {"forward": forward})()
    for name, value in attributes.items():
        setattr(module, name, value)
    return module


def saved(program, **options):
    torch.export.save(program, file := io.BytesIO(), **options)
    return file.getvalue()


def check_exported(program, *calls, **options):
    """Makes each call in turn on both. The arguments must be alike afterwards too."""
    model, reference = quench.compile(program, **options), copy.deepcopy(program.module())
    for number, call in enumerate(calls):
        ours, theirs = copy.deepcopy(call), copy.deepcopy(call)
        with torch.no_grad():
            assert_same(model(*ours), reference(*theirs), f"call {number}")
        assert_same(ours, theirs, f"arguments after call {number}")
    return model


def check_function(function, *calls, same=assert_same):
    """For operators that a script cannot call. All calls have the sizes of the first."""
    module = module_of(lambda self, *inputs: function(*inputs))
    model = quench.compile(export(module, copy.deepcopy(calls[0])))
    for number, call in enumerate(calls):
        same(model(*copy.deepcopy(call)), function(*copy.deepcopy(call)), f"call {number}")
    return model


def containers_and_writes():
    def forward(self, x, table, items, pair, factor):
        self.seen.add_(x.sum(0))
        with torch.no_grad():
            y = self.layers(x) * self.scale + self.plain + torch.tensor([1.0, 2, 3, 4])
        items[0].mul_(2)
        parts = [table["a"].view(-1, 2) + items[0].sum(), None, 3, x.size(0) * 2]
        y = y.masked_fill(y > 3, -torch.inf) * factor + self.seen
        return {"y": y, "parts": parts, "pair": Pair(pair.first + items[1], pair.second)}

    def call(n):
        items, pair = [torch.randn(n), torch.randn(2, 1)], Pair(torch.randn(n), torch.randn(2))
        return torch.randn(n, 4), {"a": torch.randn(2 * n)}, items, pair, 3

    module = module_of(forward, layers=nn.Sequential(nn.Linear(4, 4)), plain=torch.arange(4.0))
    module.seen, module.scale = (
        nn.Buffer(torch.zeros(4)),
        nn.Buffer(torch.rand(4), persistent=False),
    )
    n = Dim("n", max=50)
    shapes = [{0: n}, {"a": {0: 2 * n}}, [{0: n}, None], Pair({0: n}, None), None]
    return export(module, call(3), dynamic_shapes=shapes), [call(3), call(7), call(50)]


def branches_and_loops():
    def forward(self, x):
        x = torch.cond(x.sum() > 0, lambda x: x.exp(), lambda x: x * x, (x,))
        steps, x = torch.while_loop(
            lambda n, x: x.amax() > 0.1, lambda n, x: (n + 1, x / 2), (torch.tensor(0), x)
        )
        count = (x > 0.01).sum().item()
        torch._check(count >= 0)
        return steps, x[x > 0.01], torch.ones(count)

    calls = [(torch.randn(3, 4) + 1,), (torch.randn(3, 4) - 3,), (torch.full((3, 4), -0.01),)]
    return export(module_of(forward), calls[0]), calls


def maps_and_scans():
    def forward(self, x, y):
        rows = map_rows(lambda row, y: (row.sin() + y, row.sum()), x, y)
        return rows, scan(lambda total, row: (total + row * y, total * 2), y * 0, x, reverse=True)

    calls = [(torch.randn(n, 4), torch.randn(4)) for n in (3, 6)]
    return export(module_of(forward), calls[0], dynamic_shapes=[{0: Dim.DYNAMIC}, None]), calls


def arithmetic_on_sizes():
    def forward(self, x, n):
        rows, columns = x.shape
        if rows % 3 == 0 and rows * columns > 10:
            x = x.reshape(3, -1)
        sizes = rows // 2, torch.sym_max(rows, n), torch.sym_min(rows, n) - n, columns**2 % 7
        return x[:, : columns // 2] / (rows / columns), sizes

    calls = [(torch.randn(6, 4), 5), (torch.randn(9, 5), 11)]
    shapes = [{0: Dim.AUTO, 1: Dim.AUTO}, Dim.DYNAMIC]
    return export(module_of(forward), calls[0], dynamic_shapes=shapes), calls


def autocast_block():
    def forward(self, x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            y = torch.cat([self.layer(x), x])
            with torch.autocast("cpu", enabled=False):
                return self.layer(y), y

    calls = [(torch.randn(5, 4),)]
    return export(module_of(forward, layer=nn.Linear(4, 4)), calls[0]), calls


PROGRAMS = containers_and_writes, branches_and_loops, maps_and_scans, arithmetic_on_sizes
PROGRAMS += (autocast_block,)
