"""The test cases that come with the onnx package.

By default a sample runs, merged into few graphs. With QUENCH_ONNX_NODE_TESTS=all each runs alone.
"""

import functools
import os
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, compose, helper, numpy_helper

import quench

DATA = Path(onnx.__file__).parent / "backend/test/data"
SUITES = "node", "pytorch-converted", "pytorch-operator", "simple"
CASES = {
    f"{suite}/{path.name.removeprefix('test_')}": path
    for suite in SUITES
    for path in sorted((DATA / suite).iterdir())
}
DTYPES = {
    getattr(TensorProto, name)
    for name in """UNDEFINED BOOL UINT8 INT8 INT16 INT32 INT64 FLOAT16 BFLOAT16 FLOAT DOUBLE
        COMPLEX64 COMPLEX128""".split()
}
REFUSED = r"node/image_|simple/gradient|node/flexattention_(causal|prob|rel|score|soft)(?!.*expand)"
REFUSED += r"|node/resize_\w+_scales_\w+_align_corners"
# ONNX names no generator, so the expected numbers are only one possible draw.
RANDOM = r"node/(bernoulli|training_dropout(?!_zero))"
RUNS_ALL = os.environ.get("QUENCH_ONNX_NODE_TESTS") == "all"


@functools.cache
def model_of(case):
    return onnx.load(CASES[case] / "model.onnx")


def element_type(declared):
    kind = declared.WhichOneof("value")
    inner = getattr(declared, kind).elem_type
    return inner if kind == "tensor_type" else element_type(inner)


def has_known_dtypes(case):
    graph = model_of(case).graph
    return all(element_type(value.type) in DTYPES for value in [*graph.input, *graph.output])


def arguments_of(graph):
    weights = {weight.name for weight in graph.initializer}
    return [value for value in graph.input if value.name not in weights]


def as_torch(value):
    if value is None or isinstance(value, list):
        return value and [as_torch(item) for item in value]
    if value.dtype.name == "bfloat16":
        return torch.from_numpy(value.astype(np.float32)).bfloat16()
    return torch.from_numpy(value.copy())


def stored_values(folder, prefix, declared):
    readers = {
        "tensor_type": (TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }
    values = []
    for index, value in enumerate(declared):
        message, read = readers[value.type.WhichOneof("value")]
        data = (folder / f"{prefix}_{index}.pb").read_bytes()
        values.append(as_torch(read(message.FromString(data))))
    return values


def stored_call(case):
    graph, folder = model_of(case).graph, CASES[case] / "test_data_set_0"
    arguments = stored_values(folder, "input", arguments_of(graph))
    return arguments, stored_values(folder, "output", graph.output)


def assert_matches(got, want, case):
    """The tolerances are those of ONNX's own runner."""
    if want is None or isinstance(want, list):
        assert (got is None) == (want is None), case
        for ours, theirs in zip(got or [], want or [], strict=True):
            assert_matches(ours, theirs, case)
    elif re.match(RANDOM, case):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), case
    else:
        rtol, atol = (1e-3, 1e-7) if want.is_floating_point() else (0, 0)
        rtol = 2**-6 if want.dtype == torch.bfloat16 else rtol
        # The zeros of a transform are the cancellation of terms of up to 100.
        atol = 1e-5 if case.startswith("node/dft") else atol
        options = {"equal_nan": True, "msg": lambda text: f"{case}: {text}"}
        torch.testing.assert_close(got, want, rtol=rtol, atol=atol, **options)


def opsets_of(case):
    return tuple((each.domain, each.version) for each in model_of(case).opset_import)


def merged(cases):
    graph = helper.make_graph([], "merged", [], [])
    for index, case in enumerate(cases):
        graph.MergeFrom(compose.add_prefix_graph(model_of(case).graph, f"case{index}_"))
    return helper.make_model(graph, opset_imports=model_of(cases[0]).opset_import)


def check_cases(folder, cases):
    path = CASES[cases[0]] / "model.onnx"
    if len(cases) > 1:
        path = folder / "merged.onnx"
        onnx.save(merged(cases), path)
    calls = [stored_call(case) for case in cases]
    wanted = [(case, x) for case, call in zip(cases, calls, strict=True) for x in call[1]]
    arguments = [x for call in calls for x in call[0]]
    # Most files do not give the rank of a sequence's tensors.
    needs_examples = any(isinstance(x, list) and x for x in arguments)
    model = quench.compile(path, example_inputs=tuple(arguments) if needs_examples else None)
    results = model(*arguments)
    for got, (case, want) in zip(results if len(wanted) > 1 else [results], wanted, strict=True):
        assert_matches(got, want, case)


def sample():
    """For each operator, the case that gives it the most inputs and attributes, by opset."""
    chosen = {}
    for case in CASES:
        is_plain = case.startswith("node/") and "expanded" not in case
        if is_plain and has_known_dtypes(case) and not re.match(REFUSED, case):
            for node in model_of(case).graph.node:
                best = len(node.input) + len(node.attribute), case
                chosen[node.op_type] = max(chosen.get(node.op_type, best), best)
    groups = defaultdict(list)
    for case in sorted({case for _, case in chosen.values()}):
        takes_tensors = all(x.type.HasField("tensor_type") for x in model_of(case).graph.input)
        groups[opsets_of(case) if takes_tensors else case].append(case)
    return list(groups.values())


@pytest.mark.parametrize("cases", [] if RUNS_ALL else sample(), ids=lambda cases: cases[0])
def test_a_case_of_each_operator(tmp_path, cases):
    check_cases(tmp_path, cases)


@pytest.mark.parametrize("case", CASES if RUNS_ALL else ["node/add_uint16", "node/identity_opt"])
def test_a_case_alone(tmp_path, case):
    if has_known_dtypes(case) and not re.match(REFUSED, case):
        check_cases(tmp_path, [case])
    else:
        with pytest.raises(quench.CompileError, match="not supported|no definition"):
            quench.compile(CASES[case] / "model.onnx")
