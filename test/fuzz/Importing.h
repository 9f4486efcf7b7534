// What the fuzzers of a model's readers share: what a reader accepts goes to the partial evaluator.
#pragma once

#include "conversions/Passes.h"
#include "lib/Driver/Pipelines.h"
#include "lib/Formats/BadFile.h"
#include "lib/Import/Builder/ImportedModel.h"
#include "test/fuzz/Fuzzer.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"

/// LLVM's own code has no sanitizer, and would not undo what its headers poison in ours.
extern "C" const char *__asan_default_options() {
  return "allow_user_poisoning=0:detect_container_overflow=0";
}

namespace quench {

inline void importAndEvaluate(
    llvm::function_ref<std::optional<ImportedModel>(mlir::MLIRContext *)> import) try {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  int errors = 0;
  mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic &diagnostic) {
    errors += diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error;
  });
  std::optional<ImportedModel> model = import(&context);
  if (!model)
    return;
  mlir::PassManager passes(&context);
  passes.addPass(createTsToNd({{"forward"}}, /*withOthers=*/false));
  bool isCompiled = succeeded(model->report(/*toCompile=*/true)) &&
                    succeeded(mlir::verify(*model->module)) &&
                    succeeded(passes.run(*model->module));
  expect(isCompiled == (errors == 0), "a model is refused with an error, or compiles with none");
} catch (const BadFile &) { // NOLINT(bugprone-empty-catch): it is refused.
}

} // namespace quench

extern "C" size_t LLVMFuzzerMutate(char *bytes, size_t count, size_t maxCount);
