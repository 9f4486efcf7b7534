import torch

from formulas import compare, sample, stepped
from harness import check


def test_questions():
    compare(
        """x.size(); x.size(d); [x.dim(), x.numel(), len(x)]; x.is_contiguous(); x.stride(d)
        x.t().is_contiguous(); [x.is_floating_point(), x.is_complex(), x.is_cuda, x.requires_grad]
        [x.element_size(), x.short().element_size(), x.long().element_size()]""",
        *(dict(x=sample(3, 5), d=d) for d in (0, -1, 2, -3)),
        dict(x=sample(1, 5), d=1),
        rejected="x.sum().size(0); len(x.sum())",
    )


def test_strides_of_arguments_and_results():
    compare(
        "x.stride(); (x + 1).stride(); x.clone().stride(); x.contiguous().stride()",
        dict(x=stepped(3, 5)),
    )


def test_no_grad_changes_nothing():
    def program(x):
        with torch.no_grad():
            return x + 1

    check(program, None, (sample(3),))
