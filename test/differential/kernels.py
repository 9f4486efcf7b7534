"""Draws sizes, strides and options for products, convolutions, reductions and FFTs."""

import re
from collections.abc import Callable
from random import Random
from typing import Any

from differential.program import Program
from differential.samples import laid_out, normal, uneven

# Around the widths of vectors and tiles, and large enough for the threads to share.
SIZES = [0, 1, *range(1, 10), 12, 13, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 97, 130]
EPILOGUES = ["@", "@", "(@).relu()", "(@) * 0.5 + 1", "(@).transpose(0, -1) * 2", "(@).sum(-1)"]


class Case:
    """An operand's size is a number, or a letter that each call draws anew."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.dtype = random.choice(["f32"] * 6 + ["f64", "f64", "f16", "bf16"])
        self.choices: dict[str, list[int]] = {}
        self.shapes: dict[str, list[int | str]] = {}
        self.attributes: dict[str, Any] = {}

    def size(self, choices: list[int] = SIZES, share_open: float = 0.5) -> int | str:
        if self.random.random() >= share_open:
            return self.random.choice(choices)
        name = chr(ord("A") + len(self.choices))
        self.choices[name] = choices
        return name

    def operand(self, *shape: int | str, share_saved: float = 0.0) -> str:
        name = f"x{len(self.shapes) + len(self.attributes)}"
        sizes = [size for size in shape if isinstance(size, int)]
        if len(sizes) == len(shape) and self.random.random() < share_saved:
            self.attributes[name] = laid_out(self.random, normal(self.random, sizes, self.dtype))
            return f"self.{name}"
        self.shapes[name] = list(shape)
        return name

    def pick(self, *options: Any) -> Any:
        return self.random.choice(options)

    def call(self, is_uneven: bool) -> dict[str, Any]:
        sizes: dict[Any, Any] = {k: self.random.choice(v) for k, v in self.choices.items()}

        def tensor(shape: list[int | str]) -> Any:
            values = normal(self.random, [sizes.get(s, s) for s in shape], self.dtype)
            return laid_out(self.random, uneven(self.random, values) if is_uneven else values)

        return {name: tensor(shape) for name, shape in self.shapes.items()}


def product(case: Case) -> str:
    rows = case.size([*SIZES, 1, 1, 200])
    depth, columns = case.size([*SIZES, 257, 520, 1100], 0.25), case.size([*SIZES, 300], 0.25)
    batch = [case.size([1, 2, 3]) for _ in range(case.pick(0, 0, 1, 2))]
    form = case.pick("matmul", "matmul", "linear", "linear", "batched", "vector", "addmm", "einsum")
    if form == "vector":
        vector, matrix = case.operand(depth), case.operand(depth, columns, share_saved=0.5)
        return str(case.pick(f"{vector} @ {matrix}", f"{matrix}.t() @ {vector}"))
    left = case.operand(*([] if form == "addmm" else batch), rows, depth, share_saved=0.15)
    if form == "linear":
        weight = case.operand(columns, depth, share_saved=0.7)
        return (
            f"F.linear({left}, {weight}, {case.pick(None, case.operand(columns, share_saved=0.7))})"
        )
    batch = [case.pick(size, size, 1) for size in batch] if form == "batched" else []
    right = case.operand(*batch, depth, columns, share_saved=0.5)
    if form == "addmm":
        added = case.operand(case.pick(rows, 1), columns)
        return f"torch.addmm({added}, {left}, {right}, beta={case.pick(0, 1, 2)}, alpha=0.5)"
    if form == "einsum":
        return f"torch.einsum('...mk,kn->{case.pick('...nm', 'n...m', '...n')}', {left}, {right})"
    return f"{left} @ {right}"


def extents(case: Case, rank: int) -> list[int | str]:
    largest = {1: [33, 64, 150], 2: [14, 17, 23], 3: []}[rank]
    return [case.size([1, 3, 4, 5, 6, 7, 8, 9, 10, *largest]) for _ in range(rank)]


def convolution(case: Case) -> str:
    rank, groups = case.pick(1, 2, 2, 2, 3), case.pick(1, 1, 1, 2, 3, 8, 19)
    widths = [1, 1, 2] if groups > 3 else [1, 2, 3, 5, 8, 16, 17, 24, 33]
    inputs, outputs = case.pick(*widths), case.pick(*widths)

    def each(*options: int) -> list[int]:
        return [case.pick(*options) for _ in range(rank)]

    taps, stride, dilation = each(1, 2, 3, 3, 5), each(1, 1, 2, 3), each(1, 1, 1, 2)
    if case.random.random() < 0.3:  # Winograd's, under `--precision fast`.
        taps, stride, dilation, inputs = each(3), each(1), each(1), case.pick(inputs, 16, 20)
    x = case.operand(case.size([0, 1, 1, 2, 3]), groups * inputs, *extents(case, rank))
    bias = case.pick(None, case.operand(groups * outputs, share_saved=0.8))
    padding: Any = each(0, 1, 1, 2)
    if case.random.random() < 0.25:
        weight = case.operand(groups * inputs, outputs, *taps, share_saved=0.8)
        extra = [case.random.randrange(step) for step in stride]
        options = f"{stride}, {padding}, {extra}, {groups}, {dilation}"
        return f"F.conv_transpose{rank}d({x}, {weight}, {bias}, {options})"
    weight = case.operand(groups * outputs, inputs, *taps, share_saved=0.8)
    if max(stride) == 1 and case.random.random() < 0.2:
        padding = "'same'"
    return f"F.conv{rank}d({x}, {weight}, {bias}, {stride}, {padding}, {dilation}, {groups})"


def pooling(case: Case) -> str:
    rank = case.pick(1, 2, 2, 3)
    case.dtype = case.pick("f32", "f32", "f64")
    x = case.operand(case.size([1, 2]), case.size([1, 3, 8, 17]), *extents(case, rank))
    taps = [case.pick(1, 2, 3, 4) for _ in range(rank)]
    stride, padding = [case.pick(1, 2, 3) for _ in taps], [case.pick(0, k // 2) for k in taps]
    options = f"{taps}, {stride}, {padding}, ceil_mode={case.pick(True, False)}"
    return str(
        case.pick(
            f"F.max_pool{rank}d({x}, {options}, dilation={case.pick(1, 1, 2)})",
            f"F.avg_pool{rank}d({x}, {options}, count_include_pad={case.pick(True, False)})",
            f"F.adaptive_avg_pool{rank}d({x}, {taps})",
        )
    )


def reduction(case: Case) -> str:
    rank = case.pick(1, 2, 2, 3, 4)
    long = case.random.randrange(rank)
    small = SIZES if rank < 3 else SIZES[:12]
    shape = [case.size([*SIZES, 257, 1025] if d == long else small) for d in range(rank)]
    dims = case.random.sample(range(rank), case.random.randint(1, rank))
    several, one = f"({dims}, keepdim={case.pick(True, False)})", f"({dims[0]})"
    if case.random.random() < 0.25:
        case.dtype = case.pick("i64", "i32", "i8", "u8", "bool")
        calls = [f"{name}{several}" for name in ("sum", "amax", "amin", "any", "all")]
        calls += [f"{name}{one}" for name in ("cumsum", "prod", "count_nonzero")]
    else:
        names = ("sum", "mean", "amax", "amin", "var", "logsumexp", "nansum")
        calls = [f"{name}{several}" for name in names] + [f"norm(2, {dims})"]
        calls += [f"{name}{one}" for name in ("softmax", "log_softmax", "cumsum", "argmax")]
    x = case.operand(*shape)
    if case.random.random() < 0.3:
        x = f"({x} * {case.operand(*(case.pick(size, 1) for size in shape), share_saved=0.3)})"
    return f"{x}.{case.pick(*calls)}"


def fourier(case: Case) -> str:
    name = case.pick("fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fft2", "rfft2", "irfft2")
    is_real = name.startswith(("rfft", "ihfft")) or case.random.random() < 0.2
    case.dtype = case.pick("f32", "f32", "f64") if is_real else case.pick("c64", "c64", "c128")
    lengths = [*SIZES[3:], 100, 128, 210, 256, 400, 509, 512]
    shape = [case.size(SIZES[1:12]), case.size(lengths, 0.3)]
    dim = case.pick(0, 1, 1)
    x = case.operand(*(shape if dim else reversed(shape)))
    norm = case.pick(None, "'ortho'", "'forward'")
    if name.endswith("2"):
        return f"torch.fft.{name}({x}, norm={norm})"
    return f"torch.fft.{name}({x}, {case.pick(None, None, case.pick(*lengths))}, {dim}, {norm})"


def draw_kernel(seed: int) -> Program:
    case = Case(Random(seed))
    family: Callable[[Case], str]
    family = case.pick(*[product, convolution, reduction] * 3, pooling, fourier)
    result = family(case)
    # A narrow float's sum is not within rounding of another whose terms were rounded otherwise.
    is_linear = family in (product, convolution) and case.dtype in ("f32", "f64")
    is_uneven = is_linear and case.random.random() < 0.5
    if is_uneven:  # Each sum is judged by its own terms, and one of zeros must be zero.
        bound = re.sub(r"\bx\d+", r"\g<0>.abs()", result)
        result = f"({result}) / (({bound}) + 1e-30)"
    elif is_linear:
        result = case.pick(*EPILOGUES).replace("@", result)
    types = {name: f"{case.dtype}[{','.join(map(str, s))}]" for name, s in case.shapes.items()}
    calls = [case.call(is_uneven) for _ in range(4)]
    return Program(f"kernel {seed}", f"return {result}", types, calls, case.attributes, False)
