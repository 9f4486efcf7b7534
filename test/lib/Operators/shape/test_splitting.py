import torch

from formulas import compare, stepped


def test_sections_and_places():
    compare(
        """x.tensor_split(n, 1); x.tensor_split([n, 1, -1], -1); x.hsplit(n)
        x.vsplit([1, 9]) + x[None].dsplit([n]) + x.tensor_split(i); x.tensor_split(i[0])""",
        *(dict(x=stepped(3, 6), n=n, i=torch.tensor([n, 2])) for n in (4, 3, 9, 0, -2)),
        rejected="x[0].vsplit(1); x.dsplit(1)",
    )
