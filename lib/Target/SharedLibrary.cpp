#include "lib/Target/SharedLibrary.h"

#include "dialects/rt/Rt.h"
#include "lib/Support/Files.h"
#include "lib/Support/Progress.h"
#include "lib/Support/Resources.h"
#include "lib/Target/WeightsObject.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Signals.h"

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace quench {

static Error link(ArrayRef<std::string> options) {
  SmallVector<const char *> arguments{"ld.lld", "-shared", "-z", "noexecstack"};
  for (const std::string &option : options)
    arguments.push_back(option.c_str());
  std::string log;
  raw_string_ostream stream(log);
  if (lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    return createStringError("linking failed: " + StringRef(log).trim());
  return Error::success();
}

Error writeSharedLibrary(mlir::ModuleOp module, const CodeOptions &options, StringRef path) {
  SmallString<128> folder;
  if (std::error_code problem = sys::fs::createUniqueDirectory("quench", folder))
    return createStringError("cannot make a temporary folder: " + problem.message());
  auto removal = make_scope_exit([&] { (void)sys::fs::remove_directories(folder); });
  auto part = [&](StringRef name) {
    std::string file = (folder + "/" + name).str();
    sys::RemoveFileOnSignal(file);
    return file;
  };
  auto writeWeights = [&](StringRef file, ArrayRef<mlir::Attribute> weights) {
    return writeFile(file, [&](raw_pwrite_stream &stream) {
      writeWeightsObject(weights, stream);
      return Error::success();
    });
  };

  std::vector<std::string> inputs{
      part("weights.o"), resourcePath(options.sanitize ? "runtime-sanitized.o" : "runtime.o")};
  std::string nothing = part("empty.o");
  Expected<std::vector<SmallString<0>>> objects = generateObjects(module, options);
  if (!objects)
    return objects.takeError();
  for (auto [number, object] : enumerate(*objects))
    if (Error error = writeFile(inputs.emplace_back(part("code" + std::to_string(number) + ".o")),
                                [&](raw_ostream &stream) {
                                  stream << object;
                                  return Error::success();
                                }))
      return error;
  showProgress("linking");
  if (Error error = writeWeights(
          inputs[0], module->getAttrOfType<mlir::ArrayAttr>(rt::kWeightsAttribute).getValue()))
    return error;
  if (Error error = writeWeights(nothing, {}))
    return error;
  // Empty libraries under these names make the output need the real ones, wherever it is built.
  for (StringRef name : {"libc.so.6", "libm.so.6"})
    if (Error error = link({nothing, "-soname", name.str(), "-o", inputs.emplace_back(part(name))}))
      return error;

  return replaceFile(path, [&](StringRef temporary) {
    append_values(inputs, "--gc-sections", "--discard-all", "-z", "now", "-o", temporary.str());
    return link(inputs);
  });
}

} // namespace quench
