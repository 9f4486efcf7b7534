"""The operators of com.microsoft, against ONNX Runtime."""

import numpy as np
import torch
from torch import randn


def weights(*sizes):
    return (randn(*sizes) / 2).numpy()


def random_bytes(*sizes, end=256):
    return torch.randint(end, sizes, dtype=torch.uint8)


def ints(*values):
    return torch.tensor(values).int()


def in_domain(nodes):
    return [(f"com.microsoft.{kind}", inputs, options) for kind, inputs, options in nodes]


def test_fused_layers(check_nodes):
    x, skip, gamma, bias = randn(2, 3, 4), randn(2, 3, 4), weights(4), weights(4)
    tokens, mask = ints([4, 0, 2], [1, 1, 3]), ints([1, 1, 0], [1, 0, 0])
    tables = [weights(5, 4), weights(6, 4), weights(2, 4)]
    clipped = {"activation": "Clip", "activation_params": [0.0, 0.5], "pads": [1, 0, 1, 0]}
    leaky = {"activation": "LeakyRelu", "activation_alpha": 0.3, "transB": 1}
    nodes = [
        ("Gelu", [x], {}),
        ("BiasGelu", [x, bias], {}),
        ("FastGelu", [x, bias], {}),
        ("QuickGelu", [x], {}),
        ("FusedMatMul", [x, skip], {"transB": 1, "alpha": 0.5}),
        ("FusedMatMul", [x, randn(3, 2, 5)], {"transBatchA": 1, "transA": 1}),
        ("FusedGemm", [x[0], weights(4, 4), bias], leaky),
        ("FusedConv", [x[None], weights(4, 2, 2, 2), bias], clipped),
        ("SkipLayerNormalization", [x, skip, gamma, bias, -bias], {}),
        ("SkipSimplifiedLayerNormalization", [x, skip, gamma, bias], {"epsilon": 0.1}),
        ("EmbedLayerNormalization", [tokens, 1 - mask, *tables, gamma, bias, mask], {"outputs": 3}),
    ]
    check_nodes(17, [*in_domain(nodes), ("SimplifiedLayerNormalization", [x, gamma], {})], True)


def test_attention(check_nodes):
    x, w, b, flags = randn(2, 3, 8), weights(8, 24), weights(24), ints([1, 1, 0], [0, 1, 1])
    two, past, angles = {"num_heads": 2}, randn(2, 2, 2, 5, 4), randn(9, 2)
    causal, tables = two | {"unidirectional": 1}, [angles.cos().numpy(), angles.sin().numpy()]
    nodes = [
        ("Attention", [x, w, b, ints(3, 1)], two),
        ("Attention", [x, w, b, ints(3, 2, 1, 0)], two | {"qkv_hidden_sizes": [6, 6, 12]}),
        ("Attention", [x, w, b, flags, None, randn(1, 2, 3, 3)], two | {"scale": 0.3}),
        ("Attention", [x, w, b, None, past], causal | {"outputs": 2}),
        ("MultiHeadAttention", [x, -x, x * x, b, flags], two),
        ("MultiHeadAttention", [x, -x, x, None, None, None, *past], causal | {"outputs": 3}),
        ("RotaryEmbedding", [x, torch.tensor([4]), *tables], {}),
        ("RotaryEmbedding", [x, flags.long(), *tables], {"interleaved": 1}),
    ]
    check_nodes(17, in_domain(nodes))


def test_grouped_queries(check_nodes):
    angles, heads = randn(9, 8), {"num_heads": 4, "kv_num_heads": 2, "outputs": 3}
    tables, past = [angles.cos().numpy(), angles.sin().numpy()], randn(2, 2, 2, 5, 16)
    prompt = [randn(2, 3, 64), randn(2, 3, 32), randn(2, 3, 32), None, None, ints(2, 2), ints(3)]
    step = [randn(2, 1, 128), None, None, *past, ints(5, 3), ints(6), *tables]
    nodes = [
        ("GroupQueryAttention", prompt, heads | {"softcap": 2.0}),
        ("GroupQueryAttention", step, heads | {"do_rotary": 1, "local_window_size": 3}),
    ]
    check_nodes(17, in_domain(nodes), True)


def test_quantised_layers(check_nodes):
    x, image, zero = randn(2, 3, 40), random_bytes(2, 3, 4, 5), np.uint8(120)
    a, w, scales = random_bytes(3, 40), random_bytes(40, 5, end=64).numpy(), abs(weights(5)) / 50
    given, result = [image, 0.0313, zero], [0.0471, np.uint8(99)]
    packed = [random_bytes(5, 3, 8).numpy(), weights(15)]
    blocks, middle = {"K": 40, "N": 5, "bits": 4, "block_size": 16}, np.uint8(30)
    sums = np.arange(5, dtype=np.int32) * 900
    cell = [random_bytes(1, size, 8, end=64).numpy() for size in (40, 2)] + [None] * 5
    cell += [[0.003], middle[None], [0.02], middle[None]]
    nodes = [
        ("DynamicQuantizeLSTM", [x, *cell], {"hidden_size": 2, "outputs": 3}),
        ("DynamicQuantizeMatMul", [x, w, scales, w[0], weights(5)], {}),
        ("MatMulIntegerToFloat", [a, w.view(np.int8), 0.02, scales, zero], {}),
        ("QGemm", [a, 0.02, zero, w.T, 0.003, middle, sums, *result], {"transB": 1}),
        ("MatMulNBits", [x, *packed], blocks),
        ("MatMulNBits", [x, *packed, random_bytes(10).numpy(), None, weights(5)], blocks),
        ("QLinearAdd", [*given, random_bytes(5), 0.0217, middle, *result], {}),
        ("QLinearMul", [*given, random_bytes(5), 0.0217, middle, *result], {}),
        ("QLinearConcat", [*result, *given, image, 0.0217, middle], {"axis": 1}),
        ("QLinearSigmoid", [*given, *result], {}),
        ("QLinearLeakyRelu", [*given, *result], {"alpha": 0.2}),
        ("QLinearSoftmax", [*given, 1 / 256, np.uint8(0)], {"axis": 1, "opset": 13}),
        ("QLinearGlobalAveragePool", [*given, *result], {"channels_last": 1}),
        ("QLinearAveragePool", [*given, *result], {"kernel_shape": [2, 3]}),
        ("QuantizeLinear", [x, *result], {}),
        ("DequantizeLinear", given, {}),
    ]
    check_nodes(17, in_domain(nodes), True)
