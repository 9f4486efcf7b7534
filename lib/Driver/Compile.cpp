#include "lib/Driver/Compile.h"

#include "conversions/CheckStage/Passes.h"
#include "conversions/Passes.h"
#include "conversions/PlainToOnnx/PlainToOnnx.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/nd/IR/DeferredConstants.h"
#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/IR/State.h"
#include "dialects/ts/Options.h"
#include "lib/Driver/CheckedRun.h"
#include "lib/Driver/Pipelines.h"
#include "lib/Driver/ReadModel.h"
#include "lib/Support/Files.h"
#include "lib/Support/Process/Progress.h"
#include "lib/Support/Process/Timing.h"
#include "lib/Support/SourceLines.h"
#include "lib/Target/CodeGen.h"
#include "lib/Target/Outputs.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace quench {
namespace {

/// A pass that is not listed belongs to the step before it.
struct PassProgress : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *) override {
    constexpr std::pair<StringLiteral, StringLiteral> steps[] = {
        {"ts-", "inferring types and sizes"},
        {"nd-to-plain", "removing writes"},
        {"nd-fold-weights", "preparing the weights"},
        {"nd-to-", "forming kernels"},
        {"nd-", "optimising"},
        {"kernel-choose", "optimising"},
        {"kernel-", "forming kernels"},
        {"linalg-to-", "generating code"}};
    for (auto [prefix, words] : steps)
      if (pass->getArgument().starts_with(prefix)) {
        step = words.data();
        break;
      }
    showProgress(step.load());
  }

  std::atomic<const char *> step = "checking the model";
};

struct PassTiming : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *) override { startStep(pass->getArgument()); }
};

struct RemoveSource : PassWrapper<RemoveSource, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RemoveSource)
  void runOnOperation() override {
    removeSource(getOperation());
    markAllAnalysesPreserved();
  }
};

Stage parseStage(CommandLine &arguments, StringRef name, Stage last) {
  constexpr StringLiteral all[] = {"ts", "nd", "linalg", "llvm", "asm", "ptx"};
  ArrayRef<StringLiteral> names = ArrayRef(all).take_front(static_cast<size_t>(last) + 1);
  if (!llvm::is_contained(names, name))
    arguments.reject("--emit takes one of " + llvm::join(names, ", ") + ", not '" + name + "'");
  return static_cast<Stage>(llvm::find(names, name) - names.begin());
}

void checkOutput(const Compilation &job, const CommandLine &arguments) {
  StringRef output = job.output;
  bool isWasm = job.target.kind == Target::Wasm;
  if (job.stage == Stage::Library && job.isOnnx() && !output.ends_with(".onnx"))
    arguments.reject("name the output with -o; for ONNX it must end in .onnx");
  if (job.stage == Stage::Library && isWasm && !output.ends_with(".wasm"))
    arguments.reject("name the output with -o; for WebAssembly it must end in .wasm");
  if (job.stage == Stage::Library && !isWasm && !job.isOnnx() && !output.ends_with(".so") &&
      !output.ends_with(".a"))
    arguments.reject("name the output with -o; for this target it must end in .so or .a");
  if (job.stage == Stage::Ptx && !job.target.isGpu())
    arguments.reject("--emit ptx needs --target cuda");
  if (llvm::sys::fs::equivalent(job.model, output))
    arguments.reject("the output would overwrite the model");
  auto isOutput = [&](StringRef file) { return llvm::sys::fs::equivalent(file, output); };
  if (isOutput(job.weights) || llvm::any_of(job.operators, isOutput))
    arguments.reject("the output would overwrite a file of --weights or --ops");
}

llvm::Error write(ModuleOp module, const Compilation &job) {
  CodeOptions options{job.target, job.optimize};
  if (job.stage == Stage::Library)
    return (job.target.kind == Target::Wasm ? writeWasm
            : StringRef(job.output).ends_with(".a")
                ? writeStaticLibrary
                : writeSharedLibrary)(module, options, job.output);
  return writeFile(
      job.output.empty() ? "-" : job.output, [&](llvm::raw_pwrite_stream &stream) -> llvm::Error {
        if (job.stage >= Stage::LLVM)
          return printCode(module, options,
                           job.stage == Stage::LLVM  ? TextForm::LLVM
                           : job.stage == Stage::Ptx ? TextForm::Ptx
                                                     : TextForm::Assembly,
                           stream);
        module->print(stream, OpPrintingFlags().enableDebugInfo(job.stage == Stage::Ts));
        stream << '\n';
        return llvm::Error::success();
      });
}

} // namespace

bool Compilation::takeOption(CommandLine &arguments) {
  if (auto type = arguments.option("--input")) {
    if (methods.empty())
      methods.push_back({"forward"});
    methods.back().inputs.push_back(*type);
  } else if (auto name = arguments.option("--method")) {
    if (llvm::any_of(methods, [&](MethodRequest &method) { return method.name == *name; }))
      arguments.reject("method '" + *name + "' is asked for twice");
    methods.push_back({*name});
  } else if (auto file = arguments.option("--weights")) {
    weights = *file;
  } else if (auto file = arguments.option("--ops")) {
    operators.push_back(*file);
  } else if (auto path = arguments.option("--attribute")) {
    attributes.push_back(*path);
  } else if (auto names = arguments.option("--cpu")) {
    cpu = *names;
  } else if (auto name = arguments.option("--target")) {
    targetName = *name;
  } else if (auto name = arguments.option("--precision")) {
    if (*name != "full" && *name != "fast" && *name != "bf16")
      arguments.reject("--precision takes full, fast or bf16, not '" + *name + "'");
    fastPrecision = *name != "full";
    rounding.toBf16 = *name == "bf16";
  } else if (auto name = arguments.option("--quantize")) {
    if (*name != "int8" && *name != "int4")
      arguments.reject("--quantize takes int8 or int4, not '" + *name + "'");
    rounding.quantizedBits = *name == "int8" ? 8 : 4;
  } else if (arguments.flag("-g")) {
    debug = true;
  } else if (arguments.flag("--timing")) {
    timing = true;
  } else if (arguments.flag("--old-state")) {
    oldState = true;
  } else if (arguments.flag("--tf32")) {
    tf32 = true;
  } else if (arguments.flag("--int32")) {
    int32 = true;
  } else if (arguments.flag("--complex-pairs")) {
    complexPairs = true;
  } else if (arguments.flag("--float64")) {
    float64 = true;
  } else if (arguments.flag("-O0")) {
    optimize = false;
  } else {
    return false;
  }
  return true;
}

void Compilation::check(const CommandLine &arguments) {
  if (model.empty())
    arguments.reject("no model was given");
  if (targetName.empty())
    targetName = StringRef(output).ends_with(".wasm")   ? "wasm"
                 : StringRef(output).ends_with(".onnx") ? "onnx"
                                                        : "cpu";
  if (isOnnx() &&
      (!cpu.empty() || rounding.quantizedBits || rounding.toBf16 || !attributes.empty()))
    arguments.reject(
        "an ONNX file takes none of --cpu, --quantize, --precision bf16 and --attribute");
  if (isOnnx() && methods.size() > 1)
    arguments.reject("an ONNX file has one method; write a file for each");
  if (isOnnx() && stage != Stage::Library && stage > Stage::Nd)
    arguments.reject("for ONNX, --emit takes ts or nd");
  if ((complexPairs || float64) && !isOnnx())
    arguments.reject(Twine(float64 ? "--float64" : "--complex-pairs") + " needs --target onnx");
  if (llvm::Error error = Target::named(isOnnx() ? "cpu" : targetName, cpu).moveInto(target))
    arguments.reject(llvm::toString(std::move(error)));
  if ((target.tf32 = tf32) && !target.isGpu())
    arguments.reject("--tf32 needs --target cuda");
  if ((target.int32 = int32) && target.kind != Target::Wasm && !isOnnx())
    arguments.reject("--int32 needs --target wasm or onnx");
  if (rounding.quantizedBits && (target.isGpu() || !optimize || stage < Stage::LLVM))
    arguments.reject("--quantize needs optimised code for a CPU or for wasm");
  // Winograd's method would magnify the rounding of its factors.
  if (rounding.quantizedBits ||
      (rounding.toBf16 && llvm::any_of(target.cpus, std::mem_fn(&Cpu::multipliesBf16))))
    fastPrecision = false;
  if (methods.empty())
    methods.push_back({"forward"});
  for (MethodRequest &method : methods)
    method.command = arguments.retypedWithout(method.name);
}

int Compilation::run() const {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    showProgress("");
    onlyReport ? onlyReport(diagnostic) : printDiagnostic(llvm::errs(), diagnostic);
  });
  startStep("reading the model");
  // Dead code may narrow a size, and so has a part in the types of a state of format 1.
  ImportedModel read = readModel(&context, model, operators,
                                 {.weights = weights,
                                  .typedArguments = methods[0].inputs.size(),
                                  .deadCode = oldState ? DeadCode::Keep : DeadCode::Remove});
  if (failed(read.report(/*toCompile=*/stage >= Stage::Nd)))
    return kBadInput;
  for (const std::string &file : read.otherFiles)
    if (llvm::sys::fs::equivalent(file, output) ||
        (isOnnx() && llvm::sys::fs::equivalent(file, output + ".data")))
      return exitStatus(
          llvm::createStringError("the output would overwrite the weights in " + file));
  OwningOpRef<ModuleOp> module = std::move(read.module);
  bool isExit = isOnnx() || stage == Stage::Linalg, makesCode = stage >= Stage::LLVM && !isExit;
  // An exit has no runtime to call, and text for a CPU is not tied to this one.
  if (!isExit && (makesCode || target.kind != Target::Native || !cpu.empty()))
    kernel::setTarget(*module, target);
  if (fastPrecision)
    module.get()->setAttr(ts::kFastPrecisionAttribute, UnitAttr::get(&context));
  if (isExit)
    module.get()->setAttr(ts::kSideExitAttribute,
                          StringAttr::get(&context, isOnnx() ? "onnx" : "linalg"));
  if (debug)
    module.get()->setAttr(ts::kDebugAttribute, UnitAttr::get(&context));
  if (makesCode && target.kind != Target::Wasm)
    module.get()->setAttr(rt::kSharesResultsAttribute, UnitAttr::get(&context));
  if (oldState)
    module.get()->setAttr(rt::kOldStateAttribute, UnitAttr::get(&context));
  // Text has no weights, among which the attributes would lie.
  if (stage == Stage::Library && !isExit)
    module.get()->setAttr(
        ts::kKeptAttributesAttribute,
        Builder(&context).getStrArrayAttr(llvm::to_vector_of<StringRef>(attributes)));

  if (stage >= Stage::LLVM)
    nd::deferConstants(&context);

  PassManager passes(&context);
  if (stage >= Stage::Nd) {
    passes.addPass(createCheckStage({IrStage::Ts}));
    passes.addPass(createTsToNd(methods, /*withOthers=*/makesCode));
    if (isOnnx())
      addPlainPipeline(passes, {/*forOnnx=*/true, complexPairs, float64,
                                static_cast<unsigned>(methods[0].inputs.size())});
    else if (stage == Stage::Linalg)
      addLinalgPipeline(passes);
    else
      addNdPipeline(passes, optimize);
  }
  if (!debug && !isOnnx()) // Not before, as a refusal shows the source.
    passes.addPass(std::make_unique<RemoveSource>());
  if (makesCode && !onlyReport)
    addTargetPipeline(passes, target.isGpu(), optimize, rounding);
  passes.addInstrumentation(std::make_unique<PassProgress>());
  passes.addInstrumentation(std::make_unique<PassTiming>());
  int status = runChecked(passes, *module);
  showProgress("");
  if (status != 0 || onlyReport)
    return status;
  startStep("generating code");
  if (stage == Stage::Library)
    showProgress("generating code");
  if (isOnnx() && stage == Stage::Library)
    status = failed(onnx_exit::writeOnnx(*module, output, int32)) ? kBadInput : 0;
  else if (llvm::Error error = write(*module, *this); showProgress(""), error)
    status = exitStatus(std::move(error));
  showProgress("");
  if (timing)
    printSteps(llvm::errs());
  return status;
}

int compile(CommandLine &arguments, Stage byDefault, Stage last) {
  Compilation job{.stage = byDefault};
  while (!arguments.empty()) {
    if (job.takeOption(arguments))
      continue;
    if (auto output = arguments.option("-o"))
      job.output = *output;
    else if (auto stage = arguments.option("--emit"))
      job.stage = parseStage(arguments, *stage, last);
    else if (std::string path = arguments.positional(); job.model.empty())
      job.model = path;
    else
      arguments.reject("unexpected argument '" + path + "'");
  }
  job.check(arguments);
  checkOutput(job, arguments);
  return job.run();
}

} // namespace quench
