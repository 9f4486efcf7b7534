"""Scans, sorts and selections of many rows, each of which is a round of `nd.parallel`."""

import pytest
import torch
from torch import Tensor

from commands import output_of
from harness import check, script
from threads import IS_NATIVE, check_on_threads

SIZES = [(0, 3), (1, 1), (3, 50), (1001, 37)] + [(3, 20_001), (1, 9000)] * IS_NATIVE


def test_scans(tmp_path):
    def program(x: Tensor):
        sums = x.cumsum(1), x.cumsum(0), x.logcumsumexp(1), (x * 3).long().cumprod(0)
        return sums, x.cummax(1), x.cummin(0), torch.complex(x, x / 9).logcumsumexp(1)

    check_on_threads(program, ["f32[M,N]"], [(torch.rand(size),) for size in SIZES], tmp_path)


def test_sorts_and_selections(tmp_path):
    def program(x: Tensor):
        k = (x.size(1) + 1) // 2
        stable = torch.sort((x / 9).round(), stable=True, dim=1)
        return x.sort(1), stable, x.topk(k, 1), x.kthvalue(k, 1), x.median(1), x.mode(1)[0]

    def distinct(rows, length):
        return torch.rand(rows, length).argsort(1).float()

    check_on_threads(program, ["f32[M,N]"], [(distinct(*size),) for size in SIZES], tmp_path)


def test_strided_and_written_inputs():
    def program(x: Tensor):
        x.cumsum_(1)
        return x.t().kthvalue(2, 1)[0], x[:, ::2].half().cumsum(1)

    check(program, None, (torch.rand(70, 30).t(),), (torch.rand(300, 41),))


@pytest.mark.parametrize("target", ["wasm", "cuda-emulated"])
def test_other_targets(target, unsanitized):
    def program(x: Tensor):
        return x.kthvalue(2, 1), x.median(1), torch.complex(x / 9, x / 99).logcumsumexp(1)

    calls = [(torch.rand(rows, 21).argsort(1).float(),) for rows in (3, 300)]
    check(program, ["f32[M,21]"], *calls, target=target)


def test_no_parallel_loop_of_the_library_stays_on_the_host(tmp_path):
    def program(x: Tensor, k: int):
        z = torch.complex(x, x)
        scans = x.cummax(1), x.cumprod(0), x.logcumsumexp(1), z.cumsum(1), z.logcumsumexp(0)
        picks = x.topk(k, 1), x.kthvalue(k, 1), x.nanmedian(0), x.mode(1)
        return scans, picks, x.sort(1), torch.sort(x, stable=True, dim=1)

    script(program).save(str(tmp_path / "model.pt"))
    nd = output_of("quench", "compile", tmp_path / "model.pt", "--input=f32[M,N]", "--emit=nd")
    (tmp_path / "model.mlir").write_text(nd)
    lowered = output_of(
        "quench-opt", tmp_path / "model.mlir", "--nd-resolve-strides", "--kernel-pipeline"
    )
    assert nd.count("kernel.parallel") == 13
    assert lowered.count("kernel.stage scalar") == 13
