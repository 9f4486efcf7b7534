"""A method is compiled apart for an argument's size of 1, where a union of ranks costs more."""

import re
import subprocess

import torch
from torch import Tensor

from harness import check, script

TYPES = ["{kinds:f32[N],pos:f32[N,3],note:f32[]}"]


def network(data: dict[str, Tensor]):
    x = data["kinds"].squeeze(-1)
    for _ in range(4):
        for _ in range(4):
            x = x * x.sin() + data["pos"][:, 0]
            x = x.squeeze(0)
    data["note"] = data["note"] + x.sum()
    data["result"] = x + data["note"]
    return data


def emitted(folder, program, inputs, *options):
    script(program).save(str(folder / "model.pt"))
    command = ["torch-to-mlir", folder / "model.pt", "--emit", "nd", *options, "--input", *inputs]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_a_long_method_gets_versions_and_the_callers_dictionary(tmp_path):
    assert emitted(tmp_path, network, TYPES).count("nd.map sin") == 2 * 16
    calls = [
        ({"note": torch.ones(()), "pos": torch.rand(n, 3) / 4, "kinds": torch.rand(n)},)
        for n in (0, 1, 5)
    ]
    check(network, TYPES, *calls)


def test_a_short_use_of_the_union_does_not_double_the_method(tmp_path):
    def program(x: Tensor):
        return x.sin().squeeze(0) + 1

    assert emitted(tmp_path, program, ["f32[N,3]"]).count("nd.map sin") == 1


class Keeper(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.last = torch.zeros(2, 2)


def keeper(layers):
    """Only versions would show that the two ranks are always equal."""
    module = torch.jit._recursive.create_script_module(Keeper(), lambda _: [], share_types=False)
    module.define(f"""
def forward(self, x):
    y = x.squeeze(-1){".sin()" * layers}
    self.last = y.view(1, 1, -1) if y.dim() != x.squeeze(-1).dim() else y
    return y
""")
    return module


def test_versions_do_not_change_the_saved_state(tmp_path):
    short, long = (check(keeper(layers), ["f32[N]"], (torch.ones(3),)) for layers in (1, 90))
    short.state.save(tmp_path / "state")
    long.state.load(tmp_path / "state")
    long.state.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "state").read_bytes()


def test_only_old_state_keeps_clones_from_narrowing_the_states_types(tmp_path):
    """A state of format 1 has the hash of this layout."""

    def layout(layers, *options):
        text = emitted(tmp_path, keeper(layers), ["f32[N]"], *options)
        return re.search(r'state_layout = "[^"]+"', text)[0]

    assert layout(1) == layout(90, "--old-state") != layout(90)


def test_entries_are_read_again_after_any_write():
    def program(data: dict[str, Tensor], other: dict[str, Tensor], key: str, n: int):
        total = data["a"] + other["b"]
        for _ in range(n):
            total = total + data["a"] + other["b"]
            data[key] = total
            other.update({"b": total * 2})
        return total, data["a"], other.pop("b"), list(data.keys())

    entries = {"b": torch.ones(2), "a": torch.zeros(2)}
    calls = [(entries, dict(entries), key, n) for key, n in [("a", 2), ("c", 2), ("a", 0)]]
    check(program, ["{a:f32[N],b:f32[N]}"] * 2 + ["str", "int"], *calls)
