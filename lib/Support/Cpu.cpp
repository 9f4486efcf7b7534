#include "lib/Support/Cpu.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

using namespace llvm;

namespace quench {

Expected<Cpu> Cpu::named(StringRef name) {
  SmallVector<std::string> features;
  if (name == "native") {
    name = sys::getHostCPUName();
    for (const auto &feature : sys::getHostCPUFeatures())
      features.push_back((feature.second ? "+" : "-") + feature.first().str());
    sort(features);
  } else if (X86::parseArchX86(name, /*Only64Bit=*/true) != X86::CK_None) {
    SmallVector<StringRef> names;
    X86::getFeaturesForCPU(name, names);
    for (StringRef feature : names)
      features.push_back(("+" + feature).str());
  } else {
    return createStringError(
        "unknown CPU '" + name +
        "'; use native, x86-64-v2, x86-64-v3, x86-64-v4 or LLVM's name for one");
  }
  bool wide = is_contained(features, "+avx512bw") && is_contained(features, "+avx512vl");
  int64_t vectorBytes = wide ? 64 : is_contained(features, "+avx") ? 32 : 16;
  return Cpu{name.str(), join(features, ","), vectorBytes, wide ? 32 : 16};
}

int64_t Cpu::panelWidth(int64_t elementBytes, std::optional<int64_t> columns) const {
  // Six rows of this many vectors fill three quarters of the registers with sums.
  int64_t lanes = vectorBytes / elementBytes, vectors = vectorRegisters / 8;
  if (!columns || *columns == 0)
    return vectors * lanes;
  // Narrower panels, if as few of them will do, spend less on the padding.
  int64_t needed = divideCeilSigned(*columns, lanes);
  return divideCeilSigned(needed, divideCeilSigned(needed, vectors)) * lanes;
}

} // namespace quench
