"""Packs what a GPU machine needs to check and time Quench: `gpu_pack.py OUT.zip [CASES.py...]`.

The pack holds compiled products and models, their inputs, LibTorch's results and gpu_runner.py. Run
it there with `python3 OUT.zip`. That needs NumPy, and PyTorch with CUDA for the times of the peers.
"""

import argparse
import io
import pickle
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

import gpu_runner
import quench
from cases import answers, cases_in
from quench._files import replace_files
from transducer import Sizes, untrained

MOST_BYTES = 64 << 20
LEAST_SEEDED = 4096
PRODUCTS = {
    "f32": ("f32", False),
    "tf32": ("f32", True),
    "f16": ("f16", False),
    "bf16": ("bf16", False),
}


class Model(NamedTuple):
    name: str
    module: Any
    inputs: list[str]
    calls: list[Any]


class Product(nn.Module):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b


def seed_weights(module: Any) -> None:
    """Replaces each large weight by one of like size whose bits gpu_runner.compress can predict."""
    start = 0
    for weight in module.parameters():
        if weight.dtype == torch.float32 and weight.numel() >= LEAST_SEEDED:
            # The numbers lie between 1 and 2 in size, which gives them a deviation of 1.53.
            scale = 2.0 ** round(np.log2(max(float(weight.detach().std()), 1e-9) / 1.53))
            weight.data.copy_(
                torch.from_numpy(gpu_runner.seeded(start, weight.numel())).view(weight.shape)
                * scale
            )
            start += weight.numel()


def plain(value: Any) -> Any:
    """With NumPy's arrays for tensors, as plain data so that any version of NumPy reads it."""
    if isinstance(value, Tensor):
        array = value.numpy()
        return {"dtype": array.dtype.name, "shape": array.shape, "bytes": array.tobytes()}
    return type(value)(map(plain, value)) if isinstance(value, list | tuple) else value


def models(files: list[Path], small: bool) -> Iterator[Model]:
    torch.manual_seed(0)
    sizes = Sizes(8, 64, 32, 16, 6) if small else Sizes()
    calls = [
        (torch.randn(max(n), len(n), sizes.features), torch.tensor(n)) for n in ([200], [40, 7])
    ]
    yield Model(
        "transducer",
        torch.jit.script(untrained(sizes)),
        [f"f32[T,B,{sizes.features}]", "i64[B]"],
        calls,
    )
    for case in (case for file in files for case in cases_in(file, [])):
        archive, calls = case.build()
        yield Model(case.name, torch.jit.load(io.BytesIO(archive)), case.inputs, calls)


def compiled(archive: bytes, inputs: list[str], **options: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.pt").write_bytes(archive)
        quench.compile(Path(folder, "model.pt"), inputs, **options).save(Path(folder, "model.so"))
        return Path(folder, "model.so").read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("cases", type=Path, nargs="*")
    parser.add_argument(
        "--emulated", action="store_true", help="small, to try the pack with no GPU"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore", DeprecationWarning)
    target = "cuda-emulated" if options.emulated else "cuda"

    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w", zipfile.ZIP_DEFLATED) as pack:
        pack.write(gpu_runner.__file__, "__main__.py")
        product = torch.jit.script(Product()).save_to_buffer()
        for name, (dtype, tf32) in PRODUCTS.items():
            types = [f"{dtype}[M,K]", f"{dtype}[K,N]"]
            pack.writestr(f"products/{name}.so", compiled(product, types, target=target, tf32=tf32))
        for model in models(options.cases, options.emulated):
            seed_weights(model.module)
            archive = model.module.save_to_buffer()
            calls = list(zip(plain(model.calls), plain(answers(archive, model.calls)), strict=True))
            pack.writestr(f"models/{model.name}.calls", pickle.dumps(calls))
            pack.writestr(f"models/{model.name}.pt", gpu_runner.compress(archive))
            pack.writestr(
                f"models/{model.name}.so",
                gpu_runner.compress(compiled(archive, model.inputs, target=target)),
            )
            print(f"{model.name}: the pack has {contents.tell() / 2**20:.1f} MiB", flush=True)
    if contents.tell() > MOST_BYTES:
        parser.exit(1, "error: the pack would exceed 64 MiB; give it fewer cases\n")
    replace_files({options.output: contents.getvalue()})


if __name__ == "__main__":
    main()
