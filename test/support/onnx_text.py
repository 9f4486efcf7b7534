"""Runs a printed graph of onnx:: nodes on ONNX Runtime, with no help from Quench's reader."""

import ast
import re

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

NODE = re.compile(r"\s*(%.*) = onnx::(\w+)(?:\[(.*)\])?\(((?:%[^()]*)?)\)")
DTYPES = {"Float": np.float32, "Long": np.int64, "Int": np.int32, "Bool": np.bool_}


def names_in(text):
    return re.findall(r"%([^\s,()]+)", text)


def typed_inputs(text):
    """The dtype and the sizes of each input, of a graph that prints them as `Float(3:1)`."""
    header = text[: text.index("):\n") + 1]
    return {
        name: (DTYPES[dtype], [int(size) for size in re.findall(r"(\d+):", sizes)])
        for name, dtype, sizes in re.findall(r"%(\S+) : (\w+)\((.*?)\)", header)
    }


def run_on_onnx_runtime(text, opset, arguments, weights):
    """A constant with no printed type is an int64: a vector for Slice, and else of rank 0."""
    nodes = []
    for outputs, kind, attributes, inputs in (
        m.groups() for m in map(NODE.match, text.split("\n")) if m
    ):
        call = ast.parse(f"f({attributes or ''})".replace("{", "").replace("}", ""), mode="eval")
        values = {each.arg: ast.literal_eval(each.value) for each in call.body.keywords}
        if kind == "Constant":
            array = np.array(values["value"], np.float32 if "Float" in outputs else np.int64)
            is_sliced = re.search(rf"onnx::Slice\(.*%{names_in(outputs)[0]}[,)]", text)
            values["value"] = numpy_helper.from_array(array[None] if is_sliced else array)
        given = ["" if name == "none" else name for name in names_in(inputs)]
        nodes.append(helper.make_node(kind, given, names_in(outputs), **values))
    graph = helper.make_graph(
        nodes,
        "printed",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
            for name, array in arguments.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in names_in(text[text.rindex("return") :])],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, arguments)
