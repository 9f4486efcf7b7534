// Fuzzes the parser of the arguments that `quench run` takes.
#include "test/fuzz/Fuzzer.h"
#include "tools/quench/Literals.h"

void quench::fuzz(llvm::StringRef bytes) {
  if (bytes.contains(".npy")) // That would open a file. FuzzWeights has the format.
    return;
  Invocation model(*quench_api(), quench_api()->create(1));
  if (std::optional<QuenchValue> value = llvm::expectedToOptional(parseLiteral(model, bytes)))
    printValue(model, *value, llvm::nulls());
}
