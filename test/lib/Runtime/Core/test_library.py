"""The compiled library as a C program sees it, and under AddressSanitizer."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import Tensor, nn

import quench
from commands import ROOT, output_of
from harness import script

HERE = Path(__file__).parent


def test_c_program_runs_a_library_that_needs_only_libc_and_libm(tmp_path):
    def program(x: Tensor, scale: float):
        return torch.cat([x, 4 - x]).atan().tan() * scale

    library = tmp_path / "model.so"
    quench.compile(script(program), ["f32[N]"]).save(library)
    needed = re.findall(r"NEEDED.*\[(.*)\]", output_of("llvm-readelf", "--dynamic", library))
    assert needed == ["libc.so.6", "libm.so.6"]
    assert output_of("llvm-nm", "-Dj", "--defined-only", library).split() == ["quench_api"]

    output_of("clang", HERE / "embed.c", library, f"-I{ROOT / 'include'}", "-o", tmp_path / "embed")
    assert output_of(tmp_path / "embed").split() == ["0.5", "1", "1.5", "1.5", "1", "0.5"]


def test_sanitized_output_checks_its_kernels_loads(tmp_path):
    script(nn.ReLU()).save(tmp_path / "model.pt")
    command = ["quench", "compile", tmp_path / "model.pt", "--input=f32[N]", "--emit=llvm"]
    assert "__asan_report_load" in output_of(*command, env=os.environ | {"QUENCH_SANITIZE": "1"})
    assert "__asan" not in output_of(*command)


SLOW_FAMILIES = """linear_algebra transformers special_functions complex_functions distributions
onnx whole_operators builtin_coverage derivatives edge_values"""
OPERATORS = [
    path
    for path in sorted(ROOT.glob("test/lib/Operators/*/test_*.py"))
    if path.stem.removeprefix("test_") not in SLOW_FAMILIES.split()
]
FOLDERS = "conversions/TsToNd conversions/NdToLinalg conversions/LinalgToCpu dialects/kernel"
COMPILER = [
    *(path for name in FOLDERS.split() for path in sorted(ROOT.glob(f"test/{name}/**/test_*.py"))),
    *(ROOT / "test/lib/Runtime/State" / name for name in ("test_attributes.py", "test_state.py")),
]
COMPILER.remove(ROOT / "test/conversions/TsToNd/Evaluator/test_limits.py")
# In parts, so that no core is left waiting for one long run.
PARTS = 4
PICKED = os.environ.get("QUENCH_SANITIZED_PART")
SANITIZED = {
    f"{name} {part}": files[part::PARTS]
    for name, files in {"compiler": COMPILER, "operators": OPERATORS}.items()
    for part in ([int(PICKED) % PARTS] if PICKED else range(PARTS))
}


@pytest.mark.parametrize("tests", SANITIZED.values(), ids=SANITIZED)
def test_end_to_end_tests_are_clean_under_address_sanitizer(tests):
    sanitizer = output_of("clang", "-print-file-name=libclang_rt.asan-x86_64.so").strip()
    if not Path(sanitizer).is_file():
        sanitizer = next(Path(sys.prefix).glob("lib/clang/*/lib/linux/libclang_rt.asan-x86_64.so"))
    # Python and LibTorch free nothing at exit. test_state.py counts the model's own memory.
    settings = {"QUENCH_SANITIZE": "1", "ASAN_OPTIONS": "detect_leaks=0:alloc_dealloc_mismatch=0"}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--capture=sys", *tests],
        cwd=ROOT,
        env=os.environ | settings | {"LD_PRELOAD": str(sanitizer)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-4000:] + run.stderr[-4000:]
