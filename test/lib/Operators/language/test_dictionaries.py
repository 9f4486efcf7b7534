from itertools import product
from typing import Dict

import pytest
import torch

from expressions import check_expressions
from harness import check, raises

METHODS = [
    "list(d.keys())",
    "d.values()",
    "d.items()",
    "d.get(key)",
    "d.get(key, -1)",
    "d.setdefault(key, -1)",
    "d.pop(key)",
    "d.pop(key, -1)",
    "d.popitem()",
    "del d[key]; d",
    "d.clear(); d[key] = 1; d",
    "d.update({key: 7}); d",
    "d.update(d); d",
    "other = d.copy(); other[key] = 7; other",
    "other = dict(d); other[key] = 7; other",
    "dict([(key, 1)] + d.items() + [(key, 2)])",
]
KEYS = {
    "str": [f"key {i}" for i in range(20, 0, -1)],
    "int": [i * 7 % 20 - 5 for i in range(20)],
    "float": [0.5, -0.0, 1e300],
    "bool": [True, False],
}


@pytest.mark.parametrize("kind", KEYS)
def test_methods(kind):
    keys = KEYS[kind]
    tables = [{key: i for i, key in enumerate(keys[:count])} for count in (20, 1, 0)]
    check_expressions(f"d: Dict[{kind}, int], key: {kind}", METHODS, product(tables, keys[:2]))


def test_a_literal_keeps_the_types_of_its_values():
    def program(x, y):
        table = {"x": x, "y": y}
        table.update({"sum": x + y})
        extra = dict()
        extra["twice"] = table.pop("x", y) * 2
        table.setdefault("x", extra.popitem()[1])
        return table, [value.sum() for value in table.values()], table.get("z"), table.copy()

    check(program, None, (torch.randn(3), torch.randn(2, 3)))


def test_tensors_are_keys_by_identity():
    def program(x, y):
        table = {x: 1, y: 2}
        return table.values(), table.get(x, 0), table.get(x.clone(), 0), table.keys()

    check(program, None, (torch.ones(3), torch.ones(3)))


def test_an_empty_dictionary_has_no_item_to_pop():
    def program(table: Dict[str, int]):
        return table.popitem()

    check(program, None, ({"a": 1, "b": 2},), raises({}))
