"""Converts a model for the peers that cannot load TorchScript, at the sizes of the timed call."""

import json
import resource
from collections.abc import Callable

import torch

from benchmarks.answers import leaves
from benchmarks.cache import Files, fingerprint
from benchmarks.engines import ENGINES
from benchmarks.models.benchmark import Factory, built
from benchmarks.results import CANNOT_CONVERT, DIFFERS
from benchmarks.workers import Failure, WrongAnswer, isolated

MAX_CPU_SECONDS = 300

Converter = Callable[[Factory, Files], None]


def onnx_from_original(factory: Factory, files: Files) -> None:
    benchmark = built(factory)
    if benchmark.original is None:
        raise Failure("a trace would not hold for other inputs")
    torch.onnx.export(
        benchmark.original, benchmark.calls[0], files.onnx, dynamo=False, opset_version=20
    )


def onnx_from_archive(factory: Factory, files: Files) -> None:
    module, call = torch.jit.load(files.archive), files.reference().calls[0]
    torch.onnx.export(module, call, files.onnx, dynamo=False, opset_version=20)


def openvino_from_archive(factory: Factory, files: Files) -> None:
    import openvino

    tensors = tuple(map(torch.as_tensor, leaves(files.reference().calls[0])))
    shapes = [tensor.shape for tensor in tensors]
    model = openvino.convert_model(
        torch.jit.load(files.archive), example_input=tensors, input=shapes
    )
    openvino.save_model(model, files.openvino, compress_to_fp16=False)


def openvino_from_onnx(factory: Factory, files: Files) -> None:
    import openvino

    if not files.onnx.exists():
        raise Failure("there is no ONNX file")
    model = openvino.convert_model(files.onnx)
    openvino.save_model(model, files.openvino, compress_to_fp16=False)


# The first converter whose result gives LibTorch's answer is the one that counts.
CONVERTERS: dict[str, list[Converter]] = {
    "ONNX Runtime": [onnx_from_original, onnx_from_archive],
    "OpenVINO": [openvino_from_archive, openvino_from_onnx],
}


def convert_and_check(converter: Converter, engine: str, factory: Factory, files: Files) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS + 1))
    torch.set_num_threads(1)
    converter(factory, files)
    reference = files.reference()
    reference.check(ENGINES[engine](files, 1, reference.calls[0])())


def try_converters(engine: str, factory: Factory, files: Files) -> str | None:
    obstacle = CANNOT_CONVERT
    for converter in CONVERTERS[engine]:
        log = files.log(converter.__name__)
        try:
            isolated(log, convert_and_check, converter, engine, factory, files)
            return None
        except Failure as failure:
            print(f"  {converter.__name__}: {failure}", flush=True)
            obstacle = DIFFERS if isinstance(failure, WrongAnswer) else obstacle
    return obstacle


def convert(engine: str, factory: Factory, files: Files) -> str | None:
    """Gives what keeps the engine from running the model, if anything does. Both are cached."""
    if engine not in CONVERTERS:
        return None
    note = files.folder / f"{engine.replace(' ', '-')}-{fingerprint(convert)[:12]}.json"
    if not note.exists():
        note.write_text(json.dumps(try_converters(engine, factory, files)))
    return json.loads(note.read_text())
