"""Containers and tensors of many constants are data in the output, and keep their meaning."""

from typing import Dict, List, Optional, Tuple

import pytest
import torch
from torch import Tensor, nn

import quench
from commands import output_of
from harness import assert_same, check, raises, reloaded, script


class Lexicon(nn.Module):
    spellings: Dict[int, List[str]]
    scores: List[Tuple[float, Optional[int], bool, complex]]

    def __init__(self, size):
        super().__init__()
        self.words = [f"wö{i:x}" * (i % 3) + str(i) for i in range(size)]
        self.ids = {word: (-7) ** (i % 23) for i, word in enumerate(self.words)}
        self.spellings = {-i: ["a"] * (i % 3) for i in range(size // 4)}
        self.scores = [(i / 7, i if i % 2 else None, i % 3 == 0, i * 1j) for i in range(size // 4)]
        self.weights = [i / 3 for i in range(size)]

    def forward(self, word: str, i: int):
        found = self.ids.get(word, 5), word in self.words, self.words[i], self.words[-2:]
        return found, self.spellings[-i], self.scores[i], torch.tensor(self.weights)[i]


def literal(size):
    rows = [[i / 3, -i / 7] for i in range(size)]
    return torch.jit.CompilationUnit(f"""
def forward(word: str, i: int):
    table, ids = torch.tensor({rows}), { ({f"w{i}": i for i in range(size // 8)}) }
    table[i] += 1
    return table, torch.tensor({list(range(size))}), {list(range(0, 2 * size, 2))}[i], ids.get(word)
""").forward


def frozen(size):
    return torch.jit.freeze(script(Lexicon(size)))


CALLS = [("wö11", 1), ("w7", 8), ("", 0), ("w7", 8), raises("", 10**6)]


@pytest.mark.parametrize("size", [40, 5000])
@pytest.mark.parametrize("make", [Lexicon, frozen, literal])
def test_many_constants_keep_their_values(make, size):
    check(make(size), ["str", "int"], *CALLS)


@pytest.mark.parametrize("make", [Lexicon, frozen, literal])
def test_the_code_does_not_grow_with_the_constants(tmp_path, make):
    def lines(size):
        script(make(size)).save(str(tmp_path / "model.pt"))
        return output_of("torch-to-mlir", tmp_path / "model.pt", "--emit=nd").count("\n")

    assert lines(5000) == lines(6000) < 1000


class Postings(nn.Module):
    pages: Dict[int, List[int]]

    def __init__(self):
        super().__init__()
        self.pages = {i: [i] for i in range(1000)}
        self.seen = list(range(5000))

    def forward(self, key: int, page: int):
        if page >= 0:
            self.pages[key].append(page)
            self.seen[page] = key
        return self.pages[key], self.seen[:3]


def test_changes_within_a_large_container_are_state(tmp_path):
    scripted = script(Postings())
    model, reference = quench.compile(scripted, ["int", "int"]), reloaded(scripted)
    model.state.save(tmp_path / "state")
    assert (tmp_path / "state").stat().st_size < 1000
    assert_same(model(7, 1), reference(7, 1))
    model.state.save(tmp_path / "state")
    other = model.instance()
    assert other(7, -1) == ([7], [0, 1, 2])
    other.state.load(tmp_path / "state")
    assert_same(other(7, 2), reference(7, 2))
    assert_same((other.pages, other.seen), (reference.pages, reference.seen))


def test_a_literal_is_new_in_each_call():
    rows = [[i, i + 1] for i in range(40)]
    unit = torch.jit.CompilationUnit(f"""
def forward(i: int):
    rows, row = {rows}, {list(range(40))}
    rows[i].append(i)
    row[i] = -1
    return rows, row
""")
    check(unit.forward, ["int"], (1,), (2,))


class Many(nn.Module):
    def __init__(self):
        super().__init__()
        self.rows = [torch.randn(2) for _ in range(300)]
        self.named = {str(i): torch.randn(2) for i in range(150)}

    def forward(self, x: Tensor, i: int):
        return x + self.rows[i] * self.named[str(i // 2)]


def test_long_containers_of_tensors():
    check(Many(), None, *[(torch.randn(2), i) for i in (0, 128, 299)])


def test_a_dictionary_keeps_its_order_through_removals():
    def program(keys: List[int]):
        table: Dict[int, str] = {}
        log: List[int] = []
        for step, key in enumerate(keys):
            if key in table:
                del table[key]
            elif step % 11 == 10 and len(table) > 0:
                log.append(table.popitem()[0])
            else:
                table[key] = str(step)
            log.append(len(table) if step % 97 else sum(table.keys()))
        return table, log

    calls = [(torch.randint(high, [1000]).tolist(),) for high in (3, 12, 40, 400)]
    check(program, ["List[int]"], *calls, (list(range(100)) * 3,))


def test_a_string_that_grows_leaves_its_earlier_values_alone():
    def program(start: str, count: int):
        text, earlier = start, [start]
        for i in range(count):
            text += str(i)
            if i % 50 == 7:
                earlier.append(text)
            if i == 20:
                text += text
        return text, start, "|".join(earlier)

    check(program, ["str", "int"], ("", 0), ("a", 30), ("{}", 300))
