"""A private copy of a TorchScript archive, and what can be told of it without the compiler."""

from __future__ import annotations

import ast
import functools
import io
import mmap
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

from quench import _objects, _pickles
from quench._declarations import Class, Declared, Signature, classes_in
from quench._files import replace_files
from quench._native import RunError
from quench._pickles import Record, Scalar

_STORAGES = {
    f"torch.{storage}Storage": dtype
    for storage, dtype in {
        "Bool": "bool",
        "Byte": "uint8",
        "Char": "int8",
        "Short": "int16",
        "Int": "int32",
        "Long": "int64",
        "Half": "float16",
        "BFloat16": "bfloat16",
        "Float": "float32",
        "Double": "float64",
        "ComplexFloat": "complex64",
        "ComplexDouble": "complex128",
    }.items()
}
_TYPE_TAG = re.compile(r"torch\.jit\._pickle\.(restore_type_tag|build_\w+list)")
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


class _Mapping(mmap.mmap):
    """Unlike a descriptor's, its position is not shared with a fork."""

    def seekable(self) -> bool:
        return True


@dataclass(eq=False)
class Node:
    """A module. It has no record if only a `__setstate__` knows its attributes."""

    type: Class
    record: Record | None
    children: dict[str, Node] = field(default_factory=dict)

    def walk(self, path: str = "") -> Iterator[tuple[str, Node]]:
        yield path, self
        for name, child in self.children.items():
            yield from child.walk(joined(path, name))


def joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def dtype_of(saved: Any) -> str | None:
    """Torch's name for the dtype of a plain saved tensor, and None for anything else."""
    is_tensor = isinstance(saved, Record) and saved.name == "torch._utils._rebuild_tensor_v2"
    is_plain = is_tensor and not any(saved.arguments[6:])  # Those mark it as conjugate or negative.
    return _STORAGES.get(saved.arguments[0][1].name) if is_plain else None


class Archive:
    def __init__(self, source: IO[bytes], name: str) -> None:
        self.name = name
        self._classes: dict[str, dict[str, Class]] = {}
        with tempfile.TemporaryFile(prefix="quench-") as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            try:
                self._contents = _Mapping(copy.fileno(), 0, access=mmap.ACCESS_READ)
                self._zip = zipfile.ZipFile(cast(IO[bytes], self._contents))
                self._entries = {e.filename.partition("/")[2]: e for e in self._zip.infolist()}
                if not {"data.pkl", "constants.pkl"} <= self._entries.keys():
                    raise ValueError("it holds no TorchScript")
                root = _pickles.read(self._read("data.pkl"))
                self.root = self._node(Declared(root.name), root, {})
            except (*_DAMAGE, RecursionError) as error:
                problem = "is damaged, or is no archive from torch.jit.save"
                raise RunError(f"{name} {problem}: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, (io.BytesIO(self._contents[:]), self.name)

    def __deepcopy__(self, memo: Any) -> Archive:
        return self

    def _read(self, name: str) -> bytes:
        try:
            return self._zip.read(self._entries[name])
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise RunError(f"{self.name} is damaged: {error}") from None

    def class_named(self, name: str) -> Class | None:
        qualifier = name.rpartition(".")[0]
        if qualifier not in self._classes:
            file = f"code/{qualifier.replace('.', '/')}.py"
            code = self._read(file).decode(errors="replace") if file in self._entries else ""
            self._classes[qualifier] = classes_in(code, qualifier)
        return self._classes[qualifier].get(name)

    def _module_class(self, declared: Declared, saved: Any) -> Class | None:
        """An interface's module has a class of its own."""
        found = self.class_named(saved.name if isinstance(saved, Record) else declared.name)
        return found if found and found.base == "Module" else None

    def _node(self, declared: Declared, saved: Any, known: dict[Record, Node]) -> Node:
        kind = self._module_class(declared, saved)
        if kind is None:
            raise ValueError(f"it has no code for {declared.name}")
        if saved in known:
            return known[saved]
        is_plain = saved is not None and saved.end and "__setstate__" not in kind.methods
        node = Node(kind, saved if is_plain else None)
        for name, inner in kind.fields.items():
            value = node.record.fields[name] if node.record else None
            if self._module_class(inner, value):
                node.children[name] = self._node(inner, value, known)
        if saved is not None:
            known[saved] = node
        return node

    def node(self, path: str) -> Node:
        """Raises KeyError if there is no such submodule."""
        names = path.split(".") if path else []
        return functools.reduce(lambda node, name: node.children[name], names, self.root)

    def signature(self, method: str) -> Signature | None:
        path, _, name = method.rpartition(".")
        try:
            return self.node(path).type.methods[name]
        except KeyError:
            return None

    def extra_file(self, name: str) -> bytes | None:
        return self._read(f"extra/{name}") if f"extra/{name}" in self._entries else None

    def write(self, path: Path, attributes: Mapping[tuple[int, str], Scalar]) -> None:
        """The same attributes give the same bytes, which the cache goes by."""
        if not attributes:
            return replace_files({path: self._contents})
        with zipfile.ZipFile(path, "w") as edited:
            for name, entry in self._entries.items():
                contents = self._read(name)
                if name == "data.pkl":
                    contents = _pickles.with_attributes(contents, attributes)
                edited.writestr(zipfile.ZipInfo(entry.filename), contents)

    def value_of(self, saved: Any, folder: str = "data") -> Any:
        """A copy, as a compiled model would give it. Raises TypeError if it cannot be read."""
        convert = functools.partial(self.value_of, folder=folder)
        if isinstance(saved, list | tuple):
            return type(saved)(map(convert, saved))
        if isinstance(saved, dict):
            return {convert(key): convert(item) for key, item in saved.items()}
        if not isinstance(saved, Record):
            return saved
        if dtype := dtype_of(saved):
            storage, offset, sizes, strides = saved.arguments[:4]
            return _tensor(self._read(f"{folder}/{storage[2]}"), dtype, offset, sizes, strides)
        if _TYPE_TAG.fullmatch(saved.name):
            return convert(saved.arguments[0])
        if saved.name == "torch.device":
            return _device()
        if saved.name == "builtins.complex":
            return complex(*saved.arguments)
        kind = self.class_named(saved.name)
        if kind and kind.base == "Enum":
            names = {self.evaluate(code): name for name, code in kind.constants.items()}
            return self._member(kind, names[saved.arguments])
        if kind and "__setstate__" not in kind.methods:
            return _objects.from_fields({**convert(saved.fields), _objects.CLASS_KEY: kind.name})
        raise TypeError(f"it holds a value that only {saved.name} can make")

    def _member(self, kind: Class, name: str) -> Any:
        value = self.evaluate(kind.constants[name])
        return _objects.from_fields({"name": name, "value": value, _objects.CLASS_KEY: kind.name})

    @functools.cached_property
    def _constants(self) -> Any:
        return _pickles.read(self._read("constants.pkl"))

    def evaluate(self, code: str) -> Any:
        """The value of a constant or a default. Raises TypeError if it is no kind of literal."""

        def value(node: ast.expr) -> Any:
            match node:
                case ast.Tuple(items):
                    return tuple(map(value, items))
                case ast.List(items):
                    return list(map(value, items))
                case ast.Dict(keys, items):
                    return {value(k): value(v) for k, v in zip(keys, items, strict=True) if k}
                case ast.UnaryOp(ast.USub(), operand):
                    return -value(operand)
                case ast.Name("inf" | "nan" as name):
                    return float(name)
                case ast.Call(ast.Name("annotate"), [_, inner]):
                    return value(inner)
                case ast.Call(ast.Attribute(ast.Name("torch"), "device")):
                    return _device()
                case ast.Call(function, items) if self.class_named(ast.unparse(function)):
                    return tuple(map(value, items))
                case ast.Attribute(ast.Name("CONSTANTS"), name):
                    return self.value_of(self._constants[int(name[1:])], "constants")
                case ast.Attribute(outer, name) if kind := self.class_named(ast.unparse(outer)):
                    return self._member(kind, name)
            return ast.literal_eval(node)

        try:
            return value(ast.parse(code, mode="eval").body)
        except (SyntaxError, ValueError, LookupError):
            raise TypeError(f"{code} is not a literal") from None


def _device() -> Any:
    """The compiler maps each saved device to the CPU."""
    torch = sys.modules.get("torch")
    return torch.device("cpu") if torch else "cpu"


def _tensor(storage: bytes, dtype: str, offset: int, sizes: Any, strides: Any) -> Any:
    import numpy

    torch = sys.modules.get("torch")
    if dtype == "bfloat16" and not torch:
        raise TypeError("NumPy has no bf16; import torch to read it")
    element = numpy.dtype("int16" if dtype == "bfloat16" else dtype)
    if 0 in sizes:
        array = numpy.empty(sizes, element)
    else:
        steps = [stride * element.itemsize for stride in strides]
        array = numpy.ndarray(sizes, element, storage, offset * element.itemsize, steps).copy()
    return _objects.read_only(
        torch.from_numpy(array).view(getattr(torch, dtype)) if torch else array
    )
