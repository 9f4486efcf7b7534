// The `quench` command.
#include "lib/Driver/Compile.h"
#include "tools/quench/Inspect.h"
#include "tools/quench/Run.h"
#include "tools/quench/Verify/Verify.h"

constexpr const char *kHelp = R"(usage: quench compile MODEL -o OUT [--input TYPE]...
       quench run OUT.so [ARG]...
       quench verify MODEL [--input TYPE]... [ARG]...
       quench bench OUT.so [ARG]... [--profile] [--trace FILE]
       quench inspect MODEL|OUT [--input TYPE]... [ARG]... [--json]

Compiles TorchScript to a library for a CPU, a GPU or WebAssembly, and runs it. Each command has its
own --help, and --version prints the version.

examples: quench inspect model.pt
          quench verify model.pt --input 'f32[B,T,80]'
          quench compile model.pt -o model.so --input 'f32[B,T,80]'
          quench run model.so features.npy
)";

constexpr const char *kCompileHelp =
    R"(usage: quench compile MODEL -o OUT [--input TYPE]... [--method NAME [--input TYPE]...]...

Compiles an archive from torch.jit.save or torch.export.save, an ONNX file or a printed graph, to a
library that needs only libc and libm. OUT ends in .so, in .a (with a C header beside it) or in
.wasm (with a JavaScript module). If it ends in .onnx, it is an ONNX file for other runtimes.

  --input TYPE    the type of the next argument; a traced module's example inputs are the default:
                    f32[B,T,240]  a tensor; a size is a number, a name or ?
                    int  float  bool  str  None  List[T]  Tuple[T,U]  Optional[T]
                    Union[T,U]  Dict[K,T]  {key:T,other:U}  Class{field:T}  Enum()
  --method NAME   the method that the following types belong to (default: forward), or a submodule's,
                  as in encoder.forward
  --attribute PATH  keep the large tensors at or below PATH, so that callers can read them
  --weights FILE  a printed graph's weights, by name: a state dict, or a safetensors, .npz or ONNX file
  --ops FILE      TorchScript functions that add or replace operators
  --target NAME   cpu, cuda, cuda-emulated, wasm or onnx (default: as OUT ends, or else cpu)
  --cpu NAME,...  native (the default), x86-64-v2, x86-64-v3, x86-64-v4, aarch64 or a name of LLVM's;
                  of several for x86-64, the best that fits is picked when the model is loaded;
                  for wasm, simd128 (the default) or relaxed-simd
  --precision P   full (the default); fast, which allows Winograd's convolution: the rounding of one
                  input then reaches the outputs beside its own; or bf16, which is fast, and rounds
                  the factors of f32 layers to bf16 on a CPU that multiplies those
  --quantize Q    store the weights of linear and convolution layers as int8 or int4
  --tf32          on a GPU, multiply f32 on tensor cores, with 11 bits of precision
  --int32         for wasm and ONNX, int64 crosses as 32 bits, and a value that does not fit is an error
  --complex-pairs for ONNX, a complex argument or result has a last dimension of 2
  --float64       for ONNX, a float argument is a double, and not a float32
  -g              keep the folders and the text of source lines, for messages and profiles
  --old-state     for states of format 1, which these methods, in this order, have saved
  -O0             no fusion and no optimisation
  --timing        print the time and the memory of each step to standard error
  --emit STAGE    write ts, nd, linalg, llvm, asm or ptx as text instead

examples: quench compile rnnt.pt -o rnnt.so --input 'f32[T,B,240]' --input 'i64[B]'
          quench compile vad.pt -o vad.a --input 'f32[B,T]' --cpu x86-64-v2,x86-64-v3,x86-64-v4
          quench compile vad.pt -o vad.wasm --input 'f32[B,T]' --target wasm
)";

constexpr const char *kVerifyHelp =
    R"(usage: quench verify MODEL [--input TYPE]... [ARG]... [--method NAME [--input TYPE]... [ARG]...]...

Compiles an archive, runs it on Quench and on LibTorch, and prints the error of each result. If one
differs, it names the first source line at which the two part. It takes the options of
`quench compile` and the arguments of `quench run`, whose types it can tell by itself. With no
arguments, it makes some up at several sizes, and searches for sizes that the model takes.

  --method NAME   a call, with the types and arguments that follow; calls are made in order, and
                  carry the model's state
  --tolerance X   the largest relative error of an element (default: 2e-4 for f32)

With --target onnx, or with a .onnx file after MODEL, it checks that file on ONNX Runtime, which the
python3 on the path must have. That also runs a MODEL that is an ONNX file, and PyTorch one that is
from torch.export. PyTorch can run any code in such a file, so verify only one that you trust.

What a model draws at random is compared with one seed on both sides. For torchvision's operators,
LibTorch loads torchvision's own library; QUENCH_TORCHVISION can give the path of its _C.so.

With --precision bf16 or --quantize, it prints what they cost: the root mean square of each result's
error, relative to the result's own. That is then what --tolerance limits, and by default nothing does.

examples: quench verify model.pt --input 'f32[B,T,80]'
          quench verify vad.pt audio.npy 16000
          quench verify asr.pt --method feed first.npy --method feed second.npy --method flush
)";

constexpr const char *kRunHelp = R"(usage: quench run OUT.so [ARG]... [-o RESULTS]

Calls a compiled model and prints the result. An argument is a .npy file or a Python literal, in
which .npy files may stand for tensors.

  -o RESULTS      write the result to a .npy file, or each of its leaves to a .npz file
  --method NAME   the method to call (default: forward, or else the first)
  --threads N     how many threads to use (default: one for each core)

example: quench run model.so features.npy '(h.npy, c.npy)' 0.5 -o results.npz
)";

constexpr const char *kBenchHelp = R"(usage: quench bench OUT.so [ARG]... [--profile] [--trace FILE]

Calls a compiled model for about a second, and prints the time of a call. It takes the arguments,
--method and --threads of `quench run`.

  --profile       also print the time, the rate and the source line of the kernels
  --trace FILE    write the kernels of three calls to a .json file, as a timeline that Perfetto opens

example: quench bench model.so image.npy --profile
)";

constexpr const char *kInspectHelp =
    R"(usage: quench inspect MODEL|OUT [--method NAME]... [--input TYPE]... [ARG]... [--json] [--brief]

Says whether a model compiles, or what stands in the way. Without types, it proposes those that the
model's code implies, as a command to paste, and lists the dictionary keys that the method reads.
With types or arguments, and any options of `quench compile`, it gives the errors that compiling
would, but generates no code.

It then lists the methods, the state, the attributes, the extra files, the weights to give, and the
operators. For a model that was compiled for a GPU, it lists each source line where elements pass
through the host, and counts the launches, waits and copies of a call with the given arguments.

  --method NAME   the method to judge (default: forward, or else all public ones)
  --target cuda   with types or arguments, also count that call on the emulator, which needs no GPU
  --json          write the same as JSON
  --brief         leave out the verdict and the types, which take most of the time

examples: quench inspect model.pt
          quench inspect rnnt.pt --input 'f32[T,B,240]' --input 'i64[B]'
          quench inspect rnnt.pt --input 'f32[200,1,240]' --input 'i64[1]' --target cuda
          quench inspect decoder.so prompt.npy 100
)";

static int compile(quench::CommandLine &arguments) {
  return quench::compile(arguments, quench::Stage::Library, quench::Stage::Library);
}

int main(int argc, char **argv) {
  quench::handleFaults(argc, argv);
  llvm::ArrayRef<char *> all(argv + 1, argv + argc);
  llvm::StringRef command = all.empty() ? "" : all.front();
  struct Command {
    llvm::StringRef name, help;
    int (*run)(quench::CommandLine &);
  };
  for (const Command &known : {Command{"compile", kCompileHelp, ::compile},
                               {"verify", kVerifyHelp, quench::verify},
                               {"inspect", kInspectHelp, quench::inspect},
                               {"run", kRunHelp, quench::run},
                               {"bench", kBenchHelp, quench::bench}})
    if (command == known.name) {
      quench::CommandLine arguments(all.drop_front(), known.help);
      quench::exitAtOnce(known.run(arguments));
    }
  quench::CommandLine(all, kHelp)
      .reject(all.empty() ? "no command was given" : "unknown command '" + command.str() + "'");
}
