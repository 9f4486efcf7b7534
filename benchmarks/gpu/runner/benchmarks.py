"""Products and memory-bound programs. The run makes their inputs, which so take no room."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

DTYPES = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
PRODUCT_TOLERANCES = {"f32": 2e-5, "tf32": 2e-3, "f16": 2e-3, "bf16": 1e-2}
PRODUCT_SHAPES = [
    "4096x4096x4096",
    "1024x1024x1024",
    "200x1024x4096",
    "1x1024x4096",
    "32x576x3072",
    "128x1536x384",
    "64x16384x64",
    "3136x64x256",
    "1023x1025x1027",
    "67x131x45",
]
# With no time on a GPU to measure, the emulator takes sizes up to this.
EMULATED_SIZE = 19


class Benchmark(NamedTuple):
    """A shape such as "2x3x4" gives the sizes of `axes`, of which `operands` are made."""

    kind: str
    function: Callable[..., Any]  # Or a class of module.
    precision: str
    axes: str
    operands: list[str]
    shapes: list[str]
    fixed: str = ""  # The axes whose sizes the compiler is told.
    is_memory_bound: bool = True

    @property
    def name(self) -> str:
        return f"{self.function.__name__.lower()}_{self.precision}"

    @property
    def tolerance(self) -> float:
        if self.kind == "products":
            return PRODUCT_TOLERANCES[self.precision]
        return 2e-4 if self.precision == "f32" else 5e-3

    def sizes(self, shape: str) -> dict[str, int]:
        return dict(zip(self.axes, map(int, shape.split("x")), strict=True))

    def input_types(self) -> list[str]:
        known = {axis: str(self.sizes(self.shapes[0])[axis]) for axis in self.fixed}
        dtype = self.precision.replace("tf32", "f32")
        return [f"{dtype}[{','.join(known.get(a, a) for a in axes)}]" for axes in self.operands]

    def program(self, device: str, dtype: torch.dtype | None = None) -> Any:
        if not isinstance(self.function, type):
            return self.function
        return self.function().eval().to(device, dtype or DTYPES[self.precision])

    def arguments(self, shape: str, device: str) -> list[Tensor]:
        sizes = self.sizes(shape)
        if device == "cpu":
            sizes |= {a: min(n, EMULATED_SIZE) for a, n in sizes.items() if a not in self.fixed}
        options = {"dtype": DTYPES[self.precision], "device": device}
        return [torch.randn([sizes[a] for a in axes], **options) for axes in self.operands]


def matmul(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


def linear(a: Tensor, b: Tensor) -> Tensor:
    return F.linear(a, b)


def bmm(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


def add_relu(x: Tensor) -> Tensor:
    return (x + 1).relu()


def transpose(x: Tensor) -> Tensor:
    return x.t().contiguous()


def softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.layer_norm(x, [x.size(1)], weight, bias)


def sum_axis0(x: Tensor) -> Tensor:
    return x.sum(0)


def sum_axis1(x: Tensor) -> Tensor:
    return x.sum(1)


def topk(x: Tensor) -> tuple[Tensor, Tensor]:
    values, indices = x.topk(5)
    return values, indices


def sort(x: Tensor) -> tuple[Tensor, Tensor]:
    values, indices = x.sort(stable=True)
    return values, indices


def cumsum(x: Tensor) -> Tensor:
    return x.cumsum(-1)


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v)


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(256, 256)
        numbers = np.random.RandomState(0)  # The same in every version.
        for weight in self.parameters():
            weight.data.copy_(torch.from_numpy(numbers.randint(-8, 9, weight.shape) / 127))

    def forward(self, x: Tensor) -> Tensor:
        return self.lstm(x)[0]


def products() -> Iterator[Benchmark]:
    for function, axes, operands, shapes in [
        (matmul, "MKN", ["MK", "KN"], PRODUCT_SHAPES),
        (linear, "MKN", ["MK", "NK"], PRODUCT_SHAPES),
        (bmm, "BMKN", ["BMK", "BKN"], ["64x512x64x512", "12x128x128x32"]),
    ]:
        for precision in DTYPES:
            yield Benchmark("products", function, precision, axes, operands, shapes, "", False)


def memory() -> Iterator[Benchmark]:
    large = "8192x8192"  # Several times the size of the L2 cache.
    matrices: list[tuple[Callable[..., Any], str, list[str]]] = [
        (add_relu, "f32", [large]),
        (add_relu, "f16", [large]),
        (transpose, "f32", [large]),
        (softmax, "f32", ["65536x1024", "1x50257"]),
        (sum_axis0, "f32", [large]),
        (sum_axis1, "f32", [large, "1x67108864"]),
        (topk, "f32", ["1x50257", "256x50257"]),
        (sort, "f32", ["1x1048576", "4096x1024"]),
        (cumsum, "f32", [large, "1x16777216"]),
    ]
    for function, precision, shapes in matrices:
        yield Benchmark("memory", function, precision, "MN", ["MN"], shapes)
    rows = ["65536x1024", "128x1024"]
    yield Benchmark("memory", layer_norm, "f32", "MN", ["MN", "N", "N"], rows, "N")
    heads, lengths = ["BHQD", "BHKD", "BHKD"], ["4x16x1024x1024x64", "1x9x1x512x64"]
    for precision in ("f32", "f16"):
        yield Benchmark("memory", attention, precision, "BHQKD", heads, lengths, "D", False)
    yield Benchmark("memory", Lstm, "f32", "TBF", ["TBF"], ["200x1x256", "200x32x256"], "F", False)


BENCHMARKS = {benchmark.name: benchmark for benchmark in (*products(), *memory())}
