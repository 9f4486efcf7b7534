import itertools

import torch

from formulas import DTYPES, compare, sample


def test_every_pair_of_dtypes_and_ranks():
    tensors = {f"v{i}": sample(1, dtype=dtype) for i, dtype in enumerate(DTYPES)}
    tensors |= {f"s{i}": sample(dtype=dtype) for i, dtype in enumerate(DTYPES)}
    rows = [[f"({a} * {b}).dtype" for b in [*tensors, "2", "2.5", "flag"]] for a in tensors]
    compare(";".join(f"[{', '.join(row)}]" for row in rows), tensors | {"flag": True})


def test_conversions_between_all_dtypes():
    tensors = {f"x{i}": sample(5, dtype=dtype) * 7 for i, dtype in enumerate(DTYPES[:-1])}
    tensors["x9"] = sample(5, dtype=torch.bool)
    pairs = itertools.product(tensors, repeat=2)
    compare(f"[{', '.join(f'{a}.type_as({b})' for a, b in pairs)}]", tensors)


def test_operands_of_rank_0_and_numbers():
    compare(
        """s ** 3; s ** 0.5; s + 1; s / 2; h * d; h + d; i + d; i.clamp(s, d); i.clamp(0.5, 3)
        torch.where(i > 0, 1, 2.5); torch.where(i > 0, h, d); u + i; u == 300; u > -1; i < 2.5
        torch.cat([u, i, h]); i.masked_fill(u > 4, 2.5); h % 0.3; h // 0.3; 2.5 ** i""",
        dict(
            s=torch.tensor(3, dtype=torch.int32),
            d=torch.tensor(3.3, dtype=torch.float64),
            h=sample(19, dtype=torch.bfloat16),
            i=sample(19, dtype=torch.int8),
            u=sample(19, dtype=torch.uint8),
        ),
    )
