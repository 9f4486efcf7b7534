"""`--weights` takes a safetensors file."""

import json
import struct

import pytest
import torch
from safetensors.torch import save_file

import quench
from harness import assert_same
from printing import compile_text

GRAPH = "graph(%x : Float(2), %fc.weight : Float(2)):\n  return (%fc.weight)\n"
WEIGHT = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
DTYPES = {
    "Bool": torch.bool,
    "Byte": torch.uint8,
    "Char": torch.int8,
    "Short": torch.int16,
    "Int": torch.int32,
    "Long": torch.int64,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Float": torch.float32,
    "Double": torch.float64,
}


def test_every_dtype_a_scalar_and_an_empty_tensor(tmp_path):
    weights = {f"{name}.weight": (9 * torch.rand(3, 5)).to(dtype) for name, dtype in DTYPES.items()}
    inputs = [f"%{name}.weight : {name}(3, 5)" for name in DTYPES]
    weights |= {"scalar.weight": torch.randn(()), "empty.weight": torch.ones(0, 3)}
    inputs += ["%scalar.weight : Float()", "%empty.weight : Float(0, 3)"]
    results = ", ".join(f"%{name}" for name in weights)
    graph = f"graph(%x : Float(2), {', '.join(inputs)}):\n  return ({results})\n"
    save_file(weights, tmp_path / "weights", metadata={"note": 'a "quoted" ' + "[" * 99})
    model = compile_text(graph, weights=tmp_path / "weights")
    assert_same(model(torch.ones(2)), tuple(weights.values()))


def file_of(header, elements=bytes(8)):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + elements


def with_fields(**fields):
    return file_of({"fc.weight": WEIGHT | fields})


DAMAGED = {
    "it ends within its header": with_fields()[:20],
    "it ends within fc.weight": with_fields()[:-1],
    "bytes that belong to no tensor": with_fields() + b"\0",
    "its header is not a table of tensors": file_of(b'{"fc.weight":'),
    "is not a table of tensors in JSON": file_of(b'{"a":' + b"[" * 10**6),
    "fc.weight lacks a dtype": file_of({"fc.weight": 3}),
    "its two data_offsets": with_fields(data_offsets=[0]),
    "whose dtype F8_E4M3 is not supported": with_fields(dtype="F8_E4M3"),
    "whose shape is beyond the limits": with_fields(shape=[2**40, 2**40]),
    "shape is beyond the limits": with_fields(shape=[-2]),
    "do not fit its shape": with_fields(shape=[3]),
    "of twin do not fit its shape or its neighbour": file_of({"fc.weight": WEIGHT, "twin": WEIGHT}),
}


@pytest.mark.parametrize("message", DAMAGED)
def test_damage_is_named(tmp_path, message):
    (tmp_path / "weights").write_bytes(DAMAGED[message])
    with pytest.raises(quench.CompileError, match=message):
        compile_text(GRAPH, weights=tmp_path / "weights")


def test_it_is_no_model(tmp_path):
    save_file({"weight": torch.ones(2)}, tmp_path / "model")
    with pytest.raises(
        quench.CompileError, match="weights but no code; give it to a printed graph"
    ):
        quench.compile(tmp_path / "model")
