// Fuzzes the parser of the types that `--input` takes.
#include "lib/Support/InputType.h"
#include "test/fuzz/Fuzzer.h"

void quench::fuzz(llvm::StringRef bytes) {
  std::optional<InputType> type = llvm::expectedToOptional(InputType::parse(bytes));
  if (!type)
    return;
  std::optional<InputType> again = llvm::expectedToOptional(InputType::parse(type->spell()));
  expect(again && again->spell() == type->spell(), "a type's spelling reads as the same type");
}
