"""Runs a model's ONNX file on ONNX Runtime, and its linalg through upstream's passes alone."""

import copy
import ctypes
import re
import sys

import numpy
import onnx
import onnxruntime
import pytest
import torch

from commands import output_of, run
from harness import assert_same, raises, reloaded, script

# docs/guide/linalg.md shows the same.
LOWERING = [
    "--empty-tensor-to-alloc-tensor",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops"
    " function-boundary-type-conversion=identity-layout-map",
    "--convert-linalg-to-loops",
    "--convert-bufferization-to-memref",
    "--expand-strided-metadata",
    "--memref-expand",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--arith-expand",
    "--llvm-request-c-wrappers",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
onnxruntime.set_default_logger_severity(4)
DTYPES = {"i1": "bool", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64"}
DTYPES |= {"bf16": "int16", "f16": "float16", "f32": "float32", "f64": "float64"}


def leaves(value):
    """A list of numbers is one tensor, and a complex tensor its pairs."""
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, list) and all(isinstance(x, int | float) for x in value):
        return [torch.from_numpy(numpy.array(value, None if value else "int64"))]
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    if not isinstance(value, torch.Tensor):
        return [] if value is None else [torch.from_numpy(numpy.array(value))]
    return [(torch.view_as_real(value.resolve_conj()) if value.is_complex() else value).detach()]


def without_sign(x):
    """As linalg's integers are."""
    return x.view(torch.int8) if x.dtype == torch.uint8 else x


class OnnxModel:
    def __init__(self, path):
        onnx.checker.check_model(path, full_check=True)
        self.graph = onnx.load(path).graph
        self.session, self.state = onnxruntime.InferenceSession(path), {}

    def operators(self, graph=None):
        for node in (graph or self.graph).node:
            yield node.op_type
            for body in (a.g for a in node.attribute if a.type == a.GRAPH):
                yield from self.operators(body)

    def __call__(self, *arguments):
        given, feed = iter(arguments), {}
        for end in self.session.get_inputs():
            feed[end.name] = next(given)
        results = []
        outputs = self.session.run(None, feed | self.state)
        for end, value in zip(self.session.get_outputs(), outputs, strict=True):
            if end.name.startswith("next."):
                self.state["state." + end.name.removeprefix("next.")] = value
            else:
                results += value if isinstance(value, list) else [value]
        return results


def c_type(text):
    """Of a number, or of a tensor's memref."""
    *sizes, element = text.removeprefix("tensor<").removesuffix(">").split("x")
    dtype = numpy.dtype(DTYPES[element])
    if not text.startswith("tensor"):
        return numpy.ctypeslib.as_ctypes_type(dtype)
    extents = ctypes.c_int64 * len(sizes)
    fields = [("allocated", ctypes.c_void_p), ("aligned", ctypes.c_void_p)]
    fields += [("offset", ctypes.c_int64), ("sizes", extents), ("strides", extents)]
    return type("Memref", (ctypes.Structure,), {"_fields_": fields, "dtype": dtype})


def array_of(value):
    if not isinstance(value, ctypes.Structure):
        return numpy.array(value)
    count = int(numpy.prod(list(value.sizes))) * value.dtype.itemsize
    data = (
        ctypes.string_at(value.aligned + value.offset * value.dtype.itemsize, count)
        if count
        else b""
    )
    return numpy.frombuffer(data, value.dtype).reshape(list(value.sizes)).copy()


class LinalgModel:
    """A failed check aborts the process."""

    def __init__(self, path, optimization="-O0"):
        self.text = path.read_text()
        lowered = output_of("mlir-opt", path, *LOWERING)
        code = output_of("mlir-translate", "--mlir-to-llvmir", input=lowered)
        library = path.with_suffix(".so")
        helpers = [
            f"{sys.prefix}/lib/libmlir_c_runner_utils.so.21.1",
            f"-Wl,-rpath,{sys.prefix}/lib",
        ]
        flags = [optimization, "-w", "-shared", "-fPIC", *helpers, "-lm"]
        output_of("clang", "-xir", "-", "-xnone", *flags, "-o", library, input=code)
        self.library = ctypes.CDLL(str(library))
        self.state = (
            [x for _, x in self.call("initial_state", [])] if "@initial_state" in self.text else []
        )

    def ends(self, function):
        """The name and the type of each input, and of each output."""
        sides = re.search(rf"@{function}\((.*?)\) -> \((.*)\) {{", self.text).groups()
        pattern = r'([\w<?>]+) {ml_program.identifier = "(.*?)"}'
        return [[(name, text) for text, name in re.findall(pattern, side)] for side in sides]

    def call(self, function, arrays):
        inputs, outputs = self.ends(function)
        arrays, arguments = [numpy.array(x, order="C") for x in arrays], []
        for (_, text), x in zip(inputs, arrays, strict=True):
            if text.startswith("tensor"):
                strides = tuple(int(numpy.prod(x.shape[d + 1 :])) for d in range(x.ndim))
                arguments.append(ctypes.byref(c_type(text)(0, x.ctypes.data, 0, x.shape, strides)))
            else:
                arguments.append(c_type(text)(x.item()))
        fields = [(name, c_type(text)) for name, text in outputs]
        results = type("Results", (ctypes.Structure,), {"_fields_": fields})()
        entry = getattr(self.library, "_mlir_ciface_" + function)
        if len(outputs) == 1 and not outputs[0][1].startswith("tensor"):
            entry.restype = fields[0][1]
            return [(outputs[0][0], numpy.array(entry(*arguments)))]
        entry(ctypes.byref(results), *arguments)
        return [(name, array_of(getattr(results, name))) for name, _ in outputs]

    def __call__(self, *arguments, method="forward"):
        """Takes the model's own values, and gives the outputs by name."""
        ends = self.ends(method)[0]
        named = self.call(method, [*linalg_arguments(arguments, ends), *self.state])
        self.state = [x for name, x in named if name.startswith("next.")]
        return {name: x for name, x in named if not name.startswith("next.")}


def zeros(text):
    *sizes, element = text.removeprefix("tensor<").removesuffix(">").replace("?", "0").split("x")
    return numpy.zeros(list(map(int, sizes)), DTYPES[element])


def linalg_arguments(value, ends):
    """Takes the inputs that it fills off `ends`. docs/guide/linalg.md lays them out."""
    if isinstance(value, dict | tuple):
        items = value.values() if isinstance(value, dict) else value
        return [x for item in items for x in linalg_arguments(item, ends)]
    if ends and ends[0][0].endswith(".kind"):
        arrays = [numpy.array(value is not None)]
        arrays += [zeros(ends[1][1])] if value is None else [leaves(value)[0].numpy()]
    elif isinstance(value, list) and ends[0][0].endswith(".0"):
        table = [[x.numel(), *x.shape] for x in value]
        arrays = (
            [torch.cat([x.flatten() for x in value]), table]
            if value
            else [zeros(x) for _, x in ends[:2]]
        )
    else:
        arrays = leaves(value)
    del ends[: len(arrays)]
    return [x.numpy() if isinstance(x, torch.Tensor) else numpy.array(x) for x in arrays]


def tensors_of(elements, table):
    pieces = numpy.split(elements, table[:, 0].cumsum())
    return [numpy.resize(x, row[1:]) for x, row in zip(pieces, table, strict=False)]


def linalg_leaves(results, want, name="result"):
    """The outputs that stand for the leaves of `want`."""
    own = {key: x for key, x in results.items() if key == name or key.startswith(name + ".")}
    if (kind := own.pop(name + ".kind", None)) is not None:
        member = f"{name}.{kind}"
        is_numbered = name not in own and (member in own or not isinstance(want, tuple | list))
        return (
            linalg_leaves(own, want, member if is_numbered else name)
            if kind or want is not None
            else []
        )
    columns, ranks = list(own.values()), [x.ndim for x in own.values()]
    if isinstance(want, list) and ranks == [1, 2]:
        return tensors_of(*columns) or [numpy.zeros(0, "int64")]
    if isinstance(want, list) and len(ranks) > 3 and ranks == [1] + [1, 2] * (len(ranks) // 2):
        members = list(map(tensors_of, columns[1::2], columns[2::2]))
        found = [members[kind][row] for row, kind in enumerate(columns[0])]
        return found or [numpy.zeros(0, "int64")]
    if name in own or not isinstance(want, dict | list | tuple):
        return list(own.values())
    items = want.items() if isinstance(want, dict) else enumerate(want)
    return [x for key, item in items for x in linalg_leaves(own, item, f"{name}.{key}")]


def export(folder, program, inputs, suffix, *options):
    """Gives the finished command, and the file that it was to write."""
    script(program).save(str(folder / "model.pt"))
    path = folder / f"model{len(list(folder.iterdir()))}{suffix}"
    flags = [f"--input={text}" for text in inputs] + ["--emit=linalg"] * (suffix == ".mlir")
    return run("quench", "compile", folder / "model.pt", "-o", path, *flags, *options), path


def exported(folder, program, inputs, suffix, *options):
    done, path = export(folder, program, inputs, suffix, *options)
    assert done.returncode == 0, done.stderr
    return OnnxModel(path) if suffix == ".onnx" else LinalgModel(path)


def check_exit(folder, program, inputs, calls, suffix, *options, gradients=False):
    """Makes each call in turn on the exported model and on LibTorch, and returns the model."""
    scripted = script(program)
    model, reference = exported(folder, scripted, inputs, suffix, *options), reloaded(scripted)
    for number, call in enumerate(calls):
        given = [x.numpy() for x in leaves(tuple(call))]
        if "--int32" in options:
            given = [x.astype("int32") if x.dtype == "int64" else x for x in given]
        if isinstance(call, raises):
            with pytest.raises((RuntimeError, IndexError, ValueError, torch.jit.Error)):
                reference(*copy.deepcopy(tuple(call)))
            if suffix == ".onnx":
                with pytest.raises(Exception, match="while running Gather node"):
                    model(*given)
            continue
        with torch.set_grad_enabled(gradients):
            result = reference(*copy.deepcopy(tuple(call)))
        got = model(*given) if suffix == ".onnx" else linalg_leaves(model(*call), result)
        got, want = [torch.from_numpy(x) for x in got], leaves(result)
        if "--int32" in options:
            want = [x.int() if x.dtype == torch.int64 else x for x in want]
        if suffix == ".mlir":
            want = list(map(without_sign, want))
        assert_same(got, want, f"call {number}")
    return model
