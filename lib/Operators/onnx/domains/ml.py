"""Operators of ai.onnx.ml, the domain of machine learning without neural networks."""

from typing import List, Optional

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, widened
from ...core.sizes import check_sizes


def ai_onnx_ml__ArrayFeatureExtractor(X: Tensor, Y: Tensor) -> Tensor:
    return (X.unsqueeze(0) if X.dim() == 1 else X).index_select(-1, Y.flatten())


def ai_onnx_ml__Binarizer(X: Tensor, threshold: float) -> Tensor:
    return converted(X > threshold, X.dtype)


def passes(x: Tensor, modes: Tensor, splits: Tensor) -> Tensor:
    """The modes count through <=, <, >=, >, == and !=."""
    order = torch.where(modes == 2, x >= splits, x > splits)
    order = torch.where(modes < 2, torch.where(modes == 0, x <= splits, x < splits), order)
    return torch.where(modes < 4, order, (x == splits) == (modes == 4))


def are_members(x: Tensor, sets: Tensor, members: Tensor) -> Tensor:
    """A NaN ends each set."""
    owners = members.isnan().cumsum(0)
    return ((x.unsqueeze(-1) == members) & (sets.unsqueeze(-1) == owners)).any(-1)


def ai_onnx_ml__TreeEnsemble(
    X: Tensor,
    leaf_targetids: List[int],
    leaf_weights: Tensor,
    n_targets: int,
    nodes_falseleafs: List[int],
    nodes_falsenodeids: List[int],
    nodes_featureids: List[int],
    nodes_modes: Tensor,
    nodes_splits: Tensor,
    nodes_trueleafs: List[int],
    nodes_truenodeids: List[int],
    tree_roots: List[int],
    aggregate_function: int = 1,
    membership_values: Optional[Tensor] = None,
    nodes_hitrates: Optional[Tensor] = None,
    nodes_missing_value_tracks_true: Optional[List[int]] = None,
    post_transform: int = 0,
) -> Tensor:
    """Each sample goes down all trees at once, a level at a time."""
    if post_transform not in [0, 1, 2]:
        nd.refuse("only the softmax and the logistic function can follow the trees")
    assert X.dim() == 2, "the trees need a matrix of samples"
    features = torch.tensor(nodes_featureids)
    children = torch.stack([torch.tensor(nodes_falsenodeids), torch.tensor(nodes_truenodeids)])
    ends = torch.stack([torch.tensor(nodes_falseleafs), torch.tensor(nodes_trueleafs)]) != 0
    places = nd.dense(torch.tensor(tree_roots).expand([X.size(0), len(tree_roots)]))
    arrived, depth = nd.fill(places.size(), False, torch.bool), 0
    while not bool(arrived.all()):
        assert depth < features.size(0), "a tree has a cycle"
        nodes = torch.where(arrived, 0, places)
        x, modes = X.gather(1, features[nodes]), nodes_modes[nodes]
        holds = passes(x, modes, nodes_splits[nodes])
        if membership_values is not None:
            sets = ((nodes_modes == 6).cumsum(0) - 1)[nodes]
            holds = torch.where(modes == 6, are_members(x, sets, membership_values), holds)
        side = converted(holds & ~x.isnan(), torch.int64)
        if nodes_missing_value_tracks_true is not None:
            side = torch.where(
                x.isnan(), torch.tensor(nodes_missing_value_tracks_true)[nodes], side
            )
        places = torch.where(arrived, places, children[side, nodes])
        arrived, depth = arrived | ends[side, nodes], depth + 1

    check_sizes([X.size(0), n_targets])
    weights, targets = widened(leaf_weights)[places], torch.tensor(leaf_targetids)[places]
    y = nd.fill([X.size(0), n_targets], 0, weights.dtype)
    reduction = ["sum", "sum", "amin", "amax"][aggregate_function]
    y = y.scatter_reduce(1, targets, weights, reduction, include_self=False)
    y = y / len(tree_roots) if aggregate_function == 0 else y
    return converted(
        y if post_transform == 0 else y.softmax(1) if post_transform == 1 else y.sigmoid(), X.dtype
    )
