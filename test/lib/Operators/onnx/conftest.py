"""Files of unconnected nodes, and their comparison with ONNX Runtime.

A node is a tuple of its kind, its inputs and its attributes, among them the number of `outputs`.
An input that is a torch.Tensor is an argument of the graph, and any other a constant.
"""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import helper, numpy_helper

import quench
from harness import assert_same


def constant_of(value):
    """Python's floats are float32."""
    array = np.asarray(value)
    is_python = not isinstance(value, np.ndarray | np.generic)
    return array.astype(np.float32) if is_python and array.dtype == np.float64 else array


def model_of(opset, nodes, is_dynamic):
    """Also gives the arguments by name, and a label for each result."""
    graph, arguments, labels = helper.make_graph([], "nodes", [], []), {}, []
    for n, (name, inputs, options) in enumerate(nodes):
        names = ["" if x is None else f"x{n}_{i}" for i, x in enumerate(inputs)]
        for own, x in zip(names, inputs, strict=True):
            if isinstance(x, torch.Tensor):
                arguments[own] = x
                is_open = is_dynamic and (x.dim() > 1 or len(x.view(-1)) > 8 or x is inputs[0])
                sizes = [None if is_open else size for size in x.shape]
                dtype = helper.np_dtype_to_tensor_dtype(x.numpy().dtype)
                graph.input.append(helper.make_tensor_value_info(own, dtype, sizes))
            elif x is not None:
                graph.initializer.append(numpy_helper.from_array(constant_of(x), own))
        attributes, (domain, _, kind) = dict(options), name.rpartition(".")
        results = [f"y{n}_{i}" for i in range(attributes.pop("outputs", 1))]
        graph.node.append(helper.make_node(kind, names, results, domain=domain, **attributes))
        graph.output.extend(helper.make_empty_tensor_value_info(result) for result in results)
        labels += [f"{result} = {name} {options}" for result in results]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), arguments, labels


def runtime_results(model, arguments):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    results = session.run(None, {name: x.numpy() for name, x in arguments.items()})
    return [torch.from_numpy(result) for result in results]


@pytest.fixture
def run_nodes(tmp_path):
    def run(opset, nodes, is_dynamic=False):
        model, arguments, _ = model_of(opset, nodes, is_dynamic)
        onnx.save(model, tmp_path / "nodes.onnx")
        results = quench.compile(tmp_path / "nodes.onnx")(*arguments.values())
        return results if isinstance(results, tuple) else (results,)

    return run


@pytest.fixture
def check_nodes(run_nodes):
    def check(opset, nodes, is_dynamic=False):
        model, arguments, labels = model_of(opset, nodes, is_dynamic)
        results = run_nodes(opset, nodes, is_dynamic), runtime_results(model, arguments)
        for label, got, want in zip(labels, *results, strict=True):
            assert_same(got, want, label)

    return check
