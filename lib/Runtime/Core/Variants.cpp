#include "lib/Runtime/Core/Variants.h"

#include "lib/Abi/AArch64Features.h"
#include "lib/Abi/X86Features.h"
#include "lib/Runtime/Core/Instance.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace quench::runtime {

#ifndef __wasm__
namespace {

#ifdef __x86_64__
constexpr auto &kFeatures = kX86Features;
constexpr const char *kPortableCpus = "x86-64-v2,x86-64-v3,x86-64-v4";

/// QUENCH_CPU=x86-64-vN hides what is above that level, so that unlike machines give equal bits.
int highestLevel() {
  const char *name = platform::environment("QUENCH_CPU");
  bool isLevel = name && __builtin_strncmp(name, "x86-64-v", 8) == 0 && name[8];
  return isLevel ? name[8] - '0' : INT8_MAX;
}

uint64_t presentFeatures() {
  constexpr int kHasXgetbv = 27;
  uint32_t answers[4] = {}, saved = 0, ignored = 0;
  __get_cpuid(1, answers, answers + 1, answers + 2, answers + 3);
  if (answers[X86Feature::C] >> kHasXgetbv & 1)
    __asm__("xgetbv" : "=a"(saved), "=d"(ignored) : "c"(0));
  uint64_t present = 0, bit = 1;
  for (int highest = highestLevel(); const X86Feature &feature : kX86Features) {
    if (feature.level <= highest && (saved & feature.saved) == feature.saved &&
        __get_cpuid_count(feature.leaf, feature.subleaf, answers, answers + 1, answers + 2,
                          answers + 3) &&
        answers[feature.answer] >> feature.bit & 1)
      present |= bit;
    bit *= 2;
  }
  return present;
}
#else
constexpr auto &kFeatures = kAArch64Features;
constexpr const char *kPortableCpus = "aarch64";

uint64_t presentFeatures() {
  uint64_t present = 0, bit = 1;
  for (const AArch64Feature &feature : kFeatures) {
    present |= getauxval(feature.word) >> feature.bit & 1 ? bit : 0;
    bit *= 2;
  }
  return present;
}
#endif

Choice choose() {
  uint64_t present = presentFeatures();
  for (int64_t variant = quench_model.variantCount; variant-- > 0;)
    if ((quench_model.variants[variant].features & ~present) == 0)
      return {variant, nullptr};

  static char message[512];
  char *end = message;
  auto add = [&](const char *text) {
    while (*text && end < message + sizeof message - 1)
      *end++ = *text++;
  };
  add("the model was compiled for ");
  add(quench_model.variants[0].name);
  add(", and this CPU lacks");
  for (uint64_t lacking = quench_model.variants[0].features & ~present; lacking;
       lacking &= lacking - 1) {
    add(" ");
    add(kFeatures[__builtin_ctzll(lacking)].name);
  }
  add("; compile it with --cpu ");
  add(kPortableCpus);
  return {-1, message};
}

} // namespace

Choice chooseVariant() {
  static Choice choice;
  static bool isMade = false;
  static platform::Lock lock;
  platform::Holding holding(lock);
  if (!isMade)
    choice = choose();
  isMade = true;
  return choice;
}
#else
// An engine refuses a module whose instructions it lacks.
Choice chooseVariant() { return {0, nullptr}; }
#endif

} // namespace quench::runtime
