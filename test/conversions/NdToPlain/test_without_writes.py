"""Writes, containers and state give LibTorch's answers through both exits."""

import re
from typing import Dict, List, Optional, Tuple

import pytest
import torch
from torch import Tensor, nn

import small_models
from differential.check_exits import check
from exits import check_exit, export
from harness import raises


@pytest.fixture(params=[".onnx", ".mlir"])
def on_exit(request, tmp_path):
    def compare(program, inputs, *calls, **options):
        flags = ["--complex-pairs", "--float64"] * (request.param == ".onnx")
        return check_exit(tmp_path, program, inputs, calls, request.param, *flags, **options)

    return compare


@pytest.mark.parametrize("make", small_models.ALL)
def test_small_forms_of_the_workloads(on_exit, make):
    model, inputs, calls = make()
    on_exit(model, inputs, *calls)


def test_writes_through_views_reach_the_base_and_older_views(on_exit):
    def program(x: Tensor, step: int):
        base = x * 2
        tail, before = base[:, 3:], base.sum()
        base[::step, 1:5].neg_()
        base.view(-1, 2, 3).transpose(1, 2)[:, 0] += 1
        base.diagonal().zero_()
        base.expand(2, -1, -1)[1, 0].mul_(3)
        base.t().reshape(-1).sub_(5)  # A view if there is one row, and otherwise a copy.
        return base, tail, before

    calls = [(torch.randn(n, 6), step) for n, step in [(5, 2), (1, 1), (2, 9)]]
    on_exit(program, ["f32[N,6]", "int"], *calls, raises(torch.randn(2, 6), 0))


def test_a_write_reaches_the_tensor_that_a_branch_or_a_loop_has_picked(on_exit):
    def program(x: Tensor, first: bool, count: int):
        a, b, c = x + 1, x + 2, x + 3
        (a if first else b)[0] = -1
        picked = c.neg()
        for _ in range(count):
            picked = c
        c.add_(10)
        return a, b, picked

    x = torch.randn(3)
    on_exit(program, ["f32[N]", "bool", "int"], (x, True, 0), (x, False, 2))


def test_tensors_of_other_sizes_meet_at_a_branch(on_exit):
    def program(x: Tensor, y: Tensor, first: bool):
        return (x if first else y) * 2

    x, y = torch.randn(3), torch.randn(5)
    on_exit(program, ["f32[N]", "f32[M]", "bool"], (x, y, True), (x, y, False))


def test_lists_grow_shrink_and_nest(on_exit):
    def program(x: Tensor, start: int):
        rows: List[List[int]] = []
        pieces: List[Tensor] = []
        for i in range(x.size(0)):
            rows.append([i * j for j in range(i)])
            pieces.insert(0, x[:i] * i)
        last = rows.pop()
        pieces[start] = x.flip(0)
        return rows, pieces[::-2], last[1:] + [last.index(0), int(4 in last)], torch.cat(pieces)

    calls = [(torch.randn(4, 2), -1), (torch.randn(3, 2), 1), raises(torch.randn(2, 2), 2)]
    on_exit(program, ["f32[N,2]", "int"], *calls)


@torch.jit.script
class Total:
    def __init__(self, first: Tensor):
        self.value, self.count = first.clone(), 1


def test_what_a_list_holds_twice_changes_in_both_places(on_exit):
    def program(rows: Tensor, starts: Tensor):
        totals = [Total(rows[0])]
        for i in range(1, rows.size(0)):
            totals.append(Total(rows[i] * 0) if bool(starts[i]) else totals[-1])
            totals[-1].value.add_(rows[i])
            totals[-1].count += 1
        return torch.stack([t.value for t in totals]), [t.count for t in totals]

    call = torch.randn(5, 2), torch.tensor([1, 0, 0, 1, 0]).bool()
    on_exit(program, ["f32[N,2]", "bool[N]"], call)


def test_optionals_and_dictionaries(on_exit):
    def program(given: Dict[str, Tensor], limit: float):
        best: Optional[Tuple[Tensor, int]] = None
        seen: Dict[int, int] = {}
        for i, row in enumerate(given["rows"]):
            place = int(row.argmax())
            seen[place] = seen.get(place, 0) + 1
            if float(row.sum()) > limit and (best is None or bool(row.sum() > best[0].sum())):
                best = row, i
        found = None if best is None else best[0] + given["shift"]
        return {"found": found, "counts": [seen.get(i, -1) for i in range(3)]}

    given = {"rows": torch.randn(6, 3), "shift": torch.randn(3)}
    on_exit(program, ["{rows:f32[N,3],shift:f32[3]}", "float"], (given, -9.0), (given, 99.0))


class Stream(nn.Module):
    last: Optional[Tensor]

    def __init__(self):
        super().__init__()
        self.inner = nn.Module()
        self.inner.register_buffer("ring", torch.randn(3, 2))
        self.context, self.last, self.calls = torch.zeros(0), None, 4
        self.sizes: List[int] = [9]

    def forward(self, x: Tensor):
        self.inner.ring[self.calls % 3] = x[0]
        self.calls += 1
        self.sizes.append(x.size(0))
        self.context = x if self.context.numel() == 0 else torch.cat([self.context[-1:], x])
        last, self.last = self.last, x.sum(0)
        return (
            self.inner.ring.sum(0),
            self.context.sum(),
            x if last is None else x + last,
            self.sizes,
        )


def test_state_goes_from_call_to_call(on_exit):
    model = on_exit(Stream(), ["f32[N,2]"], *[(torch.randn(n, 2),) for n in (2, 1, 3)])
    if hasattr(model, "graph"):
        assert model.state["state.inner.ring"].shape == (3, 2)
        assert model.state["state.calls"] == 7 and model.state["state.last.kind"] == 1


def test_complex_tensors_are_pairs(on_exit):
    def program(z: Tensor, x: Tensor):
        y = torch.where(x > 0, z * z.conj().exp(), torch.fft.fft(x))
        torch.view_as_real(y)[0, 1] = 7
        y[torch.tensor([2, 1])] = z[:2]
        return nn.functional.pad(y, (1, 0), value=2.0), y.abs()

    on_exit(program, ["c64[6]", "f32[6]"], (torch.randn(6, dtype=torch.cfloat), torch.randn(6)))


def gradient(y: Tensor, x: Tensor, create: bool = False) -> Tensor:
    slope = torch.autograd.grad([y], [x], create_graph=create, retain_graph=True)[0]
    assert slope is not None
    return slope


def test_gradients_through_loops_gathers_and_lists(on_exit):
    def program(x: Tensor, pairs: Tensor, rounds: int):
        columns = x.detach().requires_grad_().split(1, 1)
        positions = torch.cat(columns, 1)
        for _ in range(rounds):
            positions = positions + positions.sin()
        energy = (positions[pairs[0]] - positions[pairs[1]]).norm(2, 1).sum()
        return energy, [gradient(energy, column) for column in columns]

    pairs = torch.tensor([[0, 1, 0], [1, 2, 2]])
    calls = (torch.randn(3, 2), pairs, 2), (torch.randn(4, 3), pairs, 0)
    on_exit(program, ["f32[N,D]", "i64[2,E]", "int"], *calls, gradients=True)


def test_frames_by_strides(on_exit):
    def program(x: Tensor):
        row = x[1]
        return row.as_strided([(row.size(0) - 4) // 2 + 1, 4], [2 * row.stride(0), row.stride(0)])

    on_exit(program, ["f32[2,T]"], (torch.randn(2, 11),))


def test_results_whose_rank_varies(on_exit):
    def program(x: Tensor):
        return x.squeeze() + 1

    on_exit(program, ["f32[N,M]"], *[(torch.randn(n, m),) for n, m in [(2, 3), (1, 3), (1, 1)]])


def test_random_numbers_follow_a_counter_in_the_state(tmp_path):
    def program(x: Tensor):
        return torch.rand_like(x)

    model = check_exit(tmp_path, program, ["f32[N]"], [], ".onnx")
    first, second = (model(torch.zeros(2000).numpy())[0] for _ in range(2))
    assert abs(first.mean() - 0.5) < 0.03 and 0.27 < first.std() < 0.31
    assert (first != second).mean() > 0.99 and model.state["state.random_counter"] == 2


def test_a_write_to_an_argument_is_seen_within_and_warned_of(tmp_path):
    def program(x: Tensor):
        first = x[0]
        x.add_(1)
        return first

    check_exit(tmp_path, program, ["f32[N]"], [(torch.randn(2),)], ".onnx")
    done, _ = export(tmp_path, program, ["f32[N]"], ".mlir")
    assert "warning: forward may write to its argument x" in done.stderr


def spells(x: Tensor):
    return len(str(x.size(0)))


def tells_strides(x: Tensor):
    return x.stride(0)


def seeds(x: Tensor):
    torch.manual_seed(1)
    return torch.rand_like(x)


def changes_a_list(x: List[Tensor]):
    x.append(x[0])
    return len(x)


def has_keys_of_its_own(x: Tensor):
    found = {"a": x}
    if x.size(0) > 1:
        found["b"] = x
    return found


class SharesItsBuffer(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(3))

    def forward(self, x: Tensor):
        (self.total if x.size(0) > 1 else torch.ones(3)).add_(1)
        return self.total * 2


class ReplacesItsBuffer(SharesItsBuffer):
    def forward(self, x: Tensor):
        return self.total.set_(torch.cat([self.total, x])).sum()


@pytest.mark.parametrize(
    "program, words",
    [
        (spells, "strings at run time"),
        (tells_strides, "strides"),
        (seeds, "seeds its random numbers"),
        (changes_a_list, "changes the list x"),
        (has_keys_of_its_own, "keys"),
        (SharesItsBuffer(), "through another name"),
        (ReplacesItsBuffer(), "replaces a tensor's storage"),
    ],
)
def test_what_has_no_plain_form_is_refused_by_line(tmp_path, program, words):
    inputs = ["List[f32[N]]" if program is changes_a_list else "f32[N]"]
    done, path = export(tmp_path, program, inputs, ".mlir")
    assert done.returncode == 1 and not path.exists()
    assert re.search(rf"test_without_writes.py:\d+:\d+: error: .*{words}", done.stderr)


def test_the_first_random_programs():
    counts = check("programs", range(4), "onnx") + check("programs", range(4, 6), "linalg")
    assert counts["faults"] == 0 and counts["agree"] >= 4
