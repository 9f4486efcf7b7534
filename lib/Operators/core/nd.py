"""The primitives that operators are made of. The compiler supplies their bodies.

None of them checks its arguments: an operator must, or its kernel may touch memory out of bounds.
All take complex tensors; complex_primitives.py does the arithmetic on those.
"""

from typing import Any, Dict, List, Optional, Tuple

from torch import Tensor
from torch import device as Device

number = Any  # TorchScript's Scalar: a bool, an int, a float or a complex number.

# What lib/Import/TorchScript/PackedWeights.cpp makes of LibTorch's packed weights.
PackedLinear = Tuple[Tensor, Optional[Tensor]]
PackedConvolution = Tuple[
    Tensor, Optional[Tensor], List[int], List[int], List[int], List[int], int, bool
]
PackedCell = Tuple[PackedLinear, PackedLinear, bool]
PackedClampedLinear = Tuple[Tensor, Optional[Tensor], Optional[number], Optional[number]]
PackedClampedConvolution = Tuple[
    Tensor,
    Optional[Tensor],
    List[int],
    List[int],
    List[int],
    int,
    Optional[number],
    Optional[number],
]
PackedClampedTransposed = Tuple[
    Tensor,
    Optional[Tensor],
    List[int],
    List[int],
    List[int],
    List[int],
    int,
    Optional[number],
    Optional[number],
]


# What the compiler knows


def sizes(x: Tensor) -> List[int]:
    raise NotImplementedError


def strides(x: Tensor) -> List[int]:
    """Asking makes the tensor, and all that decides its strides, keep PyTorch's layout."""
    raise NotImplementedError


def dtype(x: Tensor) -> int:
    raise NotImplementedError


def wraps_number(x: Tensor) -> bool:
    """A number that is passed for a Tensor parameter arrives as such a tensor, of rank 0."""
    raise NotImplementedError


def cpu() -> Device:
    raise NotImplementedError


def device_number(device: Device) -> int:
    """256 times LibTorch's number for the type, plus one more than the index if there is one."""
    raise NotImplementedError


def has_sizes(x: Tensor, sizes: List[int]) -> bool:
    """Whether that is plain to see. It only spares the compiler the work of proving it."""
    raise NotImplementedError


def on_gpu() -> bool:
    """There a loop over elements runs on the host, and each value that is read is waited for."""
    raise NotImplementedError


def for_exit() -> bool:
    """Whether the output is ONNX or plain linalg, where another tool plans memory and loops."""
    raise NotImplementedError


def allows_fast_methods() -> bool:
    """Under `--precision fast`, a result's rounding may depend on inputs beside its own."""
    raise NotImplementedError


def autocast_blocks() -> List[Tuple[str, bool, int]]:
    """The device, flag and dtype of each `with torch.autocast` around the call, outermost first."""
    raise NotImplementedError


def has_tag(operator: str, tag: Any) -> bool:
    """For a name such as "add", and a decorator of tags.py."""
    raise NotImplementedError


def tag_words(operator: str, tag: Any) -> List[str]:
    """The tag's arguments. There are none if the operator lacks it."""
    raise NotImplementedError


def tag_pairs(operator: str, tag: Any) -> List[Tuple[int, Any]]:
    """The same for `@tag(a=("b", "word"))`: (a, b) and (a, "word"), with parameters by position."""
    raise NotImplementedError


def is_known(value: Any) -> bool:
    """Whether a number is a constant, or a list's length and kinds of element are."""
    raise NotImplementedError


def known_int(x: Tensor) -> Optional[int]:
    """The element of an int64 tensor of rank 0, if it was made of an int and not written since."""
    raise NotImplementedError


def is_saved(x: Tensor) -> bool:
    """Whether the tensor views a weight. Arithmetic on those alone is done at compile time."""
    raise NotImplementedError


def follows_from_weights(x: Tensor) -> bool:
    """Whether plain arithmetic on constants alone has made the tensor."""
    raise NotImplementedError


def opaque(count: int) -> int:
    """The same count, hidden, so that a loop over it is not unrolled."""
    raise NotImplementedError


def parallel(count: int) -> List[int]:
    """For `for i in nd.parallel(n)`, with the promise that no round touches what another writes.

    The loop becomes a kernel if it only computes on numbers, loads and stores. What it makes with
    `empty`, of the same sizes in each round, is then the thread's own.
    """
    raise NotImplementedError


def prefer_constant(value: Any) -> None:
    """Has the operator compiled once for each value of this integer argument, if they are few."""
    raise NotImplementedError


def prefer_clones(size: int) -> None:
    """Has the method compiled apart for this size at 1, if it is an argument's and that pays."""
    raise NotImplementedError


def as_size(count: int) -> int:
    """The same count, with the promise that it lies between 0 and 2^48."""
    raise NotImplementedError


def with_numbers(x: Tensor, numbers: List[Any]) -> Tensor:
    """The same tensor, with the promise that these are its elements, row by row, and stay so."""
    raise NotImplementedError


def numbers(x: Tensor) -> Optional[List[Any]]:
    """What `with_numbers` has promised of this very tensor."""
    raise NotImplementedError


def encoded(encoding: str, parts: Any) -> Tensor:
    """A value that the library takes apart, and no other primitive takes. The parts are a tuple.

    "quantized"                              the arguments of `quantized`
    "sparse_coo", "sparse_csr", "sparse_csc" as `sparse_parts` gives them
    "mkldnn"                                 a plain tensor
    "generator"                              what `leave_stream` gives, and the seed as a tensor
    """
    raise NotImplementedError


def encoding(x: Any) -> str:
    """Empty for a plain value."""
    raise NotImplementedError


def decoded(x: Any) -> List[Tensor]:
    raise NotImplementedError


def sparse_parts(x: Any) -> Tuple[Tensor, Optional[Tensor], Tensor, List[int], bool]:
    """The indices, the starts if it is compressed, the values, the sizes, and `is_coalesced`."""
    raise NotImplementedError


def quantized(values: Tensor, scale: Any, zero_point: Any, axis: Optional[int]) -> Tensor:
    """With an axis, the scale is a vector along it, and so is a zero point that is no int."""
    raise NotImplementedError


def quantization(x: Any) -> Optional[Tuple[Tensor, Any, Any, Optional[int]]]:
    """The arguments of `quantized`, if that has made the value."""
    raise NotImplementedError


def as_list(value: Any) -> List[Any]:
    raise NotImplementedError


def as_dict(value: Any) -> Dict[str, Any]:
    """The keys may be of any type: the library's types are not checked when it is evaluated."""
    raise NotImplementedError


def as_str(value: Any) -> str:
    raise NotImplementedError


def as_tensor(value: Any) -> Tensor:
    raise NotImplementedError


def as_number(value: Any) -> number:
    raise NotImplementedError


def declared_nesting() -> Tuple[int, str]:
    """How many Lists surround the operator's first argument's declared type, and what is inside."""
    raise NotImplementedError


def refuse(reason: str) -> None:
    """Fails the compilation, if this path may be taken."""
    raise NotImplementedError


# Values of any type


def equal(a: Any, b: Any) -> bool:
    raise NotImplementedError


def less_by_method(a: Any, b: Any) -> bool:
    """Calls `a.__lt__(b)`."""
    raise NotImplementedError


def find_item(items: List[Any], item: Any) -> int:
    """The first index at which the list holds this number or string, or -1."""
    raise NotImplementedError


def append_items(target: List[Any], source: List[Any], first: int, step: int, count: int) -> None:
    """Appends a slice of the source. The target then exists only at run time."""
    raise NotImplementedError


def key_at(table: Any, index: int) -> Any:
    """A dictionary's keys are in the order of their insertion."""
    raise NotImplementedError


def byte_at(text: str, index: int) -> int:
    """TorchScript's strings are sequences of bytes; these count from 0 to 255."""
    raise NotImplementedError


def substring(text: str, first: int, count: int) -> str:
    raise NotImplementedError


def find_text(text: str, part: str, first: int, last: int) -> int:
    """Where the part first lies between these bounds, or -1. Only `first` may pass the end."""
    raise NotImplementedError


def from_bytes(codes: List[int]) -> str:
    raise NotImplementedError


def parse_float(text: str) -> Tuple[float, int]:
    """The number at the start of the text, as C's strtod reads it, and how many bytes that took."""
    raise NotImplementedError


def make_complex(real: float, imaginary: float) -> complex:
    raise NotImplementedError


def parts(z: number) -> Tuple[float, float]:
    """The real and the imaginary part of any number."""
    raise NotImplementedError


def single(x: number) -> float:
    """The nearest float32."""
    raise NotImplementedError


def float_bits(x: float) -> int:
    raise NotImplementedError


def detached(view: Tensor) -> Tensor:
    """Says that a new view does not require a gradient, whatever its source."""
    raise NotImplementedError


def unmark(x: Tensor) -> None:
    """Clears `requires_grad` in a method that takes no gradient."""
    raise NotImplementedError


def is_marked(x: Tensor) -> bool:
    """Whether the tensor is, or views, one that was saved or passed with `requires_grad` set."""
    raise NotImplementedError


# Gradients. The first of these that a method reaches has it evaluated as one that takes them.


def set_recording(enabled: bool) -> bool:
    """Sets the grad mode, and gives the earlier one."""
    raise NotImplementedError


def watch(x: Tensor, requires_grad: bool) -> None:
    raise NotImplementedError


def is_watched(x: Tensor) -> bool:
    raise NotImplementedError


def retain(x: Tensor) -> None:
    raise NotImplementedError


def gradients(
    outputs: List[Tensor], seeds: List[Tensor], inputs: List[Tensor], retain: bool, create: bool
) -> List[Tuple[Tensor, bool]]:
    """For each input, its gradient and whether any output depends on it."""
    raise NotImplementedError


def backward(outputs: List[Tensor], seeds: List[Tensor], retain: bool, create: bool) -> None:
    raise NotImplementedError


def stored_gradient(x: Tensor) -> Optional[Tensor]:
    raise NotImplementedError


def declared(rule: str, results: List[Tensor], inputs: List[Tensor]) -> List[Tensor]:
    """The same results, whose derivative no longer follows from how they were computed.

    It follows from the function that is marked `@gradient_rule(rule)`, which also gets any text
    after a colon in `rule`.
    """
    raise NotImplementedError


# Random numbers


def random_key() -> int:
    """The next 64 random bits of the instance's generator."""
    raise NotImplementedError


def seed(value: int) -> None:
    """Starts the stream, which is that of LibTorch's CPU generator."""
    raise NotImplementedError


def is_seeded() -> bool:
    """Whether any method of the model calls `seed` or has a generator. All then use the stream."""
    raise NotImplementedError


def stream_word() -> int:
    """The stream's next 64 bits."""
    raise NotImplementedError


def stream_words(count: int, is_wide: bool) -> Tensor:
    """A vector of int64 with the stream's next words, of 64 bits each or else of 32."""
    raise NotImplementedError


def enter_stream(state: Optional[Tensor]) -> None:
    """Puts another stream in the instance's place. The state is contiguous, or `seed` follows."""
    raise NotImplementedError


def leave_stream() -> Tensor:
    """Goes back to the instance's stream, and gives the other's state."""
    raise NotImplementedError


def exchange_spare_normal(spare: float) -> float:
    """Gives the normal number that the stream has kept for later, and keeps this. NaN is none."""
    raise NotImplementedError


# New tensors


def empty(sizes: List[int], dtype: int) -> Tensor:
    raise NotImplementedError


def fill(sizes: List[int], value: Any, dtype: int) -> Tensor:
    raise NotImplementedError


def tensor_of_constants(lists: List[Any]) -> Optional[Tensor]:
    """A weight of bools, int64 or float32, if nested lists hold many numbers, all constants."""
    raise NotImplementedError


def iota(count: int) -> Tensor:
    raise NotImplementedError


def map(function: str, inputs: List[Tensor], dtype: int) -> Tensor:
    """Applies a function that dialects/nd/IR/Nd.td lists to inputs of equal sizes and dtypes."""
    raise NotImplementedError


def dense(x: Tensor) -> Tensor:
    """A row-major copy, which costs nothing unless the program can tell."""
    raise NotImplementedError


def laid_out(rule: str, models: List[Tensor], values: Tensor) -> Tensor:
    """A copy with the strides that the rule takes from the models, at no cost unless they show.

    dialects/nd/IR/Nd.td names the rules. Those from "any_channels_last" on take models of
    other sizes, and give a tensor of a rank below 3 or above 5 row-major strides.
    """
    raise NotImplementedError


def copied_view(source: Tensor, values: Tensor) -> Tensor:
    """For a view of the source that computes its elements. A write that could tell is refused."""
    raise NotImplementedError


def table(x: Tensor) -> Tensor:
    """A result of `map`. If it follows from integers alone, a CPU keeps it for later calls."""
    raise NotImplementedError


def gather(source: Tensor, indices: List[Tensor]) -> Tensor:
    """Takes an int64 tensor for each dimension of the source, all of the result's sizes."""
    raise NotImplementedError


def reduce(reduction: str, x: Tensor, count: int) -> Tensor:
    """The sum, product, max or min over the last dimensions, of any dtype but a 16-bit float."""
    raise NotImplementedError


def contract(left: Tensor, right: Tensor, batch: int) -> Tensor:
    """Sums left[b..., m..., k...] * right[b..., k..., n] over k, in float32 or float64.

    On a CPU, uint8 times int8 gives int32, if the last k is known to be a multiple of four.
    """
    raise NotImplementedError


def concat(inputs: List[Tensor], dim: int) -> Tensor:
    raise NotImplementedError


def pad(x: Tensor, sizes: List[int], starts: List[int], value: Any) -> Tensor:
    raise NotImplementedError


def device_call(
    service: str,
    kernels: List[str],
    inputs: List[Tensor],
    numbers: List[Any],
    sizes: List[int],
    dtype: int,
) -> Tensor:
    """What a service of lib/Runtime/Gpu computes with these kernels of lib/Runtime/Gpu/Kernels.

    It exists only on a GPU, has no derivative, and is never computed at compile time. An empty
    name stands for a kernel that this call does not need.
    """
    raise NotImplementedError


def whole(operator: str, inputs: Any, options: Any, models: List[Tensor]) -> List[Tensor]:
    """An operator of the exit's own, whose results have the sizes and dtypes of the models.

    The inputs are a tuple of tensors, ints, lists of ints and None. The options are a tuple of
    pairs: a name, and a constant number or string or a list of those. It has no derivative.
    """
    raise NotImplementedError


# Handles and storages


def storage(x: Tensor) -> Tensor:
    """A vector over the tensor's storage. Of the caller's, it covers just an argument's span."""
    raise NotImplementedError


def storage_offset(x: Tensor) -> int:
    raise NotImplementedError


def grow_storage(x: Tensor, larger: Tensor) -> None:
    """Moves every view of the tensor's storage to a new vector, which starts with a copy of it."""
    raise NotImplementedError


def is_new(x: Tensor) -> bool:
    """Whether the tensor plainly is an operator's result with a storage of its own."""
    raise NotImplementedError


def can_become(x: Tensor) -> bool:
    """Whether `become` would not be refused."""
    raise NotImplementedError


def become(x: Tensor, view: Tensor) -> Tensor:
    """Makes the tensor this new view, for all who hold it. From then on, use the result."""
    raise NotImplementedError


# Aliases, elements and writes


def view(
    x: Tensor, sizes: List[int], starts: List[int], walks: List[Tuple[int, int, int]]
) -> Tensor:
    """A walk (d, e, n) says that a step along the result's d is n steps along the source's e."""
    raise NotImplementedError


def reshape(x: Tensor, sizes: List[int], must_view: bool) -> Tensor:
    raise NotImplementedError


def contiguous(x: Tensor) -> Tensor:
    raise NotImplementedError


def to_format(x: Tensor, channels_last: bool) -> Tensor:
    """The tensor itself if its strides suggest this format, and otherwise a copy that has it."""
    raise NotImplementedError


def apart(target: Tensor, inputs: List[Tensor], values: Tensor) -> Tensor:
    """The values for a write. Raises as LibTorch does if an input covers a part of the target."""
    raise NotImplementedError


def reinterpret(x: Tensor, dtype: int) -> Tensor:
    """A view of the bytes. The narrower side has one more dimension, across a wider element."""
    raise NotImplementedError


def check_range(x: Tensor, low: int, end: int, message: str) -> None:
    """On a GPU, has the call fail unless each bool, int32 or int64 is from `low` and below `end`.

    The program may go on meanwhile, up to its next effect. An empty range fails at once.
    """
    raise NotImplementedError


def load(x: Tensor, indices: List[int]) -> number:
    raise NotImplementedError


def store(x: Tensor, indices: List[int], value: Any) -> None:
    raise NotImplementedError


def scatter(target: Tensor, indices: List[Tensor], values: Tensor, reduction: str) -> None:
    """Undoes gather, by "replace", or for real dtypes "sum", "prod", "amax" or "amin".

    Nothing may overlap the target. A CPU goes in row-major order, and a GPU in any.
    """
    raise NotImplementedError


def copy(target: Tensor, source: Tensor) -> None:
    """The two have equal sizes and dtypes, and may overlap."""
    raise NotImplementedError
