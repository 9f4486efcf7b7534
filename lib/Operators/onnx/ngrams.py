"""ONNX's counts of n-grams of integers."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted


def occurrences(rows: Tensor, grams: Tensor, gap: int) -> Tensor:
    """How often each row holds each n-gram, with its items so far apart."""
    length = grams.size(1)
    starts = nd.as_size(max(rows.size(1) - (length - 1) * gap, 0))
    sizes = [rows.size(0), grams.size(0), starts, length]
    found = nd.view(rows, sizes, [0, 0], [(0, 0, 1), (2, 1, 1), (3, 1, gap)])
    return (found == grams.unsqueeze(1)).all(3).sum(2)


def onnx__TfIdfVectorizer(
    X: Tensor,
    max_gram_length: int,
    max_skip_count: int,
    min_gram_length: int,
    mode: str,
    ngram_counts: List[int],
    ngram_indexes: List[int],
    pool_int64s: List[int],
    weights: Optional[List[float]] = None,
) -> Tensor:
    assert X.dim() in [1, 2], "TfIdfVectorizer needs a vector or a matrix"
    assert mode in ["TF", "IDF", "TFIDF"], "there is no mode {}".format(mode)
    rows, bounds = X if X.dim() == 2 else X.unsqueeze(0), ngram_counts + [len(pool_int64s)]
    parts: List[Tensor] = []
    for length in range(1, len(bounds)):
        pool = torch.tensor(pool_int64s)[bounds[length - 1] : bounds[length]]
        grams = pool.reshape([pool.numel() // length, length])
        total = nd.fill([rows.size(0), grams.size(0)], 0, torch.int64)
        if length >= min_gram_length and length <= max_gram_length:
            for skip in range(max_skip_count + 1 if length > 1 else 1):
                total = total + occurrences(rows, grams, skip + 1)
        parts.append(total)
    result = nd.fill([rows.size(0), max(ngram_indexes) + 1], 0, torch.int64)
    result = result.index_add(1, torch.tensor(ngram_indexes), torch.cat(parts, 1))
    result = converted(result.clamp(max=1) if mode == "IDF" else result, torch.float32)
    if weights is not None and mode != "TF":
        result = result * torch.tensor(weights)
    return result if X.dim() == 2 else result[0]
