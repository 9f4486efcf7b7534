"""Tables of 8, 4 and 2 bits, as plain matrices of bytes."""

from typing import Optional

import pytest
import torch
from torch import Tensor

from harness import check, raises

INDICES, OFFSETS = torch.tensor([3, 0, 10, 3, 7]), torch.tensor([0, 2, 2, 5])


@pytest.mark.parametrize("width", ["byte", "4bit", "2bit"])
def test_fused_tables(width):
    bags = getattr(torch.ops.quantized, f"embedding_bag_{width}_rowwise_offsets")

    def program(table: Tensor, indices: Tensor, offsets: Tensor, mapping: Optional[Tensor]):
        factors, is_pruned = indices.float() - 2.5, mapping is not None
        return (
            bags(table, indices, offsets, False, 0, is_pruned, None, mapping, False),
            bags(table, indices, offsets, False, 1, is_pruned, factors, mapping, True),
            bags(table, indices[:4].view(2, 2), None, False, 0, is_pruned, None, mapping, False),
        )

    pack = getattr(torch.ops.quantized, f"embedding_bag_{width}_prepack")
    table, wide = pack(torch.randn(11, 4)), pack(torch.randn(11, 36))
    mapping = torch.tensor([1, 0, 0, -1, 0, 0, 0, 2, 0, 0, 0], dtype=torch.int32)
    check(
        program,
        ["u8[?,?]", "i64[?]", "i64[?]", "Optional[i32[?]]"],
        (table, INDICES, OFFSETS, None),
        (wide, INDICES, OFFSETS, None),
        (wide[:3], INDICES, OFFSETS, mapping),
        (table, INDICES, OFFSETS, mapping[1:2]),
        raises(table, INDICES + 1, OFFSETS, None),
        raises(table, INDICES, OFFSETS, mapping[:5]),
    )


def test_a_matrix_of_indices_whose_last_offset_is_included():
    def program(table: Tensor, indices: Tensor):
        return torch.ops.quantized.embedding_bag_byte_rowwise_offsets(
            table, indices, include_last_offset=True
        )

    table = torch.ops.quantized.embedding_bag_byte_prepack(torch.randn(11, 5))
    check(program, None, (table, torch.randint(11, (3, 2))))
