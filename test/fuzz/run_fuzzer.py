"""Builds one of the fuzzers in test/fuzz, and runs it on a corpus that grows in build/fuzz."""

import argparse
import importlib
import io
import json
import os
import subprocess
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

import quench
from differential.language import draw_program
from differential.program import module_of
from exported_programs import PROGRAMS

BUILD = Path(__file__).resolve().parents[2] / "build"

ONNX_GRAPH = """graph(%x : Float(*, 2, strides=[2, 1], requires_grad=0, device=cpu), %n : Long()):
  %w : Float(2, 2) = onnx::Constant[value= 1  2  3  4 [ CPUFloatType{2,2} ]]()
  %t : Bool() = onnx::Constant[value={1}]()
  %y : Float(*, 2) = onnx::Gemm[alpha=1., transB=1](%x, %w), scope: Net/Linear[fc] # net.py:9:0
  %z : Tensor = onnx::Loop(%n, %t, %y)
    block0(%i : Long(), %c : Bool(), %s : Tensor):
      %u : Tensor = onnx::Transpose[perm=[1, 0]](%s)
      -> (%c, %u)
  return (%z)
"""
CONSTANTS_GRAPH = r"""[DUMP peephole.cpp:82] graph(%self : __torch__.Net, %k : Dict(str, int[])):
  %a : (int, str?, complex) = prim::Constant[value=(1, "a\n\101", 1.+2.j)]()
  %b : Dict(str, float[]) = prim::Constant[value={"a": [1.5, -inf]}]()
  %c : Device = prim::Constant[value="cpu"]()
  %d : Enum<__torch__.Colour> = prim::Constant[value=__torch__.Colour.RED]()
  %e : bool = prim::GetAttr[name="training"](%self)
  %f : bool = prim::isinstance[types=[int, Tensor[]]](%k)
  %g : Union(int, float) = prim::FusionGroup_0(%e)
  return (%a, %b, %c, %f, %g)
with prim::FusionGroup_0 = graph(%0 : bool):
  %1 : int = aten::Int(%0)
  return (%1)
"""


def graphs() -> Iterator[bytes]:
    yield from (ONNX_GRAPH.encode(), CONSTANTS_GRAPH.encode(), ONNX_GRAPH.encode("utf-16"))
    for seed in range(200):
        graph = module_of([draw_program(seed)]).p0.inlined_graph
        header, _, body = graph.str(False).partition("):\n")
        if len(body) < 2500:
            yield f"{header.replace('Tensor', 'Float(*, 11)')}):\n{body}".encode()


def exported() -> Iterator[bytes]:
    """The records as one JSON object, with text in place of the weights' bytes."""
    for make in PROGRAMS:
        for program in (make()[0], make()[0].run_decompositions()):
            torch.export.save(program, saved := io.BytesIO())
            archive = zipfile.ZipFile(saved)
            records = {n.partition("/")[2]: archive.read(n) for n in archive.namelist()}
            table = {n: json.loads(text) for n, text in records.items() if n.endswith(".json")}
            table |= {n: "0" * len(text) for n, text in records.items() if n[-1].isdigit()}
            yield json.dumps(table | {"archive_version": "0"}).encode()


def onnx() -> Iterator[bytes]:
    cases = Path(importlib.import_module("onnx").__file__ or "").parent / "backend/test/data"
    files = (path.read_bytes() for path in sorted(cases.glob("*/*/model.onnx")))
    yield from (file for file in files if len(file) < 2000)


def types() -> Iterator[bytes]:
    yield b"Optional[Tuple[f32[B,240,?],Dict[str,List[bool[]]],Union[int,float,complex,None]]]"
    yield b"{pos: bf16[N, 3], kind: i64[N]}"


def without_checksums(archive: bytes) -> bytes:
    """A checksum of zero is not checked, so a change to an entry gets past it."""
    for entry in zipfile.ZipFile(io.BytesIO(archive)).infolist():
        archive = archive.replace(entry.CRC.to_bytes(4, "little"), bytes(4))
    return archive


def weights() -> Iterator[bytes]:
    def written(save: Callable[[io.BytesIO], None]) -> bytes:
        save(file := io.BytesIO())
        return file.getvalue()

    table = torch.nn.Linear(2, 3).state_dict()
    table.update(view=table["weight"].t()[1:], own=torch.nn.Parameter(torch.ones(2)), rate=0.5)
    array = np.asfortranarray(np.ones((2, 3), np.int16))
    yield written(lambda file: np.save(file, array))
    yield safetensors.torch.save(torch.nn.Linear(2, 3).state_dict())
    yield written(lambda file: torch.save(table, file, _use_new_zipfile_serialization=False))
    yield without_checksums(written(lambda file: torch.save(table, file)))
    yield without_checksums(written(lambda file: torch.save(table, file, pickle_protocol=4)))
    yield without_checksums(written(lambda file: np.savez(file, a=array, b=np.float32(1))))
    yield without_checksums(written(lambda file: np.savez_compressed(file, a=array)))


def literals() -> Iterator[bytes]:
    yield rb"""[1, -2.5e3, (True, None), {'a\n': "b", 3: (1+2j,)}, inf, -9223372036854775808]"""


def state() -> Iterator[bytes]:
    model, path = quench.compile(BUILD / "test/fuzz/stateful.pt"), BUILD / "fuzz" / "saved"
    for _ in range(4):
        model.state.save(path)
        yield path.read_bytes()[:-8]  # The fuzzer adds the hash.
        model()


SEEDS = {
    seeds.__name__: seeds for seeds in (graphs, exported, onnx, types, weights, literals, state)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parser", choices=SEEDS)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("inputs", nargs="*", help="files to run once, in place of a search")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    name, folder = f"Fuzz{options.parser.title()}", BUILD / "fuzz" / options.parser
    subprocess.run(["ninja", "-C", BUILD, f"-j{len(os.sched_getaffinity(0))}", name], check=True)
    if not folder.is_dir():
        folder.mkdir(parents=True)
        for number, seed in enumerate(SEEDS[options.parser]()):
            (folder / f"seed-{number}").write_bytes(seed)
    flags = ["-print_funcs=0", "-len_control=10"]
    flags += [f"-max_total_time={options.minutes * 60:.0f}", "-timeout=30", "-print_final_stats=1"]
    command = [str(BUILD / "bin" / name), *flags, f"-artifact_prefix={folder}-"]
    return subprocess.run(command + (options.inputs or [str(folder)])).returncode


if __name__ == "__main__":
    sys.exit(main())
