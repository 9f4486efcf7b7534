// Writes a model as a shared library that needs only libc and libm.
#include "lib/Support/Files.h"
#include "lib/Target/Link.h"
#include "lib/Target/Outputs.h"
#include "lib/Target/WeightsObject.h"

using namespace llvm;

namespace quench {

Error writeSharedLibrary(mlir::ModuleOp module, const CodeOptions &options, StringRef path) {
  Link link(options);
  if (Error error = link.addModel(module))
    return error;
  for (StringRef library : {"libc.so.6", "libm.so.6"})
    if (Error error = link.addNeed(library))
      return error;
  if (Error error = link.addScript(kWeightsLast))
    return error;
  std::string linked;
  raw_string_ostream stream(linked);
  if (Error error =
          link.run({"-shared", "--discard-all", "-z", "noexecstack", "-z", "now"}, stream))
    return error;
  auto write = [&](raw_ostream &output) {
    FileWithWeights(linked, weightsOf(module)).write(output);
    return Error::success();
  };
  return writeFile(path, write, /*isExecutable=*/true);
}

} // namespace quench
