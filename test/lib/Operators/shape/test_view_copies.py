from formulas import compare, sample, stepped


def test_the_source_stays_as_it_is():
    compare(
        """[torch.t_copy(x).zero_(), torch.view_copy(x, [-1]), torch.unbind_copy(x[:2])[0].zero_()]
        x.select_scatter(v, 0, n); x.slice_scatter(x[:, :2] * 2, 1, n, None, 3)
        x.diagonal_scatter(v[:3].long(), n)""",
        dict(x=stepped(3, 5), v=sample(5), n=1),
        dict(x=sample(3, 5), v=sample(1), n=-3),
    )
