"""Dropout and the bilinear layer."""

from typing import Optional

from torch import Tensor

from . import nd
from .products import wide_product
from .promotion import converted, widened
from .sizes import check_same_sizes


def check_no_dropout(p: float, train: bool) -> None:
    assert p >= 0 and p <= 1, "the probability of dropout must be between 0 and 1"
    if train and p > 0:
        nd.refuse("the model was saved in training mode; call .eval() on it before saving")


def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    check_no_dropout(p, train)
    return input


def dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return dropout(self, p, train)


def feature_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return dropout(input, p, train)


def alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return dropout(input, p, train)


def feature_alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return dropout(input, p, train)


def feature_dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return dropout(self, p, train)


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Optional[Tensor]) -> Tensor:
    assert weight.dim() == 3, "a bilinear layer's weight needs rank 3"
    assert input1.dtype == weight.dtype, "the input and the weight have different dtypes"
    check_same_sizes(input1.size(), input2.size()[:-1] + [weight.size(1)], "the first input")
    halves = wide_product(input2, weight.flatten(0, 1).t()).unflatten(-1, weight.size()[:2])
    result = nd.reduce("sum", halves * widened(input1).unsqueeze(-2), 1)
    if bias is not None:
        check_same_sizes(bias.size(), [weight.size(0)], "a bilinear layer's bias")
        result = result + widened(bias)
    return nd.dense(converted(result, input1.dtype))
