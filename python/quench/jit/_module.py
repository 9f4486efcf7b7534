"""What `quench.jit.load` gives: the interface of a loaded `torch.jit.ScriptModule`."""

from __future__ import annotations

import collections
import copy
import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self

from quench._archive import Node, dtype_of, joined
from quench.jit._program import Program

_NO_SOURCE = "use `quench inspect`, or load the archive with torch.jit.load"
_NO_HOOKS = "register hooks before scripting the module"
_UNSUPPORTED = {
    **dict.fromkeys(["code", "code_with_constants", "graph", "inlined_graph"], _NO_SOURCE),
    **dict.fromkeys(["register_forward_hook", "register_forward_pre_hook"], _NO_HOOKS),
    **dict.fromkeys(["save", "save_to_buffer"], "use quench.jit.compiled(model).save(path)"),
    "load_state_dict": "load the weights with PyTorch, and save the module again",
    "zero_grad": "a compiled model cannot be trained",
}


def check_device(device: Any, target: str) -> None:
    kind = "cuda" if isinstance(device, int) else str(device).partition(":")[0]
    if kind == "cuda" and not target.startswith("cuda"):
        raise NotImplementedError("to run on a GPU, pass target='cuda' to quench.jit.load")
    if kind not in ("cpu", "cuda"):
        raise NotImplementedError(f"Quench has no device {device!r}, only 'cpu' and 'cuda'")


def _call(program: Program, method: str, with_hooks: bool, /, *args: Any, **kwargs: Any) -> Any:
    for value in (*args, *kwargs.values()):
        if getattr(value, "requires_grad", False) and sys.modules["torch"].is_grad_enabled():
            warnings.warn(
                f"an argument of {method} requires a gradient, but none will flow back from the"
                " results of a compiled model; detach it, or use torch.no_grad()",
                stacklevel=3 if with_hooks else 2,
            )
    with program.lock:
        return program.call(method, with_hooks, args, kwargs)


class ScriptModule:
    """A module or a submodule of an archive. Its methods are compiled when they are called."""

    _program: Program
    _path: str
    _children: dict[str, ScriptModule]

    def __init__(self, program: Program, path: str = "") -> None:
        vars(self).update(_program=program, _path=path, _children={})

    @property
    def _node(self) -> Node:
        return self._program.archive.node(self._path)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _call(self._program, joined(self._path, "forward"), True, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if "_program" not in vars(self) or (name.startswith("__") and name.endswith("__")):
            raise AttributeError(name)
        program, node = self._program, self._node
        if name in node.children:
            return self._child(name)
        if name in node.type.methods:
            return self._method(name)
        if name in node.type.fields or name in node.type.constants or name == "training":
            with program.lock:
                return program.attributes.get(program.model, self._path, name)
        if name in _UNSUPPORTED:
            raise AttributeError(f"quench.jit has no '{name}'; {_UNSUPPORTED[name]}")
        raise AttributeError(f"{self.original_name} has no attribute '{name}'")

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._names():
            return super().__setattr__(name, value)
        if name in self._children and value is self._children[name]:  # model.a = model.a.eval()
            return
        with (program := self._program).lock:
            program.attributes.set(program.model, self._path, name, value)

    def _names(self) -> set[str]:
        kind = self._node.type
        return {*kind.fields, *kind.constants, *kind.methods, "training"}

    def _child(self, name: str) -> ScriptModule:
        if name not in self._children:
            self._children[name] = ScriptModule(self._program, joined(self._path, name))
        return self._children[name]

    def _method(self, name: str) -> Callable[..., Any]:
        return functools.partial(_call, self._program, joined(self._path, name), False)

    def __dir__(self) -> list[str]:
        return [*{*super().__dir__(), *self._names()}]

    def __repr__(self) -> str:
        lines = [f"original_name={self.original_name}"]
        lines += [f"({name}): {self._child(name)!r}" for name in self._node.children]
        if len(lines) == 1:
            return f"ScriptModule({lines[0]})"
        return "\n".join(["ScriptModule(", *lines]).replace("\n", "\n  ") + "\n)"

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    @property
    def original_name(self) -> str:
        return self._node.type.name.rpartition(".")[2]

    # Containers

    def _own(self, name: str) -> Callable[..., Any] | None:
        """The model's own special method. Those of torch's containers need no compilation."""
        kind = self._node.type
        if kind.name.startswith("__torch__.torch.nn.modules.container."):
            return None
        if name not in kind.methods:
            raise TypeError(f"{self.original_name} is no container, and has no {name}")
        return self._method(name)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return int(own()) if (own := self._own("__len__")) else len(self._node.children)

    def __getitem__(self, key: Any) -> Any:
        if own := self._own("__getitem__"):
            return own(key)
        names = list(self._node.children)
        if isinstance(key, str) and key not in names:
            raise KeyError(key)
        return self._child(key if isinstance(key, str) else names[key.__index__()])

    def __iter__(self) -> Iterator[Any]:
        if own := self._own("__iter__"):
            return iter(own())
        names = self._node.children
        return iter(names) if self.original_name == "ModuleDict" else map(self._child, names)

    def __contains__(self, key: Any) -> bool:
        return bool(own(key)) if (own := self._own("__contains__")) else key in iter(self)

    # Submodules and tensors

    def named_children(self) -> Iterator[tuple[str, ScriptModule]]:
        return ((name, self._child(name)) for name in self._node.children)

    def children(self) -> Iterator[ScriptModule]:
        return (child for _, child in self.named_children())

    def named_modules(self, *, prefix: str = "") -> Iterator[tuple[str, ScriptModule]]:
        for path, _ in self._node.walk():
            yield joined(prefix, path) if path else prefix, self.get_submodule(path)

    def modules(self) -> Iterator[ScriptModule]:
        return (module for _, module in self.named_modules())

    def get_submodule(self, target: str) -> ScriptModule:
        module = self
        for name in target.split(".") if target else []:
            if name not in module._node.children:
                raise AttributeError(f"{module.original_name} has no submodule '{name}'")
            module = module._child(name)
        return module

    def apply(self, function: Callable[[ScriptModule], Any]) -> Self:
        for child in self.children():
            child.apply(function)
        function(self)
        return self

    def _tensors(
        self, kinds: list[str], prefix: str, recurse: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, node in self._node.walk() if recurse else [("", self._node)]:
            for name in (name for kind in kinds for name in getattr(node.type, kind)):
                identity = node.record.fields[name] if node.record else (path, name)
                if not (remove_duplicate and identity in seen):
                    seen.add(identity)
                    if (value := self.get_submodule(path).__getattr__(name)) is not None:
                        yield joined(prefix, joined(path, name)), value

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        return self._tensors(["parameters"], prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        return self._tensors(["buffers"], prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Any]:
        return (value for _, value in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Any]:
        return (value for _, value in self.named_buffers(recurse=recurse))

    def state_dict(self, *, prefix: str = "") -> dict[str, Any]:
        tensors = self._tensors(["parameters", "buffers"], "", True, False)
        return collections.OrderedDict((prefix + name, value) for name, value in tensors)

    # Modes, devices and dtypes

    def train(self, mode: bool = True) -> Self:
        if not isinstance(mode, bool):
            raise ValueError("training mode is expected to be boolean")
        with (program := self._program).lock:
            program.attributes.set_modes(program.model, list(self._node.walk(self._path)), mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        if requires_grad:
            raise NotImplementedError("a compiled model cannot be trained")
        return self

    def share_memory(self) -> Self:
        """Forks share the weights anyway, and never the state."""
        return self

    def to(
        self,
        *args: Any,
        device: Any = None,
        dtype: Any = None,
        non_blocking: bool = False,
        memory_format: Any = None,
    ) -> Self:
        """Takes the device and the dtype that the model has. The compiler chooses the layouts."""
        for value in args:
            if hasattr(value, "__dlpack__"):
                device, dtype = value.device, value.dtype
            elif type(value).__name__ == "dtype":
                dtype = value
            elif value is not None and not isinstance(value, bool):
                device = value
        if device is not None:
            check_device(device, self._program.options.get("target", "cpu"))
        if dtype is not None:
            self._keep_dtype(str(dtype).removeprefix("torch."), ("float", "bfloat", "complex"))
        return self

    def _keep_dtype(self, wanted: str, affected: tuple[str, ...] = ("float", "bfloat")) -> Self:
        for path, node in self._node.walk():
            for name in node.type.parameters + node.type.buffers:
                dtype = dtype_of(node.record.fields[name]) if node.record else None
                if not node.record or name in node.type.assigns:
                    value = self.get_submodule(path).__getattr__(name)
                    dtype = str(getattr(value, "dtype", "")).removeprefix("torch.")
                if dtype and dtype.startswith(affected) and dtype != wanted:
                    raise NotImplementedError(
                        f"'{joined(path, name)}' is {dtype}, and Quench cannot make it {wanted};"
                        " convert the module with PyTorch, and save it again"
                    )
        return self

    def cpu(self) -> Self:
        return self.to("cpu")

    def cuda(self, device: Any = None) -> Self:
        return self.to("cuda" if device is None else device)

    def half(self) -> Self:
        return self._keep_dtype("float16")

    def bfloat16(self) -> Self:
        return self._keep_dtype("bfloat16")

    def double(self) -> Self:
        return self._keep_dtype("float64")

    def float(self) -> Self:
        return self._keep_dtype("float32")
