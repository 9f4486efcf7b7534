"""Types as people write them."""

import re
from typing import Any

import pytest
import torch

from harness import refusal


def takes_a_string(x: str):
    return x


def takes_any(x: Any):
    return 0


def as_read(text):
    """An error shows the type in Quench's own spelling."""
    return re.search("which (.*) does not fit", refusal(takes_a_string, [text]))[1]


def test_pytorchs_names_of_dtypes():
    ours = {torch.bool: "bool", torch.uint8: "u8", torch.bfloat16: "bf16"}
    names = """float16 half bfloat16 float32 float float64 double uint8 int8 int16 short int32 int
    int64 long complex64 cfloat complex128 cdouble bool""".split()
    want = []
    for dtype in (getattr(torch, name) for name in names):
        letter = "c" if dtype.is_complex else "f" if dtype.is_floating_point else "i"
        want.append(ours.get(dtype, f"{letter}{8 * dtype.itemsize}") + "[2]")
    for spell in (str, str.upper, lambda name: f"torch.{name}"):
        given = ", ".join(f"{spell(name)}[2]" for name in names)
        assert as_read(f"Tuple[{given}]") == f"Tuple[{','.join(want)}]"


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("Float32[1, 3, 224, 224]", "f32[1,3,224,224]"),
        ("f32[-1, None, none, ?, n, N]", "f32[?,?,?,?,n,N]"),
        ("tuple[float, INT, Bool, none, device]", "Tuple[float,int,bool,None,Device]"),
        ("optional[LIST[dict[str, Long[]]]]", "Optional[List[Dict[str,i64[]]]]"),
        ("{Pos: F64[N], pos: half[n]}", "{Pos:f64[N],pos:f16[n]}"),
    ],
)
def test_other_spellings(text, want):
    assert as_read(text) == want


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("long", "expected sizes in brackets"),
        ("torch.float", "expected sizes in brackets"),
        ("torch.f33[1]", "expected a tensor such as"),
        ("f32[-12]", "expected a size"),
        ("f32[-N]", "expected a size"),
        ("f32[-None]", "expected a size"),
    ],
)
def test_what_is_no_type(text, message):
    assert message in refusal(takes_any, [text])
