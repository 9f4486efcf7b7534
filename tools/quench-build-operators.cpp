// A step of the build: compiles the operator library's Python files to MLIR bytecode.
//
// usage: quench-build-operators OUTPUT FOLDER
#include "lib/OperatorCompiler/OperatorLibrary.h"
#include "lib/OperatorCompiler/ParallelLoops.h"
#include "lib/Support/Files.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/Verifier.h"

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  mlir::MLIRContext context;
  auto library = quench::readOperatorLibrary(&context, argv[2]);
  if (!library || mlir::failed(quench::markParallelLoops(*library)) ||
      mlir::failed(mlir::verify(*library)))
    return 1;
  llvm::ExitOnError("error: ")(quench::writeFile(argv[1], [&](llvm::raw_ostream &stream) {
    return mlir::succeeded(mlir::writeBytecodeToFile(*library, stream))
               ? llvm::Error::success()
               : llvm::createStringError("the library has no bytecode");
  }));
}
