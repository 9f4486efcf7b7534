"""A saved state holds what was written, by name, and moves between a model's compilations."""

import enum
import functools
import struct
from typing import Dict, List, Optional, Tuple

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from commands import ROOT
from harness import assert_same, reloaded, script


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state"


def moved(source, target, path):
    source.state.save(path)
    target.state.load(path)
    return target


def saved_bytes(model, path):
    model.state.save(path)
    return path.read_bytes()


def sealed(contents):
    checksum = 0xCBF29CE484222325
    for byte in contents:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    return contents + checksum.to_bytes(8, "little")


class Mode(enum.Enum):
    QUIET = 1
    LOUD = 2


class Note:
    def __init__(self, row: Tensor, mode: Mode):
        self.row = row
        self.mode = mode


class Totals(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("sums", torch.zeros(3))
        self.register_buffer("squares", torch.zeros(3))

    def forward(self, x: Tensor):
        self.sums.add_(x.sum(0))
        self.squares.add_(x.square().sum(0))
        return self.sums / self.squares


class Meter(nn.Module):
    """Its methods keep the same attributes in slots, write them in place, or leave them alone."""

    notes: List[Note]
    peaks: Dict[str, List[float]]
    pair: Optional[Tuple[Tensor, complex]]

    def __init__(self):
        super().__init__()
        self.totals, self.gain = Totals(), nn.Parameter(torch.randn(3), requires_grad=False)
        self.grid = torch.zeros(2, 3)
        self.front = self.grid[0]
        self.lanes = [torch.zeros(3), torch.zeros(3)]
        self.notes, self.peaks, self.pair = [], {"first": [0.5]}, None
        self.mode, self.calls, self.scale, self.label = Mode.QUIET, 0, 1.0, ""

    def forward(self, x: Tensor):
        self.calls += 1
        self.grid.add_(x.mean(0) * self.gain * self.scale)
        self.lanes[1].add_(1)
        self.notes.append(Note(self.grid[1], self.mode))
        self.mode = Mode.LOUD if self.calls % 2 == 1 else Mode.QUIET
        self.peaks["first"].append(float(self.calls))
        self.peaks[str(self.calls)] = self.peaks["first"]
        before = self.pair
        self.pair = (x.t()[1] * 2, complex(1.0, float(self.calls)))
        rows = torch.stack([note.row * note.mode.value for note in self.notes])
        return self.totals(x) + self.lanes[0] + self.lanes[1], rows, before, self.peaks["1"]

    @torch.jit.export
    def read(self, x: Tensor):
        return x * self.totals.squares + self.front, self.label

    @torch.jit.export
    def restart(self, x: Tensor):
        self.totals.sums = x.t().contiguous().t()[0] * 2
        self.lanes[1] = x[0] + 1

    @torch.jit.export
    def rename(self, x: Tensor):
        self.label = "rows: {}".format(len(x))

    @torch.jit.export
    def rescale(self, x: Tensor):
        self.scale = float(len(x))

    @torch.jit.export
    def untie(self, x: Tensor):
        self.grid = x * 1


ALL = "forward read restart rename rescale untie"
REVERSED = " ".join(reversed(ALL.split()))


@functools.cache
def meter():
    torch.manual_seed(1)
    return script(Meter())


@functools.cache
def compilation(methods, given="f32[N,3]", **options):
    return quench.compile(meter(), methods={name: [given] for name in methods.split()}, **options)


def instance(*request, **options):
    return compilation(*request, **options).instance()


def play(model, reference, methods, sizes=(2, 3)):
    for name in methods.split():
        x = torch.randn(sizes)
        assert_same(model[name](x), getattr(reference, name)(x), name)


@pytest.mark.parametrize(
    "methods, given, options",
    [
        (REVERSED, "f32[N,3]", {}),
        ("read forward", "f32[2,3]", {"optimize": False}),
        ("read forward", "f32[?,?]", {"target": "wasm"}),
        ("read forward", "f32[N,3]", {"target": "cuda-emulated"}),
    ],
)
def test_it_moves_to_another_compilation_and_back(methods, given, options, path):
    model, other, reference = instance(ALL), instance(methods, given, **options), reloaded(meter())
    play(model, reference, "forward restart forward")
    play(moved(model, other, path), reference, "read forward forward read")
    play(moved(other, model, path), reference, "read forward restart forward read")


def test_what_a_compilation_never_uses_is_passed_on(path):
    model, other, reference = instance(ALL), instance("forward"), reloaded(meter())
    play(model, reference, "rename forward")
    play(moved(model, other, path), reference, "forward")
    renamer = moved(other, instance("rename"), path)
    play(moved(renamer, model, path), reference, "read forward")


def test_what_the_saved_state_lacks_starts_anew(path):
    model, other, reference = instance("forward"), instance(ALL), reloaded(meter())
    play(other, reloaded(meter()), "rename rescale untie restart forward")
    play(model, reference, "forward")
    play(moved(model, other, path), reference, "read forward")


@pytest.mark.parametrize(
    "played, methods, complaint",
    [
        ("rescale", "forward", "'scale' .* no method of this compilation changes"),
        ("forward", "read", "'front' .* no method of this compilation changes"),
        ("untie", "forward", "'front' shares memory with another"),
    ],
)
def test_a_constant_that_has_changed_is_named(played, methods, complaint, path):
    model, other, reference = instance(ALL), instance(methods), reloaded(meter())
    play(model, reloaded(meter()), played)
    play(other, reference, methods)
    with pytest.raises(quench.RunError, match=complaint):
        moved(model, other, path)
    play(other, reference, methods)


def test_an_assignment_of_the_constants_own_value_is_no_change(path):
    model, reference = instance(ALL), reloaded(meter())
    model.rescale(torch.ones(1, 3))
    play(moved(model, instance("forward"), path), reference, "forward")


def test_a_size_that_the_code_cannot_take_is_named(path):
    model = instance("forward")
    model(torch.ones(5, 3))
    with pytest.raises(quench.RunError, match=r"'pair' of the saved state holds f32\[5\]"):
        moved(model, instance("read forward", "f32[2,3]", optimize=False), path)


class Learner(nn.Module):
    thresholds: List[float]
    picked: List[Tensor]

    def __init__(self, dirt):
        super().__init__()
        flat = torch.randn(12)
        self.table, self.hits = flat[:8].view(2, 4), flat[8:].zero_()
        self.bias = nn.Parameter(torch.randn(4), requires_grad=False)
        self.start = nn.Parameter(torch.randn(4), requires_grad=False)
        self.h, self.level = self.start.data, torch.full([4], dirt)
        self.thresholds, self.picked = torch.randn(2).tolist(), [torch.ones(4)] * int(dirt)

    def forward(self, row: int):
        self.hits.add_(1)
        self.picked.append(self.table[row])
        self.h = self.start
        return self.report(row)

    @torch.jit.export
    def report(self, row: int):
        weights = self.bias, self.h, self.start, self.thresholds[row]
        return weights, self.hits + self.level, torch.stack(self.picked)

    @torch.jit.export
    def adapt(self):
        self.bias.mul_(0.5)
        self.thresholds.append(1.0)

    @torch.jit.export
    def clear(self):
        self.level.zero_()
        self.picked.clear()


def test_it_keeps_retrained_weights_and_brings_what_was_written(path):
    before, after = Learner(dirt=0.0), Learner(dirt=2.0)
    old, new = quench.compile(script(before)), quench.compile(script(after))
    reference = reloaded(script(after))
    for each in (old, reference):
        each.clear()  # It changes nothing in the old model, and is a write all the same.
        each(1)
    contents = saved_bytes(old, path)
    for weight in (before.table[1], before.bias, before.start):
        assert weight.detach().numpy().tobytes() not in contents
    assert_same(moved(old, new, path)(0), reference(0))

    old.adapt()
    old.report(0)[0][2].zero_()  # The caller may write too.
    (bias, h, start, threshold), _, _ = moved(old, new, path).report(1)
    assert_same((bias, threshold), (before.bias.detach() * 0.5, before.thresholds[1]))
    assert not h.any() and not start.any()


class Recurrent(nn.Module):
    def __init__(self, in_place, width=3):
        super().__init__()
        self.first = nn.Parameter(torch.randn(2, width), requires_grad=False)
        self.h, self.in_place = torch.zeros(3), in_place

    def forward(self, x: Tensor):
        self.h = self.h.add_(x) if self.in_place else self.h + x
        return self.h * 2

    @torch.jit.export
    def start(self, x: Tensor):
        self.h = self.first[1, :3]


@pytest.mark.parametrize("in_place", [False, True])
def test_it_may_view_a_weight_that_only_another_method_stores(in_place, path):
    scripted = script(Recurrent(in_place))
    model = quench.compile(scripted, methods={"start": ["f32[3]"], "forward": ["f32[3]"]})
    other, reference = quench.compile(scripted, ["f32[3]"]), reloaded(scripted)
    play_rows = functools.partial(play, sizes=[3])
    play_rows(model, reference, "start")
    play_rows(moved(model, other, path), reference, "forward forward")
    play_rows(moved(other, model, path), reference, "forward start forward")


def test_a_large_weight_that_the_compilation_lacks_is_named(path):
    scripted = script(Recurrent(False, width=50_000))
    model = quench.compile(scripted, methods={"start": ["f32[3]"]})
    model.start(torch.ones(3))
    with pytest.raises(
        quench.RunError, match="'h' of the saved state refers to the model's 'first'"
    ):
        moved(model, quench.compile(scripted, ["f32[3]"]), path)


class Keeper(nn.Module):
    parts: List[Tensor]

    def __init__(self):
        super().__init__()
        self.parts, self.scratch = [], torch.zeros(6, 8, dtype=torch.int64)

    def forward(self, x: Tensor, y: Tensor):
        self.scratch.copy_(x)
        own = self.scratch
        self.scratch = torch.zeros_like(x)
        grown = x[:1]
        for row in x[1:]:
            grown = torch.cat([grown, row[None]])
        self.parts = [own[1::2, 2], own[3, 1:4].expand(2, 3), grown[:1], y, x[4, 5:], x[:0]]

    @torch.jit.export
    def bump(self):
        for part in self.parts:
            (part[0] if part.size(0) == 2 else part).add_(1)
        return [(part.clone(), part.stride()) for part in self.parts[:-1]]


def test_it_holds_only_the_elements_in_use_and_keeps_their_overlaps(path):
    scripted = script(Keeper())
    model, reference = quench.compile(scripted, ["i64[6,8]", "i64[?]"]), reloaded(scripted)
    tokens = torch.arange(48).view(6, 8) * 0x0101010101 + (77 << 48)
    for each in (model, reference):
        x = tokens.clone()
        each(x, x[2:5, 6])
    contents = saved_bytes(model, path)
    in_use = {int(token) for part in reference.parts for token in part.flatten()}
    assert {int(t) for t in tokens.flatten() if t.numpy().tobytes() in contents} == in_use
    other = moved(model, model.instance(), path)
    assert saved_bytes(other, path) == contents
    assert_same(other.bump(), reference.bump())


def test_a_view_costs_its_own_elements(path):
    class Column(nn.Module):
        def __init__(self):
            super().__init__()
            self.kept = torch.zeros(0)

        def forward(self, x: Tensor):
            earlier, self.kept = self.kept, x[:, 1]
            return earlier

    model, x = quench.compile(script(Column()), ["f32[?,?]"]), np.random.rand(500, 500).astype("f4")
    model(x[::-1])
    assert len(saved_bytes(model, path)) < 2 * x[:, 1].nbytes + 100
    assert (moved(model, model.instance(), path)(x) == x[::-1, 1]).all()


class Slots(nn.Module):
    first: List[int]
    second: List[int]

    def __init__(self):
        super().__init__()
        self.first, self.second = [], []
        self.note = Note(torch.zeros(2, dtype=torch.int64), Mode.QUIET)

    def forward(self, x: Tensor):
        self.note.row = x.clone()
        both = [1, 2]
        self.first = both
        self.second = both

    @torch.jit.export
    def drop(self):
        self.note = Note(torch.ones(2, dtype=torch.int64), Mode.LOUD)

    @torch.jit.export
    def grow(self, x: Tensor):
        self.first.append(len(x))
        return self.second, self.note.row


def test_a_list_stays_shared_and_a_dropped_object_is_left_out(path):
    scripted, secret = script(Slots()), torch.tensor([1234567890123, 987654321098])
    model, reference = quench.compile(scripted, ["i64[2]"]), reloaded(scripted)
    other = quench.compile(scripted, methods={"forward": ["i64[2]"], "grow": ["i64[2]"]})
    for each in (model, reference):
        each(secret)
    assert_same(moved(model, other, path).grow(secret), reference.grow(secret))
    model.drop()
    assert secret.numpy().tobytes() not in saved_bytes(model, path)


def test_another_version_of_the_model_needs_the_same_state(path):
    class Deeper(Totals):
        def __init__(self):
            super().__init__()
            self.unused = nn.Linear(2, 2)

    class Counting(Totals):
        def __init__(self):
            super().__init__()
            self.calls = 0

        @torch.jit.export
        def count(self):
            self.calls += 1

    kinds = (Totals, Deeper, Counting)
    model, deeper, counting = (quench.compile(script(kind()), ["f32[2,3]"]) for kind in kinds)
    reference = reloaded(script(Totals()))
    play(model, reference, "forward")
    play(moved(model, deeper, path), reference, "forward")
    with pytest.raises(quench.RunError, match="another model: it has no attribute 'calls'"):
        moved(model, counting, path)
    counting.count()
    with pytest.raises(quench.RunError, match="another model: this one has no attribute 'calls'"):
        moved(counting, model, path)


def test_a_file_with_the_right_hash_is_still_checked(path):
    model, reference = instance("forward"), reloaded(meter())
    play(model, reference, "forward")
    whole, outcomes = saved_bytes(model, path)[:-8], set()
    for index in range(8, len(whole)):
        for flipped in (0x02, 0x80):
            contents = whole[:index] + bytes([whole[index] ^ flipped]) + whole[index + 1 :]
            path.write_bytes(sealed(contents))
            try:
                model.state.load(path)
                model(torch.ones(2, 3))
                moved(model, model, path)
                outcomes.add("taken")
            except quench.RunError as error:
                kinds = ("damaged", "never stores", "another model")
                outcomes |= {kind for kind in kinds if kind in str(error)}
    assert outcomes == {"taken", "damaged", "never stores", "another model"}
    model.state.reset()
    fresh = instance("forward")
    fresh.state.reset()
    assert model.state.memory_in_use() == fresh.state.memory_in_use()


def test_a_state_of_format_1_loads_whole_and_is_saved_by_name(path):
    """Release 0.3 saved this one from the compilation of ALL, after the same calls."""
    earlier, reference = ROOT / "test/fixtures/0.3-meter.state", reloaded(meter())
    torch.manual_seed(0)
    play(instance(ALL), reference, "forward restart forward rename")
    model = instance(ALL)
    model.state.load(earlier)
    play(model, reference, "read forward")
    play(moved(model, instance(REVERSED, "f32[N,3]"), path), reference, "read forward")
    with pytest.raises(quench.RunError, match="format 1 .* other methods or types"):
        instance("forward").state.load(earlier)


class Tallied(nn.Module):
    """Its table, its buffer as `out=` and its dead code each bear on the state's slots."""

    def __init__(self):
        super().__init__()
        self.table, self.total, self.last = (
            list(range(5000)),
            nn.Buffer(torch.zeros(3)),
            torch.ones(3),
        )

    def forward(self, x: Tensor, y: Tensor):
        torch.mv(torch.ones(1, 3), y)
        last, self.last = self.last, y * self.table[7]
        return torch.cumsum(x, 0, out=self.total) + last


def test_old_state_gives_a_model_the_slots_of_format_1(path):
    """Release 0.3 saved this one after a call with these arguments."""
    earlier, scripted, given = (
        ROOT / "test/fixtures/0.3-tallied.state",
        script(Tallied()),
        ["f32[?]"] * 2,
    )
    model, reference, x = quench.compile(scripted, given), reloaded(scripted), torch.arange(3.0)
    reference(x, x)
    with pytest.raises(quench.RunError, match="--old-state"):
        model.state.load(earlier)
    converter = quench.compile(scripted, given, old_state=True)
    converter.state.load(earlier)
    assert_same(moved(converter, model, path)(x, x), reference(x, x))


class Hoarder(nn.Module):
    """Only `change` can tell what the attributes share."""

    rows: List[List[int]]
    pair: Tuple[List[int], List[int]]

    def __init__(self):
        super().__init__()
        self.conv, self.gain = nn.Conv2d(16, 16, 1), nn.Buffer(torch.ones(2))
        self.image, self.flat, self.dense = (
            torch.ones(1, 1, 1, 1),
            torch.ones(1),
            torch.ones(1, 1, 1, 1),
        )
        self.parts = [torch.ones(1)]
        self.rows, self.pair, self.first, self.either = [[0]], ([0], [0]), [0], [0]

    def forward(self, x: Tensor):
        self.image = self.conv(x).relu()
        self.flat, self.dense = self.image.reshape(-1), self.image.contiguous()
        turned = x[0, 0].t() + 1
        self.parts = [turned, turned.reshape(-1), self.gain * 2, self.gain * 2]
        row, both, own = [len(x)], [2], [3]
        for _ in range(x.size(2)):
            self.rows.append(row)
        self.pair, self.first, self.either = (both, both), own, own if x.size(2) > 1 else [4]

    @torch.jit.export
    def change(self, x: Tensor):
        for tensor in [self.image, self.parts[0], self.parts[2]]:
            tensor.add_(1)
        for each in [self.rows[-1], self.pair[0], self.first]:
            each.append(9)
        return self.flat, self.dense, self.parts, self.rows, self.pair, self.either


def test_it_has_the_sharing_that_only_another_compilation_can_tell(path):
    scripted, given = script(Hoarder()), ["f32[1,16,H,W]"]
    model, reference = quench.compile(scripted, given), reloaded(scripted)
    other = quench.compile(scripted, methods={"forward": given, "change": given})
    with torch.no_grad():
        play(model, reference, "forward", (1, 16, 2, 3))
        play(moved(model, other, path), reference, "change", (1, 16, 2, 3))


class Mean(nn.Module):
    def __init__(self):
        super().__init__()
        self.total, self.count = nn.Buffer(torch.zeros(3)), nn.Buffer(torch.zeros(3))

    def forward(self, x: Tensor):
        return self.total.add_(x) / self.count.add_(1)

    @torch.jit.export
    def counts(self):
        return self.count.clone()


def test_a_state_of_format_1_whose_order_cannot_be_told_is_refused(path):
    """It is written as SavedState.h has it, for the compilation of `forward` after one call."""
    scripted, x = script(Mean()), torch.full([3], 50.0)
    two_vectors, vector = 0xB580274621E64254, 0x106  # The hash of the slots' types; f32 of rank 1.
    contents = b"qnhstat1" + struct.pack("<Q4q", two_vectors, 10, 0, 0, 2)
    for number, element in [(1, 50.0), (3, 1.0)]:
        contents += struct.pack("<7q", 8, vector, number, -1, 0, number + 1, 12)
        contents += struct.pack("<3f3q", *[element] * 3, 0, 3, 1)
    path.write_bytes(sealed(contents))
    with pytest.raises(quench.RunError, match="--old-state"):
        quench.compile(scripted, methods={"counts": [], "forward": ["f32[3]"]}).state.load(path)
    model, reference = (
        quench.compile(scripted, ["f32[3]"], old_state=True),
        reloaded(scripted),
    )
    model.state.load(path)
    reference(x)
    assert_same(model(x + 2), reference(x + 2))
