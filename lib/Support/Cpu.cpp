#include "lib/Support/Cpu.h"

#include "lib/Abi/X86Features.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

using namespace llvm;

namespace quench {

using runtime::kX86Features;

/// Code may use only the features that the runtime can check for.
static Cpu x86(StringRef name, const StringMap<bool> &present) {
  Cpu cpu{Cpu::X86, name.str()};
  for (auto [bit, feature] : enumerate(kX86Features))
    cpu.needs |= uint64_t{present.lookup(feature.name)} << bit;
  bool wide = cpu.has("avx512bw") && cpu.has("avx512vl");
  cpu.vectorBytes = wide ? 64 : cpu.has("avx") ? 32 : 16;
  cpu.vectorRegisters = wide ? 32 : 16;
  cpu.cacheBytes = (wide ? 1024 : 512) << 10;
  return cpu;
}

Expected<Cpu> Cpu::named(StringRef name) {
  if (name == "native")
    return x86(sys::getHostCPUName(), sys::getHostCPUFeatures());
  if (X86::parseArchX86(name, /*Only64Bit=*/true) != X86::CK_None) {
    SmallVector<StringRef> names;
    StringMap<bool> present;
    X86::getFeaturesForCPU(name, names);
    for (StringRef feature : names) {
      present[feature] = true;
      X86::updateImpliedFeatures(feature, true, present);
    }
    return x86(name, present);
  }
  if (name == "simd128" || name == "relaxed-simd") // The engine may have only x86-64's registers.
    return Cpu{Wasm, name.str(), 0, 16, 16, 512 << 10};
  if (name == "aarch64" || name == "arm64" || (name != "generic" && AArch64::parseCpu(name)))
    return Cpu{AArch64, name == "arm64" ? "aarch64" : name.str(), 0, 16, 32, 512 << 10};
  return createStringError("unknown CPU '" + name +
                           "'; use native, x86-64-v2, x86-64-v3, x86-64-v4, aarch64 or LLVM's name "
                           "for one");
}

Expected<std::vector<Cpu>> Cpu::allNamed(StringRef names) {
  std::vector<Cpu> all;
  for (StringRef name : split(names, ',')) {
    Expected<Cpu> cpu = named(name.trim());
    if (!cpu)
      return cpu.takeError();
    if (!all.empty() && (cpu->architecture != X86 || all[0].architecture != X86))
      return createStringError("only x86-64 CPUs can share one file");
    if (none_of(all, [&](const Cpu &other) { return other.needs == cpu->needs; }))
      all.push_back(*cpu);
  }
  stable_sort(all, [](const Cpu &a, const Cpu &b) {
    return std::pair(a.vectorBytes, popcount(a.needs)) <
           std::pair(b.vectorBytes, popcount(b.needs));
  });
  return all;
}

bool Cpu::has(StringRef feature) const {
  const auto *found = find_if(kX86Features, [&](auto &known) { return known.name == feature; });
  return needs >> (found - kX86Features) & 1;
}

bool Cpu::hasFma() const { return architecture == AArch64 || name == "relaxed-simd" || has("fma"); }

std::string Cpu::features() const {
  if (architecture != X86)
    return architecture == AArch64 ? "+neon" : hasFma() ? "+simd128,+relaxed-simd" : "+simd128";
  std::string all = has("avx512f") ? "+sse2,+evex512" : "+sse2";
  for (const runtime::X86Feature &feature : kX86Features)
    if (has(feature.name))
      all += std::string(",+") + feature.name;
  return all;
}

int64_t Cpu::panelWidth(int64_t elementBytes, std::optional<int64_t> columns) const {
  // Six rows of this many vectors fill three quarters of the registers with sums.
  int64_t lanes = vectorBytes / elementBytes, vectors = vectorRegisters / 8;
  if (!columns || *columns == 0)
    return vectors * lanes;
  // Narrower panels, if as few of them will do, spend less on the padding.
  int64_t needed = divideCeilSigned(*columns, lanes);
  int64_t width = divideCeilSigned(needed, divideCeilSigned(needed, vectors));
  // So do more of them, of three vectors, where that saves a tenth.
  auto padded = [&](int64_t each) { return divideCeilSigned(needed, each) * each; };
  return (width > 3 && padded(3) * 10 <= padded(width) * 9 ? 3 : width) * lanes;
}

} // namespace quench
