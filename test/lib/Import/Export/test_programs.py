"""What an exported program computes, takes and gives, against PyTorch's own module for it."""

import dataclasses
import io

import pytest
import torch
from torch import nn
from torch._higher_order_ops.out_dtype import out_dtype
from torch.export import Dim, export
from torch.export.experimental import _export_forward_backward

import quench
from exported_programs import (
    PROGRAMS,
    arithmetic_on_sizes,
    check_exported,
    containers_and_writes,
    module_of,
    saved,
)
from harness import assert_same


@pytest.mark.parametrize("is_functional", [False, True])
@pytest.mark.parametrize("make", PROGRAMS)
def test_programs(make, is_functional):
    program, calls = make()
    check_exported(program.run_decompositions() if is_functional else program, *calls)


def test_a_call_that_the_program_was_not_exported_for_raises():
    program, (call, *_) = containers_and_writes()
    model, (x, table, items, pair, _) = quench.compile(program), call
    large = torch.ones(51)
    for arguments, message in [
        ((x, {"a": torch.ones(7)}, items, pair), r"table\[a\].size\(0\) must be 6, to go with x"),
        ((x, table, items, pair, 4), "factor must be 3, as it was for the export, not 4"),
        ((x, table, items[:1], pair), r"len\(items\) must be 2, not 1"),
        ((x, table, items[::-1], pair), r"items\[0\] must be f32\[s\d+\]"),
        (
            (torch.ones(51, 4), {"a": torch.ones(102)}, [large, items[1]], (large, pair[1])),
            r"x.size\(0\) must be at most 50, not 51",
        ),
    ]:
        with pytest.raises(quench.RunError, match=message):
            model(*arguments)
    assert not model.seen.any()
    assert model(x, table, items, pair)["parts"][3] == 6  # The constant can be left out.


def test_a_guard_keeps_a_call_from_the_wrong_branch():
    model = quench.compile(arithmetic_on_sizes()[0])
    with pytest.raises(quench.RunError, match=r"exported only for .*size\(\)\[0\] % 3\) == 0"):
        model(torch.ones(4, 6), 5)


def test_sizes_that_are_only_derived():
    n = Dim("n", min=3, max=9)
    module = module_of(lambda self, a, b: a[1:].view(-1, 2).sum(1) + b.view(-1, 3).sum(1))
    calls = [(torch.randn(2 * k + 1), torch.randn(3 * k)) for k in (4, 9)]
    program = export(module, calls[0], dynamic_shapes=[{0: 2 * n + 1}, {0: 3 * n}])
    model = check_exported(program, *calls)
    for a, b, message in [(8, 12, "as it is 2"), (9, 15, "must be 12"), (5, 6, "at least 7")]:
        with pytest.raises(quench.RunError, match=message):
            model(torch.ones(a), torch.ones(b))


@dataclasses.dataclass
class Boxes:
    corners: torch.Tensor
    labels: torch.Tensor | None = None


def test_keywords_star_arguments_and_classes():
    def forward(self, *parts, boxes, weights):
        total = parts[0][: parts[1].size(0) // 2] * weights[3].sum()
        return Boxes(boxes.corners + total.sum()), {7: total}

    torch.export.register_dataclass(Boxes, serialized_type_name="tests.Boxes")
    parts, corners, weights = (torch.randn(9), torch.randn(6)), torch.randn(2), {3: torch.randn(2)}
    keywords = dict(boxes=Boxes(corners), weights=weights)
    model = quench.compile(export(module_of(forward), parts, keywords))
    boxes, table = forward(None, *parts, **keywords)
    got = model(*parts, weights=weights, boxes={"corners": corners})
    assert_same(got, ({"corners": boxes.corners}, table))


def test_a_guard_finds_the_items_of_star_arguments():
    module = module_of(lambda self, *parts: parts[0] * (2 if parts[1].size(0) > 4 else 3))
    call = torch.randn(2), torch.ones(6)
    model = check_exported(export(module, call, dynamic_shapes=[(None, {0: Dim.AUTO})]), call)
    with pytest.raises(quench.RunError):
        model(call[0], torch.ones(4))


def test_tied_weights_and_views_of_one_buffer_stay_shared():
    def forward(self, ids):
        self.whole.add_(1)
        return self.head(self.table(ids)) + self.part

    module = module_of(forward, table=nn.Embedding(5, 3), head=nn.Linear(3, 5, bias=False))
    module.head.weight = module.table.weight
    module.whole = nn.Buffer(torch.arange(11.0))
    module.part = nn.Buffer(module.whole[1::2])
    ids = torch.tensor([4, 0])
    model = quench.compile(export(module, (ids,)))
    for _ in range(2):
        assert_same(model(ids), module(ids).detach())


def test_a_joint_graph_gives_the_loss_and_then_the_gradients():
    layers = nn.Sequential(nn.Linear(4, 6), nn.LayerNorm(6), nn.GELU(), nn.Linear(6, 2))
    module, x = (
        module_of(lambda self, x: self.layers(x).square().mean(), layers=layers),
        torch.randn(5, 4),
    )
    model, loss = quench.compile(_export_forward_backward(export(module, (x,)))), module(x)
    assert_same(model(x), (loss.detach(), *torch.autograd.grad(loss, list(module.parameters()))))


def test_out_dtype_is_refused():
    def forward(self, x, scales):
        return out_dtype(torch.ops.aten.mul.Tensor, torch.int32, x, scales)

    program = export(module_of(forward), (torch.tensor([10, 20]).int(), torch.tensor([0.5, 1.5])))
    with pytest.raises(quench.CompileError, match="higher-order operator out_dtype is not"):
        quench.compile(program)


@torch.library.custom_op("exported_test::shift", mutates_args=())
def shift(x: torch.Tensor, by: float = 1.0, times: int = 1) -> torch.Tensor:
    return x + by * times


def test_an_unknown_operator_is_refused_at_its_line_or_taken_from_ops(tmp_path):
    def forward(self, x):
        return shift(x, times=3)

    shift.register_fake(lambda x, by=1.0, times=1: torch.empty_like(x))
    program = export(module_of(forward), (torch.ones(3),))
    line = forward.__code__.co_firstlineno + 1
    expected = rf"test_programs.py:{line}:1: error: no .* exported_test::shift\n +return shift"
    with pytest.raises(quench.CompileError, match=expected):
        quench.compile(program)
    (ops := tmp_path / "ops.py").write_text(
        "def shift(x: Tensor, by: float = 1.0, times: int = 1):\n    return x + by * times\n"
    )
    check_exported(program, (torch.randn(3),), ops=ops)


def test_jit_load_compiles_at_once_and_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("QUENCH_MODEL_CACHE", str(tmp_path))
    layer, x = nn.Linear(3, 2), torch.randn(4, 3)
    archive, files = saved(export(layer, (x,)), extra_files={"a.txt": "text"}), {"a.txt": ""}
    model = quench.jit.load(io.BytesIO(archive), _extra_files=files).eval()
    assert files == {"a.txt": b"text"}
    assert quench.jit.types(model) == {"forward": ["f32[4,3]"]}
    assert_same(model.weight, layer.weight.detach())
    monkeypatch.setattr("quench._compiler._run", None)
    assert_same(quench.jit.load(io.BytesIO(archive))(x), layer(x).detach())
