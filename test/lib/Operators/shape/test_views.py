import pytest

from formulas import compare, sample, stepped

VIEWS = """x.permute(2, 0, 1); x.transpose(0, -1); x[0].t(); x.mT; x.movedim([0, 2], [1, 0])
    x.unsqueeze(-2); x.squeeze(); x.squeeze([0, 2]); x[:, -1]; x[1:, ::2, -4:9]; x.detach()
    x.narrow(2, -3, 2); x.unfold(2, 2, 3); x.diagonal(1, 2, 0); x.diagonal(-9); x.flatten(1)
    x.unflatten(1, [-1, 2]); x.reshape(-1, 2); x.view(-1); x.contiguous(); x.split(2, 2)[-1]"""


@pytest.mark.parametrize("inputs", [None, ["f32[3,4,5]"]], ids=["open", "static"])
def test_views_share_memory(inputs):
    tensors = [sample(3, 4, 5), stepped(3, 4, 5)]
    if inputs is None:
        tensors += [sample(1, 2, 1), sample(2, 0, 3)]
    writes = [f"{view}.mul_(2)" for view in VIEWS.replace("\n", ";").split(";")]
    compare(";".join(writes), *(dict(x=x) for x in tensors), inputs=inputs)


def test_positions_and_sizes_are_checked_at_run_time():
    numbers = [0, 1, 2, 5, 6, -1, -5, -6, 2**62, -(2**63), 2**63 - 1]
    compare(
        """x[:, n]; x[:, n:]; x[:, :n]; x.narrow(1, n, 1); x.narrow(1, 1, n); x.unfold(1, n, 2)
        x.split([n, 5 - n], 1); x.view(n, -1); x.diagonal(n); x.unflatten(1, [n, -1])""",
        *(dict(x=sample(3, 5), n=n) for n in numbers),
    )


def test_pieces_and_expansions():
    compare(
        """x.split(n, 1); x.chunk(n, 1); x.unbind(1); x.expand(2, -1, n); x[:, ::n]
        torch.broadcast_tensors(x, x[:1, :1], x[0])""",
        *(dict(x=stepped(3, width), n=n) for width in (5, 1, 0) for n in (-1, 0, 2, 5, 7)),
        rejected="""x.permute(0, 0); x.squeeze([0, 0]); x.unsqueeze(3); x.view(-1, -1)
        x.flatten(1, 0); x.expand(3); x.diagonal(0, 1, 1); x.movedim([0, 1], [0, 0])""",
    )


def test_rank_0():
    compare(
        "x.t(); x.flatten(); x.squeeze(0); x.unsqueeze(-1); x.expand(2); x.unfold(0, 1, 1); x.T",
        dict(x=sample()),
        rejected="x[0]; x[:1]; x.narrow(0, 0, 1); x.unbind(); x.chunk(1)",
    )
