#include "lib/Support/Cpu.h"

#include "lib/Abi/AArch64Features.h"
#include "lib/Abi/X86Features.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <unistd.h>

using namespace llvm;

namespace quench {

using runtime::kAArch64Features;
using runtime::kX86Features;

/// Code may use only the features that the runtime can check for.
static Cpu x86(StringRef name, const StringMap<bool> &present) {
  Cpu cpu{Cpu::X86, name.str()};
  for (auto [bit, feature] : enumerate(kX86Features))
    cpu.needs |= uint64_t{present.lookup(feature.name)} << bit;
  bool wide = cpu.has("avx512bw") && cpu.has("avx512vl");
  cpu.vectorBytes = wide ? 64 : cpu.has("avx") ? 32 : 16;
  cpu.vectorRegisters = wide ? 32 : 16;
  int64_t kilobytes = StringSwitch<int64_t>(name)
                          .Cases("sandybridge", "ivybridge", "haswell", "broadwell", "skylake", 256)
                          .Cases("icelake-client", "rocketlake", 512)
                          .Cases("icelake-server", "tigerlake", "alderlake", 1280)
                          .Cases("sapphirerapids", "emeraldrapids", "graniterapids", 2048)
                          .Default(wide ? 1024 : 512);
  cpu.cacheBytes = kilobytes << 10;
  return cpu;
}

static Cpu host() {
  Cpu cpu = x86(sys::getHostCPUName(), sys::getHostCPUFeatures());
  // A virtual machine may not say, and a cache that several cores share is no core's own.
  if (int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes >= 256 << 10)
    cpu.cacheBytes = std::min<int64_t>(bytes, 2 << 20);
  return cpu;
}

static Cpu aarch64(StringRef name) {
  Cpu cpu{Cpu::AArch64, name.str(), 0, 16, 32, (name.starts_with("neoverse") ? 1024 : 512) << 10};
  if (std::optional<AArch64::CpuInfo> known = AArch64::parseCpu(name)) {
    AArch64::ExtensionSet present;
    present.addCPUDefaults(*known);
    for (auto [bit, feature] : enumerate(kAArch64Features))
      if (present.Enabled.test(AArch64::parseArchExtension(feature.name)->ID))
        cpu.needs |= uint64_t{1} << bit;
  }
  return cpu;
}

Expected<Cpu> Cpu::named(StringRef name) {
  if (name == "native")
    return host();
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
    return aarch64(name == "arm64" ? "aarch64" : name);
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
  auto among = [&](auto &features) {
    return needs >>
               (find_if(features, [&](auto &known) { return known.name == feature; }) - features) &
           1;
  };
  return architecture == X86 ? among(kX86Features) : among(kAArch64Features);
}

bool Cpu::hasFma() const { return architecture == AArch64 || name == "relaxed-simd" || has("fma"); }

std::string Cpu::features() const {
  if (architecture == Wasm)
    return hasFma() ? "+simd128,+relaxed-simd" : "+simd128";
  std::string all = architecture == AArch64 ? "+neon" : has("avx512f") ? "+sse2,+evex512" : "+sse2";
  for (const runtime::AArch64Feature &feature : kAArch64Features)
    if (has(feature.name))
      all += std::string(",+") + feature.name;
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
