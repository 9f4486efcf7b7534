"""Containers whose items are replaced under run-time branches, and flags kept in tensors."""

from typing import Dict, List

import torch
from torch import Tensor

from harness import check, raises

X = torch.arange(6.0).view(2, 3)


def test_each_path_has_its_own_items():
    def program(x: Tensor, n: int):
        d, sizes = {"a": x, "b": x + 1}, [6, 1]
        other = d
        if n > 0:
            d["a"], d["new"] = d["b"] * 2, x.sum()
            if n > 1:
                other["b"] = d["a"].unsqueeze(0)
                sizes[0], sizes[1] = 2, 3
            elif n % 2 == 0:
                d["a"] = x
            assert n != 3
            sizes.append(1)
        else:
            d["new"] = d["a"] - 1
            sizes.insert(0, 1)
        if n < 5:
            d["a"] = d["a"] + d["new"]
        else:
            d["a"] = x
            raise ValueError("too many")
        return other, d["b"].reshape(sizes)

    check(program, None, (X, 0), (X, 1), (X, 2), raises(X, 3), (X, 4), raises(X, 5))


def test_keys_and_lengths_that_depend_on_the_path():
    def program(x: Tensor, n: int):
        some, swapped, items = {"a": x}, {"a": x}, [1]
        if n > 0:
            some["b"] = x
            swapped["b"], swapped["c"] = x + 1, x + 2
            items.append(n)
        else:
            swapped["c"], swapped["b"] = x + 3, x + 4
        return some, swapped, items

    check(program, None, (X, 0), (X, 1))


class Tally:
    def __init__(self, n: int):
        self.count = n
        self.names = ["first"]


def test_replaced_items_keep_their_identity():
    def program(x: Tensor, n: int):
        y, inner, tally = x * 2, [0], Tally(n)
        tensors, lists = [x * 3], {"k": [1]}
        for i in range(n):
            local = [x, x]
            if i % 2 == 1:
                local[1] = x + i
                tally.count += 1
            y += local[1]
        if n > 1:
            tensors[0], lists["k"], tally.names = y, inner, ["second"]
        tensors[0].add_(1)
        lists["k"].append(n)
        return y, inner, lists, tally.count, tally.names

    check(program, None, (X, 0), (X, 1), (X, 4))


def padded(data: Dict[str, Tensor], x: Tensor):
    """Compiles only if the mode, and with it the ranks, are known."""
    mask = data["mask"] if int(data["mode"]) == 0 else data["mask"].squeeze()
    for _ in range(x.dim() - mask.dim()):
        mask = mask.unsqueeze(-1)
    return x.masked_fill(mask, 0.0)


def energy(data: Dict[str, Tensor]):
    data["mode"] = torch.tensor(1 if "pairs" in data else 0)
    if bool((data["kinds"] == 0).any()):
        data["mask"] = data["kinds"] == 0
    else:
        data["mask"] = torch.zeros_like(data["kinds"], dtype=torch.bool)
    data["charge"] = data["charge"].unsqueeze(-1)
    data["energy"] = padded(data, data["x"].square() * data["charge"]).sum()
    return data


def energy_and_forces(data: Dict[str, Tensor]):
    x = data["x"].requires_grad_()
    return torch.autograd.grad([energy(data)["energy"]], [x])[0]


def test_a_dictionary_that_is_passed_through_a_model():
    calls = [
        ({"x": X, "kinds": torch.tensor([1, 0]), "charge": torch.tensor([2.0, 3.0])},),
        ({"charge": torch.tensor([2.0]), "kinds": torch.tensor([4]), "x": X[:1]},),
    ]
    check(energy, None, *calls)
    model = check(energy_and_forces, ["{x:f32[N,3],kinds:i64[N],charge:f32[N]}"])
    for (data,) in calls:
        want = energy_and_forces({key: value.clone() for key, value in data.items()})
        torch.testing.assert_close(model(data), want)


def test_the_order_of_an_arguments_keys_is_not_guessed():
    def program(data: Dict[str, Tensor]):
        for dtype in [torch.int32, torch.int64, torch.float64, torch.bool]:
            data["x"] = data["x"].to(dtype)
        return list(data.keys()), data["x"]

    check(program, None, ({"x": X, "y": X},), ({"y": X, "x": X},))


def test_a_flag_that_may_have_been_written_is_read_again():
    def program(n: int):
        plain, viewed, looped, listed = [torch.tensor(1) for _ in range(4)]
        seen: List[int] = [int(plain), int(viewed)]
        plain.add_(n)
        view = viewed.view(1)
        view[0] = n
        for _ in range(n):
            seen.append(int(looped))
            looped *= 2
        ([listed] * (n + 1))[n].zero_()
        chosen = torch.tensor(True)
        (chosen if n > 1 else torch.tensor(True)).logical_not_()
        narrow = torch.tensor(300 + n).to(torch.uint8)
        return seen, int(plain), int(viewed), int(listed), bool(chosen), int(narrow)

    check(program, None, (0,), (3,))
