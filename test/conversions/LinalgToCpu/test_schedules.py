"""The schedules that sizes and strides choose among, each around the edges of its choice."""

import math
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import quench
from harness import check, script
from memory import peak_growth
from threads import IS_NATIVE, check_on_threads

CPUS = ["native", "x86-64-v2"] if IS_NATIVE else ["native"]


def product(x: Tensor, y: Tensor):
    return (x @ y).relu() + 1


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("k, n", [(1030, 70), (4700, 129), (70, 1), (70, 2), (333, 3), (40_000, 4)])
def test_deep_and_narrow_layers(k, n, cpu, tmp_path):
    calls = [(torch.randn(rows, k),) for rows in (0, 1, 3, 7, 55, 131)]
    layers = nn.Sequential(nn.ReLU(), nn.Linear(k, n))
    check_on_threads(layers, [f"f32[B,{k}]"], calls, tmp_path, cpu=cpu)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("columns", ["N", 64])
def test_few_rows_read_the_right_operand_where_it_lies(columns, cpu, tmp_path):
    def transposed(x: Tensor, y: Tensor):
        return product(x, y.transpose(1, 2))

    sizes = [(1, 1, 1), (1, 0, 5), (3, 17, 0), (8, 70, 33), (9, 70, 33), (2, 9001, 9)]
    calls = [
        (torch.randn(2, m, k), torch.randn(2, k, n if columns == "N" else 64)) for m, k, n in sizes
    ]
    calls += [(x, y.mT.contiguous().mT) for x, y in calls[3:]]
    calls += [(calls[3][0][:, :, :1].expand(2, 8, 70), calls[3][1][:, :1].expand(2, 70, -1))]
    check_on_threads(product, ["f32[2,M,K]", f"f32[2,K,{columns}]"], calls, tmp_path, cpu=cpu)
    calls = [(x, y.mT) for x, y in calls]
    check_on_threads(transposed, ["f32[2,M,K]", f"f32[2,{columns},K]"], calls, tmp_path, cpu=cpu)


@pytest.mark.skipif(not IS_NATIVE, reason="it measures this process")
@pytest.mark.parametrize("left, right", [((3, 1_000_000), (1_000_000, 3)), ((300_000, 3, 3),) * 2])
def test_small_operands_are_not_padded(left, right):
    x, y = torch.rand(left), torch.rand(right)
    model = quench.compile(script(product), example_inputs=(x, y))
    assert peak_growth(lambda: model(x, y)) < 32


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int8, torch.bfloat16])
def test_transposing_stages(dtype, cpu, tmp_path):
    def program(x: Tensor):
        y = x * 2
        return torch.cat([x.transpose(1, 2), y.transpose(1, 2)], 2), y.sum(0).t().flatten()

    sizes = [(1, 1, 1), (2, 0, 20), (2, 15, 17), (1, 16, 16), (3, 33, 131), (1, 700, 290)]
    calls = [(torch.randint(-9, 9, size).to(dtype),) for size in sizes]
    calls += [(calls[-1][0].mT,), (calls[-1][0][:, ::2, ::3],)]
    check_on_threads(program, None, calls, tmp_path, cpu=cpu)


@pytest.mark.parametrize("width", [1, 3, 7, 10, 12, 13])
def test_windows_taken_several_at_once(width, tmp_path):
    layers = nn.Sequential(
        nn.Conv2d(3, 37, 1),
        nn.Conv2d(37, 37, 5, padding=2, groups=37),
        nn.MaxPool2d(3, 2, 1),
        nn.Conv2d(37, 2, 1),
    )
    calls = [(torch.randn(2, 3, height, width),) for height in (1, 90)]
    check_on_threads(layers, [f"f32[B,3,H,{width}]"], calls, tmp_path)


def test_kernels_of_dynamic_size(tmp_path):
    def program(x: Tensor, dense: Tensor):
        return F.conv2d(x, dense, padding=1), F.conv2d(x, dense[0, :, None], groups=x.size(1))

    sizes = [(1, 1, 1, 1, 1), (3, 20, 70, 7, 5), (17, 40, 41, 3, 3), (2, 19, 300, 17, 17)]
    calls = [(torch.randn(2, c, h, w), torch.randn(19, c, k, m)) for c, h, w, k, m in sizes]
    check_on_threads(program, None, calls, tmp_path)


def test_long_reductions_in_pieces(tmp_path):
    def program(x: Tensor, y: Tensor):
        return x.sum(), (x * x).mean(), x.amax(), (x > 0).sum(), y.sum(0), y.t().amin(1)

    calls = [(torch.rand(n), torch.rand(n, 3)) for n in (1, 87_381, 262_143, 262_144, 300_063)]
    calls[-1][1][-1, 1] = math.nan
    check_on_threads(program, ["f32[N]", "f32[N,3]"], calls, tmp_path)
    check_on_threads(program, ["f32[300063]", "f32[300063,3]"], calls[-1:], tmp_path)


def test_one_long_scan_or_sort(tmp_path):
    def program(x: Tensor):
        return x.cumsum(1), x.long().cumsum(1), x.sort(1), x.argsort(1, descending=True)

    calls = [
        (torch.randint(-99, 99, size) / 4,) for size in [(1, 65_536), (3, 131_135), (4, 131_072)]
    ]
    calls += [(torch.arange(140_000.0)[None] % 2,)]
    check_on_threads(program, None, calls, tmp_path)


def test_scatters_keep_their_order(tmp_path, request):
    # On several threads, LibTorch keeps any of the rows with the same index.
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(1)

    def program(x: Tensor, index: Tensor):
        rows = torch.zeros(x.size(0), 3000, x.size(2)).index_add(1, index, x)
        last = torch.zeros(3000, x.size(2)).index_copy(0, index, x[0])
        spread = index.expand(x.size(0), -1)
        return rows, last, torch.zeros(x.size(0), 3000).scatter_add(1, spread, x[:, :, 0])

    sizes = [(1, 0, 9), (1, 20_000, 9), (2, 5000, 70), (1, 500, 600), (9, 9000, 8), (40, 9000, 1)]
    calls = [(torch.randn(size), torch.randint(3000, size[1:2])) for size in sizes]
    check_on_threads(program, None, calls, tmp_path)


def test_a_batch_of_scatters_into_a_broadcast():
    def program(target: Tensor, index: Tensor, x: Tensor):
        return target.scatter_add(1, index, x)

    check(
        program,
        None,
        (torch.randn(9).expand(50, 9), torch.randint(9, (50, 4000)), torch.rand(50, 4000)),
    )
