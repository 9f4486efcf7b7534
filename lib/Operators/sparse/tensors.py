"""Sparse tensors: how they are made, read and converted.

A COO tensor has a row of *indices* for each sparse dimension. A CSR matrix has each entry's column
as its index, and the *starts* of its rows; a CSC matrix is the CSR form of its transpose. Indices
are checked where they are used, as the model may write to them.
"""

from typing import Any, List, Optional, Tuple

import torch
from torch import Tensor
from torch import device as Device

from ..core import nd
from ..core.devices import to_dense
from ..core.promotion import converted, dtype_or
from ..core.roles import variant_of
from ..core.sizes import check_same_sizes, check_sizes, element_count
from ..indexing.indexing import checked_index, unravelled
from ..indexing.writes import repeated_number
from ..reductions.segments import segment_numbers


def is_compressed(x: Any) -> bool:
    return nd.encoding(x) == "sparse_csr" or nd.encoding(x) == "sparse_csc"


def has_sparse_layout(x: Any) -> bool:
    return nd.encoding(x) == "sparse_coo" or is_compressed(x)


def sparse_sizes(x: Any) -> List[int]:
    return [nd.as_size(size) for size in nd.sparse_parts(x)[3]]


def coo_parts(x: Any) -> Tuple[Tensor, Tensor, bool]:
    assert nd.encoding(x) == "sparse_coo", "expected a sparse tensor in COO layout"
    indices, _, values, _, is_coalesced = nd.sparse_parts(x)
    return indices.alias(), values, is_coalesced


def compressed_parts(x: Any, encoding: str) -> Tuple[Tensor, Tensor]:
    assert nd.encoding(x) == encoding, "expected a tensor with the layout {}".format(encoding)
    indices, starts, _, _, _ = nd.sparse_parts(x)
    assert starts is not None
    return starts, indices


def coo(indices: Tensor, values: Tensor, sizes: List[int], is_coalesced: bool) -> Tensor:
    return nd.encoded("sparse_coo", (indices, None, values, [size for size in sizes], is_coalesced))


def sparse_entries(x: Any) -> Tuple[List[Tensor], Tensor]:
    """A checked vector of indices for each sparse dimension, and the values."""
    indices, starts, values, _, _ = nd.sparse_parts(x)
    if starts is None:
        places = [indices[d] for d in range(sparse_dim(x))]
    else:
        fits = starts.size(0) == sparse_sizes(x)[int(nd.encoding(x) == "sparse_csc")] + 1
        assert fits and indices.size(0) == values.size(0), "the sparse matrix's sizes do not agree"
        lines = segment_numbers(starts, values.size(0)) - 1
        places = [lines, indices] if nd.encoding(x) == "sparse_csr" else [indices, lines]
    sizes = sparse_sizes(x)
    return [checked_index(places[d], sizes[d], False) for d in range(len(places))], values


def row_major_offsets(places: List[Tensor], sizes: List[int], count: int) -> Tensor:
    offsets = nd.fill([count], 0, torch.int64)
    for d in range(len(places)):
        offsets = offsets * sizes[d] + places[d]
    return offsets


def summed_by_index(values: Tensor, index: Tensor, count: int) -> Tensor:
    return nd.fill([count] + values.size()[1:], 0, values.dtype).index_add_(0, index, values)


def coalesced(places: List[Tensor], values: Tensor, sizes: List[int]) -> Tensor:
    """Sorts the entries, and adds up those in one place."""
    offsets, runs, _ = torch._unique2(row_major_offsets(places, sizes, values.size(0)), True, True)
    indices = torch.stack(unravelled(offsets, sizes[: len(places)]))
    return coo(indices, summed_by_index(values, runs, offsets.size(0)), sizes, True)


# Constructors


def sparse_coo_tensor__sized(
    indices: Tensor,
    values: Tensor,
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    is_coalesced: Optional[bool],
) -> Tensor:
    assert layout is None or layout == 1, "expected the layout sparse_coo"
    assert indices.dim() == 2 and indices.dtype == torch.int64, "indices must be an int64 matrix"
    values = values.expand([1]) if values.dim() == 0 else values
    rank = len(size) - values.dim() + 1
    if rank < 1:
        nd.refuse("a sparse tensor needs a sparse dimension")
    check_sizes(size)
    check_same_sizes(indices.size(), [rank, values.size(0)], "the indices")
    check_same_sizes(values.size()[1:], size[rank:], "each value")
    is_sorted = values.size(0) < 2 if is_coalesced is None else is_coalesced
    return coo(indices.alias(), values.alias(), size, is_sorted)


def sparse_coo_tensor__fitted(
    indices: Tensor,
    values: Tensor,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    is_coalesced: Optional[bool],
) -> Tensor:
    assert indices.dim() == 2 and bool((indices >= 0).all()), "indices must be a natural matrix"
    if not nd.is_known(indices.size(0)):
        nd.refuse("give the sizes, or indices whose number of rows is known at compile time")
    ends = torch.constant_pad_nd(indices + 1, [0, 1]).amax([1])
    sizes = [int(ends[d]) for d in range(indices.size(0))] + values.size()[1:]
    return sparse_coo_tensor__sized(indices, values, sizes, None, layout, None, None, is_coalesced)


def sparse_compressed_tensor(
    compressed_indices: Tensor,
    plain_indices: Tensor,
    values: Tensor,
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    assert layout is not None, "a compressed sparse tensor needs a layout"
    if not nd.is_known(layout) or layout not in [2, 4] or len(size) != 2 or values.dim() != 1:
        nd.refuse("only CSR and CSC matrices of single numbers are supported")
    assert values.dtype == dtype_or(dtype, torch.float32), "the values must have the given dtype"
    assert compressed_indices.dim() == 1 and plain_indices.dim() == 1, "indices must be vectors"
    check_sizes(size)
    parts = plain_indices.alias(), compressed_indices.alias(), values.alias(), list(size), True
    return nd.encoded("sparse_csr" if layout == 2 else "sparse_csc", parts)


def sparse_csr_tensor__sized(
    crow_indices: Tensor,
    col_indices: Tensor,
    values: Tensor,
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    assert layout is None or layout == 2, "expected the layout sparse_csr"
    return sparse_compressed_tensor(crow_indices, col_indices, values, size, dtype, 2, None, None)


def sparse_csc_tensor(
    ccol_indices: Tensor,
    row_indices: Tensor,
    values: Tensor,
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    assert layout is None or layout == 4, "expected the layout sparse_csc"
    return sparse_compressed_tensor(ccol_indices, row_indices, values, size, dtype, 4, None, None)


def sparse_csr_tensor__fitted(
    crow_indices: Tensor,
    col_indices: Tensor,
    values: Tensor,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    size = [crow_indices.size(-1) - 1, int(torch.constant_pad_nd(col_indices + 1, [0, 1]).max())]
    return sparse_csr_tensor__sized(
        crow_indices, col_indices, values, size, dtype, layout, None, None
    )


# Accessors


def _indices(self: Any) -> Tensor:
    return coo_parts(self)[0]


def _values(self: Any) -> Tensor:
    return coo_parts(self)[1].detach()


def is_coalesced(self: Any) -> bool:
    return coo_parts(self)[2]


def indices(self: Any) -> Tensor:
    assert is_coalesced(self), "indices() needs a coalesced tensor; call coalesce() first"
    return _indices(self)


def sparse_values(x: Tensor) -> Tensor:
    assert has_sparse_layout(x), "values() needs a sparse tensor"
    assert nd.sparse_parts(x)[4], "values() needs a coalesced tensor; call coalesce() first"
    return nd.sparse_parts(x)[2].alias()


def crow_indices(self: Any) -> Tensor:
    return compressed_parts(self, "sparse_csr")[0].alias()


def col_indices(self: Any) -> Tensor:
    return compressed_parts(self, "sparse_csr")[1].alias()


def ccol_indices(self: Any) -> Tensor:
    return compressed_parts(self, "sparse_csc")[0].alias()


def row_indices(self: Any) -> Tensor:
    return compressed_parts(self, "sparse_csc")[1].alias()


def _nnz(self: Any) -> int:
    assert has_sparse_layout(self), "_nnz() needs a sparse tensor"
    return nd.sparse_parts(self)[2].size(0)


def dense_dim(self: Any) -> int:
    if has_sparse_layout(self):
        return nd.sparse_parts(self)[2].dim() - 1
    return nd.as_tensor(self).dim()


def sparse_dim(self: Any) -> int:
    return nd.as_tensor(self).dim() - dense_dim(self)


# Conversions


def coalesce(self: Any) -> Tensor:
    given, values, is_sorted = coo_parts(self)
    if is_sorted:
        return coo(given, values, sparse_sizes(self), True)
    return coalesced(sparse_entries(self)[0], values, sparse_sizes(self))


@variant_of(to_dense, "sparse")
def sparse_to_dense(self: Tensor, dtype: Optional[int], masked_grad: Optional[bool]) -> Tensor:
    assert dtype is None, "to_dense takes no dtype for a sparse tensor"
    places, values = sparse_entries(self)
    sizes = sparse_sizes(self)
    check_sizes(sizes)
    offsets = row_major_offsets(places, sizes, values.size(0))
    count = nd.as_size(element_count(sizes[: len(places)]))
    return summed_by_index(values, offsets, count).view(sizes)


def to_sparse__dims(self: Any, sparse_dim: int) -> Tensor:
    x = nd.as_tensor(self)
    if has_sparse_layout(x):
        assert sparse_dim == x.dim() - dense_dim(x), "the number of sparse dimensions cannot change"
        if not is_compressed(x):
            return x
        places, values = sparse_entries(x)
        return coo(torch.stack(places), values.alias(), x.size(), nd.encoding(x) == "sparse_csr")
    if x.dim() == 0:
        nd.refuse("a sparse tensor needs a sparse dimension")
    assert sparse_dim > 0 and sparse_dim <= x.dim(), "the tensor has no such sparse dimensions"
    nd.prefer_constant(sparse_dim)
    is_kept = (x != 0).flatten(sparse_dim).any(-1) if sparse_dim < x.dim() else x != 0
    return coo(nd.dense(is_kept.nonzero().t()), nd.dense(x[is_kept]), x.size(), True)


def compressed(x: Tensor, encoding: str, dense_dims: Optional[int]) -> Tensor:
    if nd.encoding(x) == encoding:
        return x
    entries = to_sparse__dims(x, 2)
    if x.dim() != 2 or (dense_dims is not None and dense_dims != 0):
        nd.refuse("only CSR and CSC matrices of single numbers are supported")
    major = int(encoding == "sparse_csc")
    indices, values, _ = coo_parts(coalesce(entries.t() if major == 1 else entries))
    ones = repeated_number(1, values.size(), torch.int64)
    starts = summed_by_index(ones, indices[0] + 1, x.size(major) + 1).cumsum(0)
    dtype = nd.sparse_parts(x)[0].dtype if is_compressed(x) else torch.int64
    columns = converted(indices[1].clone(), dtype)
    return nd.encoded(encoding, (columns, converted(starts, dtype), values, x.size(), True))


def to_sparse_csr(self: Any, dense_dim: Optional[int]) -> Tensor:
    return compressed(nd.as_tensor(self), "sparse_csr", dense_dim)


def to_sparse_csc(self: Any, dense_dim: Optional[int]) -> Tensor:
    return compressed(nd.as_tensor(self), "sparse_csc", dense_dim)


def to_sparse__layout(
    self: Any, layout: Optional[int], blocksize: Optional[List[int]], dense_dim: Optional[int]
) -> Tensor:
    x, wanted = nd.as_tensor(self), 1 if layout is None else layout
    if not nd.is_known(wanted) or wanted not in [1, 2, 4] or blocksize is not None:
        nd.refuse("the layout must be a constant, and COO, CSR or CSC")
    if wanted != 1:
        return compressed(x, "sparse_csr" if wanted == 2 else "sparse_csc", dense_dim)
    if has_sparse_layout(x):
        return to_sparse__dims(x, sparse_dim(x))
    return to_sparse__dims(x, x.dim() - (0 if dense_dim is None else dense_dim))


def _to_sparse__dims(self: Any, sparse_dim: int) -> Tensor:
    return to_sparse__dims(self, sparse_dim)


def _to_sparse__layout(
    self: Any, layout: Optional[int], blocksize: Optional[List[int]], dense_dim: Optional[int]
) -> Tensor:
    return to_sparse__layout(self, layout, blocksize, dense_dim)
