#include "lib/Support/Target.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace quench {

Expected<Target> Target::named(StringRef kind, StringRef cpus) {
  constexpr StringLiteral kinds[] = {"cpu", "cuda", "cuda-emulated", "wasm"};
  // A GPU's host program has no kernels, and so gains nothing from a newer CPU.
  constexpr StringLiteral usual[] = {"native", "x86-64", "native", "simd128"};
  if (!is_contained(kinds, kind))
    return createStringError("unknown target '" + kind + "'; use cpu, cuda, cuda-emulated or wasm");
  Target target{static_cast<Kind>(find(kinds, kind) - kinds)};
  bool isUsual = cpus.empty() || (cpus == "native" && target.kind == Wasm);
  target.cpuNames = isUsual ? StringRef(usual[target.kind]) : cpus;
  if (Error error = Cpu::allNamed(target.cpuNames).moveInto(target.cpus))
    return error;
  if ((target.kind == Wasm) != (target.architecture() == Cpu::Wasm))
    return createStringError("--target wasm, and no other, takes --cpu simd128 or relaxed-simd");
  if (target.isGpu() && target.cpus.size() > 1)
    return createStringError("the host of a GPU must be one CPU");
  if (target.kind == CudaEmulated && target.architecture() != Cpu::X86)
    return createStringError("--target cuda-emulated needs an x86-64 CPU");
  return target;
}

Cpu Target::common() const {
  Cpu all = cpus[0];
  for (const Cpu &cpu : cpus)
    all.needs &= cpu.needs;
  return all;
}

} // namespace quench
