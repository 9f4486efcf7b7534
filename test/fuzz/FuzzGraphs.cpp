// Fuzzes the reader of printed graphs, and gives what it accepts to the partial evaluator.
#include "conversions/Passes.h"
#include "lib/Driver/Pipelines.h"
#include "lib/Import/Printed/PrintedGraph.h"
#include "test/fuzz/Fuzzer.h"

#include "mlir/Pass/PassManager.h"

/// LLVM's own code has no sanitizer, and would not undo what its headers poison in ours.
extern "C" const char *__asan_default_options() { return "allow_user_poisoning=0"; }

void quench::fuzz(llvm::StringRef bytes) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  int errors = 0;
  mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic &diagnostic) {
    errors += diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error;
  });
  std::optional<ImportedModel> model = importPrintedGraph(&context, "fuzzed", bytes, {});
  if (!model)
    return;
  mlir::PassManager passes(&context);
  passes.addPass(createTsToNd({{"forward"}}, /*withOthers=*/false));
  bool isCompiled =
      succeeded(model->report(/*toCompile=*/true)) && succeeded(passes.run(*model->module));
  expect(isCompiled == (errors == 0), "a graph is refused with an error, or compiles with none");
}
