"""Loads a model into Quench or a peer, for one call that can then be made again and again."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import quench
from benchmarks.answers import leaves
from benchmarks.cache import Files

Call = Callable[[], Any]


def arrays(arguments: tuple[Any, ...]) -> list[Any]:
    return [torch.as_tensor(leaf).numpy() for leaf in leaves(arguments)]


def load_quench(files: Files, threads: int, arguments: tuple[Any, ...]) -> Call:
    return partial(quench.load(files.library, threads=threads), *arguments)


def load_libtorch(files: Files, threads: int, arguments: tuple[Any, ...]) -> Call:
    torch.set_num_threads(threads)
    return partial(torch.jit.load(files.archive), *arguments)


def load_frozen(files: Files, threads: int, arguments: tuple[Any, ...]) -> Call:
    torch.set_num_threads(threads)
    module = torch.jit.optimize_for_inference(torch.jit.load(files.archive).eval())
    return partial(module, *arguments)


def load_onnxruntime(files: Files, threads: int, arguments: tuple[Any, ...]) -> Call:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(files.onnx, options)
    names = [each.name for each in session.get_inputs()]
    return partial(session.run, None, dict(zip(names, arrays(arguments), strict=True)))


def load_openvino(files: Files, threads: int, arguments: tuple[Any, ...]) -> Call:
    import openvino

    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # Its default is bf16, on a CPU that has it.
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = openvino.Core().compile_model(files.openvino, "CPU", settings).create_infer_request()
    inputs = arrays(arguments)
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()


ENGINES = {
    "LibTorch": load_libtorch,
    "frozen": load_frozen,
    "ONNX Runtime": load_onnxruntime,
    "OpenVINO": load_openvino,
    "Quench": load_quench,
}
