// Prints a model as MLIR.
#include "lib/Driver/Compile.h"

constexpr const char *kHelp =
    R"(usage: torch-to-mlir MODEL [--input TYPE]... [--emit ts|nd|linalg] [-o FILE]

Prints an archive of either kind, an ONNX file or a printed graph as MLIR.

  --input TYPE    the type of the next argument, as in f32[B,T,240]; nd and linalg need these
  --method NAME   the method that the following types belong to (default: forward)
  --weights FILE  a state dict or a .npz file with the weights of a printed graph, by name
  --emit ts       TorchScript, one to one (the default)
  --emit nd       tensor primitives, specialised for the types
  --emit linalg   upstream linalg on tensors, for other MLIR tools
  -o FILE         where to write (default: standard output)
)";

int main(int argc, char **argv) {
  quench::handleFaults(argc, argv);
  quench::CommandLine arguments({argv + 1, argv + argc}, kHelp);
  quench::exitAtOnce(quench::compile(arguments, quench::Stage::Ts, quench::Stage::Linalg));
}
