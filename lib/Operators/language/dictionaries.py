"""The operators on dictionaries that are not the compiler's own.

They take a dictionary as `Any`, so that one definition serves every type of key. For the same
reason a key may be cast to `str` whatever it is.
"""

from typing import Any, Dict, List, Tuple

from torch import Tensor

from ..core import nd
from ..sparse.tensors import sparse_values
from .lists import check_item, list__copy


def keys__dict(self: Any) -> List[Any]:
    return [nd.key_at(self, i) for i in range(len(nd.as_dict(self)))]


def values__dict(self: Any) -> Any:
    if isinstance(self, Tensor):  # Its overload has the same argument.
        return sparse_values(self)
    items = [nd.as_dict(self)[nd.as_str(key)] for key in keys__dict(self)]
    return items


def items__dict(self: Any) -> List[Tuple[Any, Any]]:
    return [(key, nd.as_dict(self)[nd.as_str(key)]) for key in keys__dict(self)]


def get__or_default(self: Any, key: Any, default_value: Any) -> Any:
    if nd.as_str(key) in nd.as_dict(self):
        return nd.as_dict(self)[nd.as_str(key)]
    return default_value


def get__or_none(self: Any, key: Any) -> Any:
    return get__or_default(self, key, None)


def setdefault(self: Any, key: Any, default_value: Any) -> Any:
    table, name = nd.as_dict(self), nd.as_str(key)
    if name not in table:
        table[name] = default_value
    return table[name]


def pop__or_default(self: Any, key: Any, default_value: Any) -> Any:
    if nd.as_str(key) in nd.as_dict(self):
        return nd.as_dict(self).pop(nd.as_str(key))
    return default_value


def popitem(self: Any) -> Tuple[Any, Any]:
    """LibTorch takes the oldest item, where Python takes the newest."""
    if len(nd.as_dict(self)) == 0:
        raise KeyError("popitem(): dictionary is empty")
    key = nd.key_at(self, 0)
    return key, nd.as_dict(self).pop(nd.as_str(key))


def Delete__key(self: Any, key: Any) -> None:
    check_item("aten::pop", self, key)
    nd.as_dict(self).pop(nd.as_str(key))


def update__dict(self: Any, to_add: Any) -> None:
    for key, value in items__dict(to_add):
        nd.as_dict(self)[nd.as_str(key)] = value


def dict__empty() -> Dict[str, Any]:
    table: Dict[str, Any] = {}
    return table


def dict__from_pairs(inputs: List[Tuple[Any, Any]]) -> Dict[str, Any]:
    table = dict__empty()
    for key, value in inputs:
        table[nd.as_str(key)] = value
    return table


def dict__copy(self: Any) -> Dict[str, Any]:
    return dict__from_pairs(items__dict(self))


# Lists and dictionaries give these two the same argument name, so one function must serve both.


def copy__container(self: Any) -> Any:
    if isinstance(self, list):
        return list__copy(nd.as_list(self))
    return dict__copy(self)


def clear__container(self: Any) -> None:
    if isinstance(self, list):
        for _ in range(len(nd.as_list(self))):
            nd.as_list(self).pop()
    else:
        for key in keys__dict(self):
            Delete__key(self, key)
