#include "lib/Driver/Compile.h"

#include "conversions/Passes.h"
#include "lib/Driver/Pipelines.h"
#include "lib/Driver/ReadModel.h"
#include "lib/Support/Files.h"
#include "lib/Support/Progress.h"
#include "lib/Support/SourceLines.h"
#include "lib/Target/CodeGen.h"
#include "lib/Target/SharedLibrary.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace quench {
namespace {

struct Options {
  std::string model, weights, output, cpu = "native";
  std::vector<MethodRequest> methods;
  std::vector<std::string> operators;
  Stage stage;
  bool optimize = true;
};

struct PassProgress : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *) override { showProgress(pass->getArgument()); }
};

Stage parseStage(CommandLine &arguments, StringRef name, Stage last) {
  constexpr StringLiteral all[] = {"ts", "nd", "linalg", "llvm", "asm"};
  ArrayRef<StringLiteral> names = ArrayRef(all).take_front(static_cast<size_t>(last) + 1);
  if (!llvm::is_contained(names, name))
    arguments.reject("--emit takes one of " + llvm::join(names, ", ") + ", not '" + name + "'");
  return static_cast<Stage>(llvm::find(names, name) - names.begin());
}

Options parse(CommandLine &arguments, Stage byDefault, Stage last) {
  Options options{.stage = byDefault};
  while (!arguments.empty()) {
    if (auto output = arguments.option("-o")) {
      options.output = *output;
    } else if (auto type = arguments.option("--input")) {
      if (options.methods.empty())
        options.methods.push_back({"forward"});
      options.methods.back().inputs.push_back(*type);
    } else if (auto name = arguments.option("--method")) {
      if (llvm::any_of(options.methods,
                       [&](MethodRequest &method) { return method.name == *name; }))
        arguments.reject("method '" + *name + "' is asked for twice");
      options.methods.push_back({*name});
    } else if (auto stage = arguments.option("--emit")) {
      options.stage = parseStage(arguments, *stage, last);
    } else if (auto weights = arguments.option("--weights")) {
      options.weights = *weights;
    } else if (auto file = arguments.option("--ops")) {
      options.operators.push_back(*file);
    } else if (auto cpu = arguments.option("--cpu")) {
      options.cpu = *cpu;
    } else if (auto target = arguments.option("--target")) {
      if (*target != "cpu")
        arguments.reject("target '" + *target + "' is not available; the only target is cpu");
    } else if (arguments.flag("-O0")) {
      options.optimize = false;
    } else if (std::string path = arguments.positional(); options.model.empty()) {
      options.model = path;
    } else {
      arguments.reject("unexpected argument '" + path + "'");
    }
  }
  if (options.model.empty())
    arguments.reject("no model was given");
  if (options.stage == Stage::Library && !StringRef(options.output).ends_with(".so"))
    arguments.reject("name the output with -o; it must end in .so");
  if (llvm::sys::fs::equivalent(options.model, options.output))
    arguments.reject("the output would overwrite the model");
  if (options.output.empty())
    options.output = "-";
  if (options.methods.empty())
    options.methods.push_back({"forward"});
  return options;
}

llvm::Error write(ModuleOp module, const Options &options, const Cpu &cpu) {
  if (options.stage == Stage::Library)
    return writeSharedLibrary(module, {cpu, options.optimize}, options.output);
  return writeFile(options.output, [&](llvm::raw_pwrite_stream &stream) -> llvm::Error {
    if (options.stage >= Stage::LLVM)
      return printCode(module, {cpu, options.optimize},
                       options.stage == Stage::LLVM ? TextForm::LLVM : TextForm::Assembly, stream);
    module->print(stream, OpPrintingFlags().enableDebugInfo(options.stage == Stage::Ts));
    stream << '\n';
    return llvm::Error::success();
  });
}

} // namespace

int compile(CommandLine &arguments, Stage byDefault, Stage last) {
  Options options = parse(arguments, byDefault, last);
  llvm::Expected<Cpu> cpu = Cpu::named(options.cpu);
  if (!cpu)
    arguments.reject(llvm::toString(cpu.takeError()));

  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  ScopedDiagnosticHandler handler(&context, [](Diagnostic &diagnostic) {
    showProgress("");
    printDiagnostic(llvm::errs(), diagnostic);
  });
  ReadModel model = readModel(&context, options.model, options.weights,
                              options.methods[0].inputs.size(), options.operators);
  if (failed(model.report(/*toCompile=*/options.stage >= Stage::Nd)))
    return kBadInput;
  OwningOpRef<ModuleOp> module = std::move(model.module);

  PassManager passes(&context);
  if (options.stage >= Stage::Nd) {
    passes.addPass(createTsToNd(options.methods, /*withOthers=*/options.stage >= Stage::LLVM));
    addNdPipeline(passes, options.optimize);
  }
  if (options.stage == Stage::Linalg)
    addSideExitPipeline(passes);
  if (options.stage >= Stage::LLVM)
    addCpuPipeline(passes, options.cpu, options.optimize);
  passes.addInstrumentation(std::make_unique<PassProgress>());
  LogicalResult outcome = passes.run(*module);
  showProgress("");
  if (failed(outcome))
    return kBadInput;
  llvm::Error error = write(*module, options, *cpu);
  showProgress("");
  return exitStatus(std::move(error));
}

} // namespace quench
