import torch

from formulas import compare, sample, stepped
from harness import check, raises


def test_known_lists():
    compare(
        """torch.cat([x, y]); torch.cat([x, y, x], -1); torch.stack([x, y], 1); torch.vstack([x, y])
        torch.cat([e, x, e], 1); torch.cat([e, e], 1); torch.cat([x]).zero_()
        torch.hstack([e, e])""",
        *(
            dict(x=stepped(3, 5), y=sample(*sizes, dtype=torch.int32), e=sample(length))
            for sizes, length in [((3, 5), 0), ((0, 5), 2), ((3, 1), 0)]
        ),
        rejected="torch.cat([x.sum()]); torch.cat([x, x[None]]); torch.stack([x], 3)",
    )


def test_lists_of_run_time_length():
    lists = [[(3, 5), (3, 5), (3, 5)], [(3, 5)], [(0, 5), (2, 5)], [(3, 1), (3, 4)], []]
    compare(
        "torch.cat(xs); torch.cat(xs, -1); torch.stack(xs); torch.stack(xs, -1)",
        *(dict(xs=[stepped(*sizes) for sizes in each]) for each in lists),
    )


def test_a_list_built_in_a_loop():
    def program(x, n: int):
        parts = [torch.zeros(0)]
        for i in range(n):
            parts.append(x[: i + 1] * i)
        return torch.cat(parts), torch.stack([x * i for i in range(n)], 1)

    check(program, None, (sample(3, 5), 4), (sample(1, 1), 1), raises(sample(3, 5), 0))


def test_blocks_and_padded_sequences():
    lists = [[(3, 2), (1, 2), (0, 2)], [(1, 1)], [(2, 3), (2, 2)]]
    compare(
        """torch.block_diag(xs); torch._C._nn.pad_sequence(xs); torch.dstack(xs)
        torch._C._nn.pad_sequence(xs, True, 2.5, "left"); torch._chunk_cat(xs, 0, 2)""",
        *(dict(xs=[stepped(*sizes) for sizes in each]) for each in lists),
    )
