"""What other MLIR tools see of `--emit linalg`."""

import re
import subprocess
import sys
from typing import List, Optional, Tuple

import torch
from torch import Tensor, nn

from commands import ROOT, output_of
from exits import LOWERING, check_exit, export


def emitted(folder, program, *inputs):
    done, path = export(folder, program, inputs, ".mlir")
    assert done.returncode == 0, done.stderr
    return output_of("mlir-opt", path)


def test_tuples_become_several_arguments_and_results(tmp_path):
    def program(pair: Tuple[Tensor, Tensor], scale: float = 2.0):
        return (pair[0] * scale > pair[1], pair[1].size(0)), None

    text = emitted(tmp_path, program, "Tuple[f16[N],u8[N]]")
    names = re.findall(r'ml_program.identifier = "(.*?)"', text)
    assert names == ["pair.0", "pair.1", "scale", "result.0.0", "result.0.1"]
    bare = re.sub(r" {ml_program.*?}", "", text)
    assert "tensor<?xf16>, %arg1: tensor<?xi8>, %arg2: f64) -> (tensor<?xi1>, i64)" in bare


def test_layers_are_named_operations_and_weights_are_resources(tmp_path):
    convolutions = [
        nn.Conv2d(4, 8, 3, 2, 1),
        nn.Conv2d(8, 8, 3, groups=8),
        nn.Conv2d(8, 4, 1, groups=2),
    ]
    rows = [nn.Flatten(2), nn.Conv1d(4, 6, 2, groups=2), nn.Conv1d(6, 3, 2), nn.Linear(7, 5)]
    model = nn.Sequential(*convolutions, nn.MaxPool2d(2), nn.AvgPool2d(2, 1), *rows)
    text = check_exit(
        tmp_path, model, ["f32[B,4,20,20]"], [(torch.randn(2, 4, 20, 20),)], ".mlir"
    ).text
    wanted = "conv_2d_nchw_fchw depthwise_conv_2d_nchw_chw conv_2d_ngchw_gfchw conv_1d_ncw_fcw"
    wanted += " pooling_nchw_max pooling_nchw_sum matmul"
    assert set(wanted.split()) <= set(re.findall(r"linalg\.(\w+)", text))
    assert "dense_resource" in text and "tensor.extract " not in text


def test_optional_and_list_arguments(tmp_path):
    def program(rows: List[Tensor], counts: List[int], bias: Optional[Tensor]):
        total = rows[counts[0]].sum(0) * len(rows)
        return total if bias is None else total + bias

    rows = [torch.randn(2, 3), torch.randn(4, 3)]
    calls = [(rows, [1, 5], None), (rows, [-2], torch.randn(3))]
    check_exit(
        tmp_path, program, ["List[f32[?,3]]", "List[int]", "Optional[f32[3]]"], calls, ".mlir"
    )


def test_a_slice_from_the_start_is_returned_row_major(tmp_path):
    def program(x: Tensor, n: int):
        y = (x + 1)[:, :n].clone()
        y[0] = 5
        return x[:, :n], y, x[:, :n] if n > 1 else (x * 2)[:, : n + 1], x[None, :, :n]

    calls = [(torch.randn(3, 5), n) for n in (1, 2)]
    check_exit(tmp_path, program, ["f32[M,N]", "int"], calls, ".mlir")


def test_a_list_of_tensors_of_several_ranks(tmp_path):
    def program(x: Tensor):
        return [x[i] if i % 2 == 0 else x[:i] for i in range(x.size(0))]

    check_exit(tmp_path, program, ["f32[N,2]"], [(torch.randn(4, 2),)], ".mlir")


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.recent: List[Tensor] = [torch.ones(2)]

    def forward(self, x: Tensor):
        self.recent.append(x)
        return torch.cat(self.recent)

    @torch.jit.export
    def clear(self):
        self.recent = self.recent[-1:]
        return 0


def test_methods_share_their_state(tmp_path):
    x, options = torch.randn(3), ["--method=clear"]
    model = check_exit(tmp_path, Counter(), ["f32[N]"], [(x,), (x[:1],)], ".mlir", *options)
    model(method="clear")
    assert model(x)["result"].tolist() == [float(x[0]), *x.tolist()]


def test_a_failed_check_aborts_with_its_message(tmp_path):
    def program(x: Tensor, y: Tensor):
        return x + y

    _, path = export(tmp_path, program, ["f32[N]", "f32[N]"], ".mlir")
    call = f"exits.LinalgModel(Path({str(path)!r}))(torch.ones(2), torch.ones(3))"
    code = f"import exits, torch\nfrom pathlib import Path\n{call}"
    options = {"cwd": ROOT / "test" / "support", "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-uc", code], **options)
    assert done.returncode < 0 and "the size N of y differs" in done.stdout


def test_the_manual_shows_the_passes_that_the_tests_run():
    page = " ".join((ROOT / "docs" / "guide" / "linalg.md").read_text().replace("'", "").split())
    assert " ".join(LOWERING) in page.replace("\\ ", "")
