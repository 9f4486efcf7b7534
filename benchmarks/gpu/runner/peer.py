"""Sets LibTorch up to run a model on the GPU as well as its user would have."""

import io
from collections.abc import Iterator
from typing import Any

import torch
from torch.backends.cudnn import rnn


def nodes_in(block: Any) -> Iterator[Any]:
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from nodes_in(inner)


def place_factories(graph: Any, device: str) -> None:
    """Scripts make tensors without naming a device, and traces name the CPU."""
    torch._C._jit_pass_inline(graph)
    with graph.insert_point_guard(next(iter(graph.nodes()))):
        constant = graph.insertConstant(torch.device(device))
    for node in list(nodes_in(graph)):
        if not node.kind().startswith("aten::") or "Device" not in node.schema():
            continue
        names = [argument.name for argument in torch._C.parse_schema(node.schema()).arguments]
        if "device" not in names:
            continue
        given = node.inputsAt(names.index("device"))
        follows_tensor = given.type().kind() == "NoneType" and any(
            value.type().kind() == "TensorType" for value in node.inputs()
        )
        if given.node().kind() == "prim::Constant" and not follows_tensor:
            node.replaceInput(names.index("device"), constant)


def keep_numbers_on_host(graph: Any) -> None:
    """A trace holds Python's numbers as tensors. On the GPU, each size made from one is a wait."""
    for node in nodes_in(graph):
        if node.kind() == "prim::Constant" and isinstance(node.output().toIValue(), torch.Tensor):
            value = node.t("value")
            if value.ndim == 0 and value.dtype in (torch.int64, torch.float64):
                node.t_("value", value.cpu())
                node.output().inferTypeFrom(value.cpu())


def recurrent_layouts(module: Any) -> Iterator[tuple[Any, ...]]:
    for layer in module.modules():
        if hasattr(layer, "_flat_weights") and hasattr(layer, "mode"):
            weights, sizes = layer._flat_weights, (layer.hidden_size, layer.proj_size)
            each = len(weights) // (layer.num_layers * (1 + layer.bidirectional))
            order = layer.num_layers, layer.batch_first, layer.bidirectional
            yield weights, each, layer.input_size, layer.mode, *sizes, *order


def load(archive: bytearray, device: str) -> Any:
    module = torch.jit.load(io.BytesIO(archive), map_location=device)
    place_factories(module.graph, device)
    keep_numbers_on_host(module.graph)
    # Loading scatters a recurrent layer's weights, which cuDNN would then gather in each call.
    for weights, each, inputs, mode, *rest in recurrent_layouts(module) if device == "cuda" else []:
        torch._cudnn_rnn_flatten_weight(weights, each, inputs, rnn.get_cudnn_mode(mode), *rest)
    return module


def configure(tf32: bool = False, fuser: bool = False) -> None:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
    torch._C._jit_set_texpr_fuser_enabled(fuser)
