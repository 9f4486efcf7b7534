#include "lib/Support/Cpu.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

using namespace llvm;

namespace quench {

Expected<Cpu> Cpu::named(StringRef name) {
  StringMap<bool> present;
  if (name == "native") {
    name = sys::getHostCPUName();
    present = sys::getHostCPUFeatures();
  } else if (X86::parseArchX86(name, /*Only64Bit=*/true) != X86::CK_None) {
    SmallVector<StringRef> names;
    X86::getFeaturesForCPU(name, names);
    for (StringRef feature : names) {
      present[feature] = true;
      X86::updateImpliedFeatures(feature, true, present);
    }
  } else {
    return createStringError(
        "unknown CPU '" + name +
        "'; use native, x86-64-v2, x86-64-v3, x86-64-v4 or LLVM's name for one");
  }
  SmallVector<std::string> features;
  for (const auto &feature : present)
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  sort(features);
  bool wide = present.lookup("avx512bw") && present.lookup("avx512vl");
  int64_t vectorBytes = wide ? 64 : present.lookup("avx") ? 32 : 16;
  return Cpu{name.str(), join(features, ","), vectorBytes, wide ? 32 : 16,
             (wide ? 1024 : 512) << 10};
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
