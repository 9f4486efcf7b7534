from typing import List

import pytest
import torch
from torch import Tensor, nn

from formulas import compare, listed, sample
from harness import check, raises, refusal

COO = "torch.sparse_coo_tensor(i, v, [x.size(0) - 1, x.size(0)])"


def entries(n, count):
    indices = torch.stack([torch.randint(n - 1, (count,)), torch.randint(n, (count,))])
    dense = sample(n - 1, n).relu()
    return dict(i=indices, v=sample(count), x=sample(n, 19), d=dense)


def compare_on(matrix, formulas, rejected=""):
    formulas, rejected = (text.replace("A", matrix) for text in (formulas, rejected))
    compare(formulas, entries(5, 14), entries(2, 1), entries(3, 0), rejected=rejected)


def parts(formulas, *accessors):
    return ";".join(
        f"[({', '.join(f's.{name}()' for name in accessors)}, s.layout) for s in [{text}]]"
        for text in listed(formulas)
    )


def test_coo_tensors():
    compare_on(
        COO,
        parts(
            """A.coalesce(); A.t(); -A.double() * 2 / 3; A * d[0]; A.relu(); A - d.to_sparse()
            A.sum(1); d.to_sparse(1); A.to_sparse_csr().to_sparse(); A @ d.t().to_sparse()
            torch.sparse_coo_tensor(i.view(2, i.size(1)), v)""",
            *["_indices", "_values", "is_coalesced", "size"],
        )
        + """;A.to_dense(); d + A; torch.sparse.sum(A); A._nnz(); A.is_sparse; A.values()
        A @ x; x.t()[:, 1:] @ A; A.mv(x[:, 0]); torch.sparse.addmm(x[0], A, x, beta=2.0, alpha=3.0)
        torch.sparse.mm(A.long(), x.long()); A.requires_grad
        torch.stack([d, d.flip([1])]).to_sparse().bmm(torch.stack([x, -x]))""",
        "A @ x[1:]; A.crow_indices(); torch.sparse_coo_tensor(i[1:], v, [9, 9])._nnz()",
    )


def test_compressed_matrices():
    compare_on(
        "d.to_sparse_csr()",
        parts(f"A * 2; {COO}.to_sparse_csr(); A.t().to_sparse_csr()", "crow_indices", "col_indices")
        + """;A.values(); A.t().to_dense(); A @ x; F.linear(x.t(), A, d[:, 0]); A.t() @ d
        torch.sparse.mm(A, x, "amax")
        torch.sparse_csc_tensor(A.crow_indices(), A.col_indices(), A.values(), d.t().size()) @ d
        torch.sparse_csr_tensor(A.crow_indices(), A.col_indices(), A.values(), d.size()) @ x""",
        "A.coalesce()._nnz(); A.int() @ x.int()",
    )


class Graph(nn.Module):
    def __init__(self):
        super().__init__()
        weights = sample(6, 6).relu()
        self.register_buffer("edges", weights.to_sparse())
        self.rows, self.cached = weights.t().to_sparse_csr(), torch.eye(6).to_sparse()

    def forward(self, x: Tensor, steps: int):
        matrices: List[Tensor] = []
        for i in range(steps):
            matrices.append(self.rows if i == 1 else self.cached)
        for matrix in matrices:
            x = torch.mm(matrix, x)
        self.cached = (self.cached + self.edges).coalesce()
        self.edges._values().mul_(0.5)
        return x, self.cached.indices()


def test_saved_matrices_in_control_flow_and_state():
    check(Graph(), ["f32[6,N]", "int"], (sample(6, 3), 3), (sample(6, 1), 0), (sample(6, 20), 1))


def test_gradients_and_indices_out_of_range():
    def program(x: Tensor, edges: Tensor, strength: Tensor):
        torch.set_grad_enabled(True)
        x, strength = x.detach().requires_grad_(), strength.detach().requires_grad_()
        matrix = torch.sparse_coo_tensor(edges, strength, [4, 5])
        y = torch.sparse.mm(matrix, x) * torch.sparse.mm(matrix.coalesce(), x)
        return torch.autograd.grad([y.sum()], [x, strength])

    x, edges, strength = (entries(5, 14)[name] for name in "xiv")
    check(program, None, (x, edges, strength), raises(x, edges + 2, strength))


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [
        ("x.to_sparse().exp()", "aten::exp: this operator is not supported on sparse tensors"),
        ("torch.cat([x.to_sparse()]).size()", "aten::cat: this operator is not supported"),
        ("x.to_sparse().mul_(2).size()", "aten::mul_.Scalar: this operator is not supported"),
        ("[x.to_sparse_csr()]", "returns a sparse tensor"),
        ("x.to_mkldnn().exp().to_dense()", "aten::exp: MKLDNN tensors are not supported"),
    ],
)
def test_other_uses_are_refused(formula, complaint):
    function = torch.jit.CompilationUnit(f"def f(x):\n  return {formula}\n").f
    assert complaint in refusal(function, ["f32[M,N]"])


def test_mkldnn_tensors_keep_their_layout():
    compare(
        "[(y.is_mkldnn, y.layout, y.to_dense()) for y in [x, x.to_mkldnn().relu_().reshape(-1)]]"
        "; (x.to_mkldnn() * 2 + x.to_mkldnn() * x.to_mkldnn()).to_dense()",
        dict(x=sample(3, 4)),
        rejected="(x.to_mkldnn() + x).size(); (x * x.to_mkldnn()).size()",
    )
