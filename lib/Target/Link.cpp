#include "lib/Target/Link.h"

#include "lib/Support/Process/Progress.h"
#include "lib/Support/Process/Timing.h"
#include "lib/Support/Resources.h"
#include "lib/Target/WeightsObject.h"

#include "lld/Common/Driver.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/thread.h"

#include <unistd.h>

LLD_HAS_DRIVER(elf)
LLD_HAS_DRIVER(wasm)

using namespace llvm;

namespace quench {

static std::string runtimeFor(const CodeOptions &options) {
  constexpr StringLiteral byArchitecture[] = {"x86_64", "aarch64", "wasm32"};
  std::string host = byArchitecture[options.target.architecture()].str();
  std::string name = options.sanitize                              ? "sanitized"
                     : options.target.kind == Target::Cuda         ? "cuda-" + host
                     : options.target.kind == Target::CudaEmulated ? "cuda-emulated"
                                                                   : host;
  return resourcePath("runtime-" + name + ".o");
}

Error Link::addPart(Writer write) {
  Expected<ScratchFile> file = ScratchFile::create();
  if (!file)
    return file.takeError();
  return writeFile(inputs.emplace_back(parts.emplace_back(std::move(*file)).path()), write);
}

Error Link::addWeights(uint64_t bytes) {
  return addPart([&](raw_ostream &stream) {
    writeWeightsObject(bytes, options.target.architecture(), stream);
    return Error::success();
  });
}

Error Link::addModel(mlir::ModuleOp module) {
  Expected<std::vector<SmallString<0>>> objects = generateObjects(module, options);
  if (!objects)
    return objects.takeError();
  showProgress("linking");
  if (options.isOutput)
    startStep("linking, and writing the weights");
  // There may be more objects than a process can have open files.
  append_values(inputs, runtimeFor(options), "--whole-archive");
  std::vector<NewArchiveMember> members;
  for (StringRef object : *objects)
    members.emplace_back(MemoryBufferRef(object, "code.o"));
  if (Error error = addPart([&](raw_ostream &stream) {
        return writeArchiveToStream(stream, members, SymtabWritingMode::NoSymtab,
                                    object::Archive::K_GNU, /*Deterministic=*/true, /*Thin=*/false);
      }))
    return error;
  return options.target.kind == Target::Wasm ? Error::success()
                                             : addWeights(bytesOfWeights(weightsOf(module)));
}

Error Link::addScript(StringRef text) {
  inputs.emplace_back("--script");
  return addPart([&](raw_ostream &stream) {
    stream << text;
    return Error::success();
  });
}

Error Link::addNeed(StringRef library) {
  Link empty(options);
  if (Error error = empty.addWeights(0))
    return error;
  return addPart([&](raw_ostream &stream) {
    return empty.run({"-shared", "-soname", library.str()}, stream);
  });
}

/// LLD gets a pipe to write to. It would map a file into memory, and crash if the disk were full.
Error Link::run(std::vector<std::string> flags, raw_ostream &output) const {
  int ends[2];
  if (pipe(ends) != 0)
    return createStringError("linking failed: " + errnoAsErrorCode().message());
  llvm::thread copier([&] {
    std::vector<char> buffer(1 << 16);
    while (size_t count = cantFail(sys::fs::readNativeFile(ends[0], buffer)))
      output.write(buffer.data(), count);
    close(ends[0]);
  });

  append_range(flags, inputs);
  append_values(flags, "--gc-sections", "--threads=1", "-o", pathOfDescriptor(ends[1]));
  SmallVector<const char *> arguments{options.target.kind == Target::Wasm ? "wasm-ld" : "ld.lld"};
  for (const std::string &flag : flags)
    arguments.push_back(flag.c_str());
  std::string log;
  raw_string_ostream stream(log);
  lld::Result result = lld::lldMain(arguments, stream, stream,
                                    {{lld::Gnu, &lld::elf::link}, {lld::Wasm, &lld::wasm::link}});
  close(ends[1]);
  copier.join();
  if (result.retCode != 0)
    return createStringError("linking failed: " + StringRef(log).trim());
  return Error::success();
}

} // namespace quench
