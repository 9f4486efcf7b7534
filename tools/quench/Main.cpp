// The `quench` command.
#include "lib/Driver/Compile.h"
#include "tools/quench/Inspect.h"
#include "tools/quench/Run.h"

#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"

constexpr const char *kHelp = R"(usage: quench compile MODEL -o OUT.so [--input TYPE]...
       quench run OUT.so [ARG]...
       quench bench OUT.so [ARG]... [--profile]
       quench inspect MODEL|OUT.so [--json]

Compiles TorchScript to a native library, and runs it. Each command has its own --help.
)";

constexpr const char *kCompileHelp =
    R"(usage: quench compile MODEL -o OUT.so [--input TYPE]... [--method NAME [--input TYPE]...]...

Compiles an archive from torch.jit.save, or a printed graph, to a library that needs only libc and
libm.

  --input TYPE    the type of the next argument:
                    f32[B,T,240]  a tensor; a size is a number, a name or ?
                    int  float  bool  str  None  List[T]  Tuple[T,U]  Optional[T]
                    Union[T,U]  Dict[K,T]  {key:T,other:U}
  --method NAME   the method that the following types belong to (default: forward)
  --weights FILE  a state dict or a .npz file with the weights of a printed graph, by name
  --ops FILE      TorchScript functions that add or replace operators
  --cpu NAME      native (the default), x86-64-v2, x86-64-v3, x86-64-v4 or a name of LLVM's
  --target cpu    the only target
  -O0             no fusion and no optimisation
  --emit STAGE    write ts, nd, linalg, llvm or asm as text instead

example: quench compile rnnt.pt -o rnnt.so --input 'f32[T,B,240]' --input 'i64[B]'
)";

constexpr const char *kRunHelp = R"(usage: quench run OUT.so [ARG]... [-o RESULTS]

Calls a compiled model and prints the result. An argument is a .npy file or a Python literal, in
which .npy files may stand for tensors.

  -o RESULTS      write the result to a .npy file, or each of its leaves to a .npz file
  --method NAME   the method to call (default: forward, or else the first)
  --threads N     how many threads to use (default: one for each core)

example: quench run model.so features.npy '(h.npy, c.npy)' 0.5 -o results.npz
)";

constexpr const char *kBenchHelp = R"(usage: quench bench OUT.so [ARG]... [--profile]

Calls a compiled model for about a second, and prints the time of a call. It takes the arguments,
--method and --threads of `quench run`.

  --profile       also print the time, the rate and the source line of the kernels

example: quench bench model.so image.npy --profile
)";

constexpr const char *kInspectHelp = R"(usage: quench inspect MODEL|OUT.so [--json]

Lists the methods and their types. For an archive or a printed graph, it also lists the state, the
number of parameters, the weights to give, and the operators, with those that are unsupported.

  --json          write the same as JSON
)";

int main(int argc, char **argv) {
  llvm::InitLLVM process(argc, argv);
  llvm::setBugReportMsg("This is a fault in Quench. Please report it, with the text below.\n");
  llvm::ArrayRef<char *> all(argv + 1, argv + argc);
  llvm::StringRef command = all.empty() ? "" : all.front();
  if (command == "compile") {
    quench::CommandLine arguments(all.drop_front(), kCompileHelp);
    quench::exitAtOnce(quench::compile(arguments, quench::Stage::Library, quench::Stage::Library));
  }
  if (command == "inspect") {
    quench::CommandLine arguments(all.drop_front(), kInspectHelp);
    quench::exitAtOnce(quench::inspect(arguments));
  }
  if (command == "run") {
    quench::CommandLine arguments(all.drop_front(), kRunHelp);
    return quench::run(arguments);
  }
  if (command == "bench") {
    quench::CommandLine arguments(all.drop_front(), kBenchHelp);
    return quench::bench(arguments);
  }
  quench::CommandLine(all, kHelp)
      .reject(all.empty() ? "no command was given" : "unknown command '" + command.str() + "'");
}
