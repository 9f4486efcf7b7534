// Runs any of the compiler's passes and pipelines on MLIR text.
#include "lib/Driver/Pipelines.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  quench::registerDialects(registry);
  quench::registerPassesAndPipelines();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Quench's passes\n", registry));
}
