// Fuzzes the reader of printed graphs.
#include "lib/Import/Printed/PrintedGraph.h"
#include "test/fuzz/Importing.h"

void quench::fuzz(llvm::StringRef bytes) {
  importAndEvaluate(
      [&](mlir::MLIRContext *context) { return importPrintedGraph(context, "fuzzed", bytes, {}); });
}
